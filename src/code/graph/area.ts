import { symbolAt } from "../../protocol/nouns/footprint.ts";

/** A set of files, each included whole or as some of its symbols. */
export class Area {
  /** Null is the whole file. */
  readonly files = new Map<string, Set<string> | null>();

  /** With no names, adds the whole file. */
  add(path: string, names: readonly string[] = []): void {
    const known = this.files.get(path);
    if (known === null || names.length === 0) this.files.set(path, null);
    else if (known) for (const name of names) known.add(name);
    else this.files.set(path, new Set(names));
  }

  paths(): string[] {
    return [...this.files.keys()].sort();
  }

  symbols(): string[] {
    return [...this.files].flatMap(([path, names]) => [...(names ?? [])].map((name) => symbolAt(path, name))).sort();
  }
}
