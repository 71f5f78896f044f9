import { LRUCache } from "lru-cache";
import type { Bearer } from "../ports/directory.ts";

const MOST_AGENTS = 50_000;

/** What this process knows of the directory, as of one version of it. A newer version gets a new memory. */
export class DirectoryMemory {
  readonly version: string;
  /** By their secrets. A secret that is no token's is not remembered. */
  readonly tokens = new LRUCache<string, Bearer>({ maxSize: MOST_AGENTS, sizeCalculation: () => 1 });
  /** The names of Agents that exist. */
  readonly agents = new LRUCache<string, true>({ maxSize: MOST_AGENTS, sizeCalculation: () => 1 });

  constructor(version: string) {
    this.version = version;
  }

  async token(secret: string, read: () => Promise<Bearer | undefined>): Promise<Bearer | undefined> {
    const known = this.tokens.get(secret);
    if (known) return known;
    const token = await read();
    this.tokens.set(secret, token);
    return token;
  }
}
