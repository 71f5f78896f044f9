import { addToGroup } from "../../protocol/groups.ts";
import { quote } from "../../protocol/refusal.ts";
import type { Facts, Import, Snapshot, Unit } from "../facts.ts";
import { dialectOf } from "../imports/dialects.ts";
import { Area } from "./area.ts";

/** A re-export of a package's own submodule can make a qualified name grow without end. */
const MAX_CHAIN_NAMES = 12;

const handleIndexes = new WeakMap<Facts, Map<string, Unit[]>>();

function unitsCalled(facts: Facts, word: string): Unit[] {
  let index = handleIndexes.get(facts);
  if (!index) {
    index = new Map();
    for (const unit of facts.units) for (const handle of unit.handles) addToGroup(index, handle, unit);
    handleIndexes.set(facts, index);
  }
  return index.get(word) ?? [];
}

/**
 * Collects the files and symbols that some code uses. It follows each reference one step, and further only through
 * aliases and re-exports.
 */
export class Reads {
  readonly area = new Area();
  /** The first reason found why the result may be incomplete. */
  doubt: string | undefined;
  readonly #files: Snapshot;
  /** The result of each lookup so far. This also stops import cycles. */
  readonly #visits = new Map<string, boolean>();

  constructor(files: Snapshot) {
    this.#files = files;
  }

  /** Adds what these parts of a file use. `added` are imports that count even if no unit mentions them. */
  async add(path: string, units: readonly Unit[], added: readonly Import[] = []): Promise<void> {
    const [facts, dialect] = [await this.#files.facts(path), dialectOf(path)];
    if (!facts || !dialect) return;
    const chains = [...new Set(units.flatMap(({ mentions }) => mentions))].map((mention) => mention.split("."));
    const words = new Set(chains.flat());
    const nested = units.flatMap(({ imports }) => imports);
    const own = new Set(units);
    const called = new Set([...words].flatMap((word) => unitsCalled(facts, word)));
    for (const unit of called) if (!own.has(unit)) await this.#take(path, unit);

    // An import under a condition, or in a `try`, binds its names for the whole file.
    const conditional = facts.units.flatMap(({ names, imports }) => (names.length === 0 ? imports : []));
    const inScope = [...facts.imports, ...conditional.filter((one) => dialect.hoists || one.kind === "open")];
    const counted = new Set([...nested, ...added]);
    for (const one of new Set([...inScope, ...counted])) {
      const uses = chains.filter(([first]) => first === one.as).map((chain) => chain.slice(1));
      // Where there are exports, an open import is `export *`, which puts nothing in the file's own scope.
      if (one.kind === "open" && !dialect.hasExports) await this.#open(path, one, words, new Set());
      else if (uses.length > 0) for (const rest of uses) await this.#import(path, one, rest);
      else if (one.kind === "whole" || counted.has(one)) await this.#import(path, one, []);
    }
    for (const one of dialect.implied?.(chains) ?? []) await this.#import(path, one, []);

    const reached = dialect.neighbours ? this.area.paths() : [];
    const neighbours = (await dialect.neighbours?.(this.#files, path, words, reached)) ?? [];
    for (const other of new Set(neighbours)) if (other !== path) await this.#skim(other, words, new Set([path]));
    if (dialect.prototypes) await this.#checkLinked(path, words);
  }

  /** A function with a prototype in the repo is defined somewhere, and reading the prototype is not enough. */
  async #checkLinked(path: string, words: ReadonlySet<string>): Promise<void> {
    const all = await Promise.all([path, ...this.area.paths()].map((file) => this.#files.facts(file)));
    const known = all.filter((facts) => facts !== undefined);
    for (const name of known.flatMap(({ prototypes }) => prototypes.filter((one) => words.has(one)))) {
      if (!known.some((facts) => unitsCalled(facts, name).length > 0))
        this.doubt ??= `${quote(path)} uses ${quote(name)}, whose definition was not found.`;
    }
  }

  /** Runs a lookup once for each key. A repeat during the lookup, as in an import cycle, returns false. */
  async #once(key: unknown[], visit: () => Promise<boolean>): Promise<boolean> {
    const id = JSON.stringify(key);
    if (!this.#visits.has(id)) this.#visits.set(id, false).set(id, await visit());
    return this.#visits.get(id) === true;
  }

  async #take(path: string, unit: Unit): Promise<void> {
    this.area.add(path, unit.names);
    if (unit.forwards) await this.#once(["unit", path, unit.hash], () => this.add(path, [unit]).then(() => true));
  }

  async #resolve(from: string, one: Import, rest: readonly string[]): Promise<{ files: string[]; chain: string[] }> {
    const chain = [...one.chain, ...rest].slice(0, MAX_CHAIN_NAMES);
    if (one.module === null) this.doubt ??= `${quote(from)} imports something that is computed at run time.`;
    else {
      const target = await dialectOf(from)?.resolve(this.#files, from, one.module, chain);
      if (target) return { chain, ...target };
      this.doubt ??= `${quote(from)} imports ${quote(one.module)}, which was not found in the repo.`;
    }
    return { files: [], chain };
  }

  async #import(from: string, one: Import, rest: readonly string[]): Promise<void> {
    const { files, chain } = await this.#resolve(from, one, rest);
    for (const file of files) {
      if (!(await this.#find(file, chain)) && file !== from) await this.#whole(file);
    }
  }

  /** Adds what a file exports under a name. Returns false if it has no such name. */
  #find(path: string, chain: readonly string[]): Promise<boolean> {
    return this.#once(["find", path, chain], async () => {
      const [name, ...rest] = chain;
      const facts = await this.#files.facts(path);
      if (name === undefined || !facts || facts.broken) return false;
      const units = dialectOf(path)?.hasExports
        ? facts.units.filter(({ exports }) => exports?.includes(name))
        : unitsCalled(facts, name);
      for (const unit of units) await this.#take(path, unit);
      const passed = facts.imports.filter((one) => one.shared && one.kind === "named" && one.as === name);
      for (const one of passed) await this.#import(path, one, rest);
      if (passed.length > 0) this.area.add(path, [name]);
      if (units.length + passed.length > 0) return true;

      let isFound = false;
      for (const one of facts.imports.filter(({ shared, kind }) => shared && kind === "open")) {
        const target = await this.#resolve(path, one, chain);
        for (const file of target.files) isFound = (await this.#find(file, target.chain)) || isFound;
      }
      if (isFound) this.area.add(path, [name]);
      return isFound;
    });
  }

  async #whole(path: string): Promise<void> {
    await this.#once(["whole", path], async () => {
      this.area.add(path);
      const facts = await this.#files.facts(path);
      for (const one of facts?.imports ?? []) if (one.shared) await this.#import(path, one, []);
      for (const unit of facts?.units ?? []) {
        if (unit.forwards) await this.#take(path, unit);
        if (unit.names.length === 0) for (const one of unit.imports) if (one.shared) await this.#import(path, one, []);
      }
      return true;
    });
  }

  async #open(from: string, one: Import, words: ReadonlySet<string>, seen: Set<string>): Promise<void> {
    const { files, chain } = await this.#resolve(from, one, []);
    if (chain.length > 0) return this.#import(from, one, []);
    for (const file of files) if (file !== from) await this.#skim(file, words, seen);
  }

  /** Adds every declaration in a file whose name is one of these words. */
  async #skim(path: string, words: ReadonlySet<string>, seen: Set<string>): Promise<void> {
    if (seen.has(path)) return;
    seen.add(path);
    const facts = await this.#files.facts(path);
    if (!facts || facts.broken) return this.#whole(path);
    for (const word of words) for (const unit of unitsCalled(facts, word)) await this.#take(path, unit);
    for (const one of facts.imports.filter(({ shared }) => shared)) {
      if (one.kind === "open") await this.#open(path, one, words, seen);
      else if (one.as !== undefined && words.has(one.as)) await this.#find(path, [one.as]);
    }
  }
}
