import { EMPTY_TREE } from "../../../git-objects/ids.ts";
import type { FileChange } from "../../../protocol/nouns/changeset.ts";
import type { FileEdit } from "../../../protocol/operations/changesets.ts";
import { malformed, quote, type Refusal } from "../../../protocol/refusal.ts";
import { secretFound } from "../../../protocol/rules/secrets.ts";
import type { Batch, TreeEdit } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { signedIn } from "../repo/admit.ts";
import { signatureOf } from "../repo/signature.ts";
import { notAllowed, type Origin, publishedFor } from "./secret-scan.ts";
import { vetTree } from "./vetting.ts";

const SYMLINK = "120000";
const SUBMODULE = "160000";
const LINK_BYTES = 4_095;

export function nothingChanged(): Refusal {
  return malformed(
    "empty_changeset",
    "The proposal changes nothing.",
    "If the task needs no change, close it with: zz ask answer ID complete",
  );
}

function bytesOf({ path, content = "", encoding }: FileEdit): Buffer {
  if (encoding !== "base64") {
    if (/\p{Cs}/u.test(content))
      throw malformed(
        "bad_content",
        `The content of ${quote(path)} is not valid text.`,
        'Send its bytes with encoding "base64".',
      );
    return Buffer.from(content);
  }
  // Node's base64 decoder skips invalid characters, which would silently store the wrong bytes.
  const digits = content.replace(/\s+/g, "").replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) {
    throw malformed(
      "bad_content",
      `The content of ${quote(path)} is not base64.`,
      "Encode the file's bytes, or leave encoding out for text.",
    );
  }
  return Buffer.from(digits, "base64");
}

async function modeOf(call: RepoCall, base: string | null, { path, mode }: FileEdit): Promise<string> {
  const old = mode || !base ? null : await call.git.entryAt(base, path);
  if (old?.mode === SYMLINK) {
    const target = (await call.git.readBlob(old.oid)).toString();
    throw malformed(
      "path_is_symlink",
      `${quote(path)} is a symbolic link to ${quote(target)}, so text sent to it would become the link's target.`,
      `Edit ${quote(target)} instead; or give mode 100644 to replace the link with a file, or 120000 to point it elsewhere.`,
    );
  }
  return mode ?? (old?.mode === "100755" || old?.mode === SUBMODULE ? old.mode : "100644");
}

async function treeEditOf(call: RepoCall, batch: Batch, base: string | null, file: FileEdit): Promise<TreeEdit> {
  const { path } = file;
  if (file.delete) return { path, delete: true };
  const mode = await modeOf(call, base, file);
  const bytes = bytesOf(file);
  if (mode === SUBMODULE) {
    const oid = bytes.toString().trim();
    if (/^[0-9a-f]{40}$/.test(oid) && /[^0]/.test(oid)) return { path, mode, oid };
    throw malformed(
      "bad_submodule",
      `${quote(path)} is a submodule, so its content must be a commit id.`,
      "Give the id, or mode 100644 to replace it with a file.",
    );
  }
  if (
    mode === SYMLINK &&
    (bytes.length === 0 || bytes.length > LINK_BYTES || bytes.includes(0) || /(^|\/)\.gitmodules$/i.test(path))
  ) {
    throw malformed(
      "bad_symlink",
      `Git could not check out ${quote(path)} as that symbolic link.`,
      "A link's content is the path that it points to.",
    );
  }
  return { path, mode, oid: batch.blob(bytes) };
}

interface FileProposal extends Origin {
  files: FileEdit[];
  /** The paths whose content has been through its filter. */
  filtered: ReadonlySet<string>;
  ref: string;
}

/** Turns whole files into a commit, kept under `ref`. */
export async function commitFiles(
  call: RepoCall,
  { base, target, message, files, filtered, ref, revert }: FileProposal,
): Promise<{ head: string; files: FileChange[] }> {
  const seen = new Set<string>();
  for (const { path } of files) {
    if (seen.has(path)) throw malformed("duplicate_path", `${quote(path)} is in files twice.`, "Send each path once.");
    seen.add(path);
  }
  const batch = call.git.batch();
  const before = base && (await batch.treeOf(base));
  const edited = await batch.editTree(
    before,
    await Promise.all(files.map((file) => treeEditOf(call, batch, base, file))),
  );
  const published = publishedFor(call, { base, target, message, revert });
  const secrets = await notAllowed(call, await call.git.secrets.inTree(published, batch, before, edited));
  if (secrets.length > 0) throw secretFound(secrets);
  const { tree, storeLfsObjects } = await vetTree({
    git: call.git,
    batch,
    before,
    tree: edited,
    limits: call.engine.limits,
    wasFiltered: (path) => filtered.has(path),
  });
  if (tree === (before ?? EMPTY_TREE)) throw nothingChanged();
  await storeLfsObjects();
  const author = signatureOf(signedIn(call).username);
  const head = batch.commit({
    tree,
    parents: base ? [base] : [],
    author,
    committer: author,
    time: new Date(call.engine.clock()),
    message: `${message.trim()}\n`,
  });
  const changes = await batch.changedPaths(before, tree);
  await call.git.store(batch, [{ ref, to: head }]);
  return { head, files: changes };
}
