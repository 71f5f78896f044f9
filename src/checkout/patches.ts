import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gitText, runGit } from "../git/run.ts";
import { checkOid } from "../git-objects/ids.ts";
import { openCheckout } from "./checkout.ts";
import { type Access, fetchCommit } from "./transfer.ts";

export interface PatchSource {
  ref: string;
  base: string | null;
  head: string;
  message: string;
  author: { name: string; email: string };
  at: string;
}

/** Lines at which `git am` would take a message to have ended. */
const ENDS_MESSAGE = /^(?=---|diff -|Index: |From )/gm;
const MIME_HEADER = /^(?:MIME-Version|Content-Type|Content-Transfer-Encoding):/;

/** `git am` drops the carriage returns of a plain mail, and keeps those of an encoded one. */
function keepingCarriageReturns(mail: Buffer): Buffer {
  if (!mail.includes("\r\n")) return mail;
  const end = mail.indexOf("\n\n");
  const headers = mail.toString("utf8", 0, end).split("\n");
  const lines = [
    ...headers.filter((line) => !MIME_HEADER.test(line)),
    "MIME-Version: 1.0",
    "Content-Type: text/plain; charset=UTF-8",
    "Content-Transfer-Encoding: base64",
    "",
    mail.toString("base64", end + 2).replace(/.{1,76}/g, "$&\n"),
  ];
  return Buffer.from(lines.join("\n"));
}

/**
 * Sets up a repo in an empty folder, and returns a function that formats one change as a mail for `git am`. The mail is
 * empty if the change alters nothing.
 */
export async function openPatchMaker(
  folder: string,
  access: Access,
): Promise<(source: PatchSource) => Promise<Buffer>> {
  await runGit(["init", "--quiet", "--template=", folder]);
  await mkdir(join(folder, ".git/objects/info"), { recursive: true });
  // In local mode the objects are on this disk already.
  if (access.pusher) await writeFile(join(folder, ".git/objects/info/alternates"), `${join(access.url, "objects")}\n`);
  const checkout = await openCheckout(folder);
  return async ({ ref, base, head, message, author, at }) => {
    await fetchCommit(checkout, access, ref, checkOid(head));
    const env = Object.fromEntries(
      ["GIT_AUTHOR", "GIT_COMMITTER"].flatMap((who) => [
        [`${who}_NAME`, author.name],
        [`${who}_EMAIL`, author.email],
        [`${who}_DATE`, at],
      ]),
    );
    const parent = base ? ["-p", checkOid(base)] : [];
    const input = message.replace(ENDS_MESSAGE, " ");
    const commit = (await gitText(["commit-tree", ...parent, `${head}^{tree}`], { cwd: folder, env, input })).trim();
    const options = ["--stdout", "--binary", "--full-index", "--no-signature", base ? `--base=${base}` : "--root"];
    const { stdout } = await runGit(["format-patch", ...options, "-1", commit], { cwd: folder });
    return stdout.includes("\ndiff --git ") ? keepingCarriageReturns(stdout) : Buffer.alloc(0);
  };
}
