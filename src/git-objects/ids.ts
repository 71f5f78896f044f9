import { isRefName } from "../protocol/names.ts";
import { malformed, quote } from "../protocol/refusal.ts";

export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

export const ZERO_OID = "0".repeat(40);

export function isOid(text: string): boolean {
  return /^[0-9a-f]{40}$/.test(text);
}

/** Refuses anything but a full object id, since git could read other text as an option or a revision. */
export function checkOid(oid: string): string {
  if (isOid(oid)) return oid;
  throw malformed("bad_object_id", `${quote(oid)} is not a git object's id.`, "Give all 40 hex digits.");
}

export function checkRef(ref: string): string {
  if (ref.startsWith("refs/") && isRefName(ref)) return ref;
  throw malformed("bad_ref", `${quote(ref)} is not a ref's full name.`, "Use a name such as refs/heads/main.");
}
