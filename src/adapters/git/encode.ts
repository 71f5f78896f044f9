import { createHash, hash } from "node:crypto";
import { deflateSync, inflateSync } from "node:zlib";
import { checkOid } from "../../git-objects/ids.ts";
import type { Commit, GitObject, Identity, NewCommit, ObjectType } from "../../git-objects/objects.ts";
import { malformed } from "../../protocol/refusal.ts";

function headerOf(type: ObjectType, bytes: Buffer): string {
  return `${type} ${bytes.length}\0`;
}

function idOf(header: Buffer, bytes: Buffer): string {
  // For a small object, copying it costs less than making a hasher.
  if (bytes.length < Buffer.poolSize >> 2) return hash("sha1", Buffer.concat([header, bytes]));
  return createHash("sha1").update(header).update(bytes).digest("hex");
}

export function makeObject(type: ObjectType, bytes: Buffer): GitObject {
  return { oid: idOf(Buffer.from(headerOf(type, bytes)), bytes), type, bytes };
}

/** Where a loose object lives, from the repo's folder. */
export function loosePath(oid: string): string {
  return `objects/${oid.slice(0, 2)}/${oid.slice(2)}`;
}

export function encodeLoose({ type, bytes }: GitObject): Buffer {
  return deflateSync(Buffer.concat([Buffer.from(headerOf(type, bytes)), bytes]), { level: 1 });
}

export function decodeLoose(oid: string, file: Buffer): GitObject {
  const raw = inflateSync(file);
  const type = raw.toString("latin1", 0, raw.indexOf(" ")) as ObjectType;
  return { oid, type, bytes: raw.subarray(raw.indexOf(0) + 1) };
}

function signature({ name, email }: Identity, time: Date): string {
  const plain = (text: string): string => text.replace(/[<>\p{Cc}]/gu, "").trim();
  return `${plain(name) || plain(email)} <${plain(email)}> ${Math.floor(time.getTime() / 1000)} +0000`;
}

export function makeCommit({ tree, parents, author, committer, time, message }: NewCommit): GitObject {
  if (message.includes("\0")) {
    throw malformed("bad_message", "A commit's message can't contain NUL.", "Remove that character, then try again.");
  }
  const headers = [
    `tree ${checkOid(tree)}`,
    ...parents.map((parent) => `parent ${checkOid(parent)}`),
    `author ${signature(author, time)}`,
    `committer ${signature(committer, time)}`,
  ];
  const ending = message.endsWith("\n") ? "" : "\n";
  return makeObject("commit", Buffer.from(`${headers.join("\n")}\n\n${message}${ending}`));
}

/** Makes a commit whose author is zz itself. */
export function makeSystemCommit(commit: Commit, time: Date): GitObject {
  const zz = { name: "zz", email: "zz@localhost" };
  return makeCommit({ ...commit, author: zz, committer: zz, time });
}
