export type ObjectType = "commit" | "tree" | "blob" | "tag";

export interface GitObject {
  oid: string;
  type: ObjectType;
  bytes: Buffer;
}

export interface Commit {
  tree: string;
  parents: string[];
  message: string;
}

export interface Identity {
  name: string;
  email: string;
}

export interface NewCommit extends Commit {
  author: Identity;
  committer: Identity;
  time: Date;
}

export function treeOfCommit(bytes: Buffer): string {
  return bytes.toString("latin1", "tree ".length, "tree ".length + 40);
}

export function parseCommit(bytes: Buffer): Commit {
  const gap = bytes.indexOf("\n\n");
  const headers = bytes.toString("latin1", 0, gap < 0 ? bytes.length : gap).split("\n");
  return {
    tree: treeOfCommit(bytes),
    parents: headers.filter((line) => line.startsWith("parent ")).map((line) => line.slice("parent ".length)),
    message: gap < 0 ? "" : bytes.toString("utf8", gap + 2),
  };
}
