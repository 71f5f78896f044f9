export const FOLDER_MODE = "40000";
export const SUBMODULE_MODE = "160000";

const SPACE = 0x20;
const SLASH = 0x2f;
const OID_BYTES = 20;

export interface TreeEntry {
  mode: string;
  oid: string;
}

export interface Difference {
  before: TreeEntry | null;
  after: TreeEntry | null;
}

/** Where trees come from: a repo, or a batch on top of one. Null stands for the empty tree. */
export interface TreeSource {
  readTree(oid: string | null): Promise<Tree>;
}

/** A name or path with one character for each byte, so that it sorts as git sorts and need not be UTF-8. */
export type RawName = string;

export function rawName(text: string): RawName {
  return Buffer.from(text).toString("latin1");
}

export function textOf(name: RawName): string {
  return Buffer.from(name, "latin1").toString();
}

export function isFolder(entry: TreeEntry | null): boolean {
  return entry?.mode === FOLDER_MODE;
}

export function isRegularFile(entry: TreeEntry | null): boolean {
  return entry?.mode.startsWith("100") ?? false;
}

/** The tree that an entry names, if it names one. */
export function folderOid(entry: TreeEntry | null): string | null {
  return entry && isFolder(entry) ? entry.oid : null;
}

export function sameEntry(a: TreeEntry | null, b: TreeEntry | null): boolean {
  return a?.oid === b?.oid && a?.mode === b?.mode;
}

/** Git sorts a folder as if its name ended in a slash. */
function sortKey(name: RawName, folder: boolean): RawName {
  return folder ? `${name}/` : name;
}

/** Early versions of git wrote modes such as 040000 and 100664. Like git, read them as the nearest standard mode. */
function usualMode(written: string): string {
  const mode = Number.parseInt(written, 8);
  if (mode >> 12 !== 0o10) return mode.toString(8);
  return mode & 0o100 ? "100755" : "100644";
}

/** A git tree object. Entries are kept as raw bytes, and decoded on demand. */
export class Tree {
  static readonly empty: Tree = new Tree(Buffer.alloc(0));
  static readonly #parsed = new WeakMap<Buffer, Tree>();

  readonly bytes: Buffer;
  /** The offset of each entry, then the end of the last. */
  readonly #starts: number[] = [0];

  private constructor(bytes: Buffer) {
    this.bytes = bytes;
    for (let at = 0; at < bytes.length; ) {
      while (at < bytes.length && bytes[at] !== 0) at++;
      at += 1 + OID_BYTES;
      this.#starts.push(at);
    }
  }

  static from(bytes: Buffer): Tree {
    const tree = Tree.#parsed.get(bytes) ?? new Tree(bytes);
    Tree.#parsed.set(bytes, tree);
    return tree;
  }

  get size(): number {
    return this.#starts.length - 1;
  }

  get(name: RawName): TreeEntry | null {
    const index = this.#indexOf(name);
    return index < 0 ? null : this.#entry(index);
  }

  *entries(): Generator<[RawName, TreeEntry]> {
    for (let index = 0; index < this.size; index++) yield [this.#name(index), this.#entry(index)];
  }

  *folders(): Generator<[RawName, string]> {
    for (let index = 0; index < this.size; index++) {
      if (this.#isFolder(index)) yield [this.#name(index), this.#entry(index).oid];
    }
  }

  /** The names whose entries differ in `other`. A file that became a folder is one difference. */
  differences(other: Tree): Map<RawName, Difference> {
    const found = new Map<RawName, Difference>();
    const note = (name: RawName, side: Partial<Difference>): void => {
      found.set(name, { before: null, after: null, ...found.get(name), ...side });
    };
    for (let mine = 0, theirs = 0; mine < this.size || theirs < other.size; ) {
      const both = mine < this.size && theirs < other.size;
      if (both && this.#sameBytes(mine, other, theirs)) {
        mine++;
        theirs++;
        continue;
      }
      const order = both ? this.#compare(mine, other.#key(theirs)) : mine < this.size ? -1 : 1;
      if (order <= 0) note(this.#name(mine), { before: this.#entry(mine++) });
      if (order >= 0) note(other.#name(theirs), { after: other.#entry(theirs++) });
    }
    for (const [name, { before, after }] of found) if (sameEntry(before, after)) found.delete(name);
    return found;
  }

  /** The bytes of this tree with some names set, or removed where the entry is null. */
  rewrite(changes: Map<RawName, TreeEntry | null>): Buffer {
    const steps: { index: number; key: RawName; insert?: Buffer }[] = [];
    for (const [name, entry] of changes) {
      const index = this.#indexOf(name);
      if (index >= 0) steps.push({ index, key: this.#key(index) });
      if (!entry) continue;
      const key = sortKey(name, isFolder(entry));
      const insert = Buffer.concat([Buffer.from(`${entry.mode} ${name}\0`, "latin1"), Buffer.from(entry.oid, "hex")]);
      steps.push({ index: this.#firstFrom(key), key, insert });
    }
    steps.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0));

    const pieces: Buffer[] = [];
    let copied = 0;
    for (const { index, insert } of steps) {
      if (index > copied) pieces.push(this.bytes.subarray(this.#start(copied), this.#start(index)));
      if (insert) pieces.push(insert);
      copied = Math.max(copied, insert ? index : index + 1);
    }
    pieces.push(this.bytes.subarray(this.#start(copied)));
    return Buffer.concat(pieces);
  }

  #start(index: number): number {
    return this.#starts[index] ?? this.bytes.length;
  }

  #nameStart(index: number): number {
    let at = this.#start(index);
    while (at < this.bytes.length && this.bytes[at] !== SPACE) at++;
    return at + 1;
  }

  #nameEnd(index: number): number {
    return this.#start(index + 1) - OID_BYTES - 1;
  }

  #name(index: number): RawName {
    return this.bytes.toString("latin1", this.#nameStart(index), this.#nameEnd(index));
  }

  /** Only a folder's mode has a 4 in its fifth digit from the end. */
  #isFolder(index: number): boolean {
    return this.bytes[this.#nameStart(index) - 6] === FOLDER_MODE.charCodeAt(0);
  }

  #key(index: number): RawName {
    return sortKey(this.#name(index), this.#isFolder(index));
  }

  #entry(index: number): TreeEntry {
    return {
      mode: usualMode(this.bytes.toString("latin1", this.#start(index), this.#nameStart(index) - 1)),
      oid: this.bytes.toString("hex", this.#nameEnd(index) + 1, this.#start(index + 1)),
    };
  }

  #sameBytes(index: number, other: Tree, otherIndex: number): boolean {
    const start = this.#start(index);
    const end = this.#start(index + 1);
    const shift = other.#start(otherIndex) - start;
    const mine = this.bytes;
    const theirs = other.bytes;
    for (let at = start; at < end; at++) if (mine[at] !== theirs[at + shift]) return false;
    return true;
  }

  #compare(index: number, key: RawName): number {
    const start = this.#nameStart(index);
    const nameLength = this.#nameEnd(index) - start;
    const length = nameLength + (this.#isFolder(index) ? 1 : 0);
    for (let at = 0; at < length && at < key.length; at++) {
      const order = (at < nameLength ? (this.bytes[start + at] ?? 0) : SLASH) - key.charCodeAt(at);
      if (order !== 0) return order;
    }
    return length - key.length;
  }

  /** The index of the first entry that does not sort before `key`. */
  #firstFrom(key: RawName): number {
    let low = 0;
    for (let high = this.size; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.#compare(middle, key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #indexOf(name: RawName): number {
    if (name.includes("/")) return -1;
    for (const key of [name, sortKey(name, true)]) {
      const index = this.#firstFrom(key);
      if (index < this.size && this.#compare(index, key) === 0) return index;
    }
    return -1;
  }
}

export const GITMODULES = ".gitmodules";
