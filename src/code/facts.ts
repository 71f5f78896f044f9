/** One import in a file. */
export interface Import {
  /** `named` binds one name, `open` brings in all of the module's names, and `whole` runs or includes the module. */
  kind: "named" | "open" | "whole";
  /** Null if it is computed at run time. */
  module: string | null;
  /** The path of names from the module to the imported item, as in `["a", "b"]` for `module.a.b`. */
  chain: string[];
  /** The local name. */
  as?: string;
  /** Whether files that import this file also get this import, as with a re-export. */
  shared?: boolean;
}

/** What a top-level declaration is called. */
export interface Naming {
  /** Its symbols. A statement has none. */
  names: string[];
  /** The identifiers by which other code refers to it. */
  handles: string[];
  /** Where a language has exports, the names under which other files get it. */
  exports?: string[];
  /** Whether it is only an alias or re-export, so that using it also uses what it refers to. */
  forwards?: boolean;
}

/** A top-level declaration or statement, with the comments just above it. */
export interface Unit extends Naming {
  hash: string;
  /** The names that it mentions, with dots between the parts of a qualified one. */
  mentions: string[];
  imports: Import[];
}

/** What a file's own text shows, without reading any other file. */
export interface Facts {
  units: Unit[];
  imports: Import[];
  /** Functions that it declares, and leaves to the linker. */
  prototypes: string[];
  /** Whether the file has a syntax error, which makes the other fields unreliable. */
  broken: boolean;
}

/** A repo's files at one commit. Paths start at its root, which is the empty path. */
export interface Snapshot {
  has(path: string): Promise<boolean>;
  text(path: string): Promise<string | undefined>;
  /** Undefined for a file that is absent, too large, or in no known language. */
  facts(path: string): Promise<Facts | undefined>;
  /** The files directly in a folder. */
  list(folder: string): Promise<string[]>;
  /** The files, in any folder, that have this among their `nameKeys`. */
  named(key: string): Promise<string[]>;
}

export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const baseOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** `UserStore`, `user_store` and `user-store.rb` have the same key. */
export const fileKey = (name: string): string => name.replace(/\..*|[_-]/g, "").toLowerCase();
/** For the files directly in a folder of this name. `Shop.Billing` counts as `Billing`. */
export const folderKey = (name: string): string => `${fileKey(name.slice(name.lastIndexOf(".") + 1))}/`;
export const nameKeys = (path: string): string[] => [fileKey(baseOf(path)), folderKey(baseOf(folderOf(path)))];
