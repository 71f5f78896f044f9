import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Command } from "commander";
import { lfsEndpointOf } from "../../checkout/lfs-host.ts";
import type { Input, Output } from "../../protocol/operations/registry.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { lfsGapText, SEND_MISSING_HINT } from "../../protocol/words/lfs.ts";
import { bold, counted, dim, fields, shellWord, shortCommit, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { interruptible } from "../interrupt.ts";
import { accessTo } from "../repo/git-access.ts";
import { restoreTermsLines } from "../views/restore-terms.ts";

interface ExportOptions {
  dir?: string;
  sqlite?: string;
  plain?: string;
}

/** As in git, a source is a URL if it has a colon before its first slash. */
const ADDRESS = /^[^/]+:/;

function pathOf(given: string | undefined, flag: string): string | undefined {
  if (given === "") throw wrongUsage(`${flag} is empty.`, `Give it a path: zz repo export ${flag} PATH`);
  return given && resolve(given);
}

async function exportRepo(context: Context, name: string | undefined, options: ExportOptions): Promise<void> {
  const { output } = context;
  const [dir, sqlite] = [pathOf(options.dir, "--dir"), pathOf(options.sqlite, "--sqlite")];
  const { client, repo } = await context.inRepo(name);
  const found = await client.call("repo_get", { repo });
  const plainDir = pathOf(options.plain, "--plain");
  const plain = plainDir
    ? await (await import("../repo/plain-export.ts")).writePlainExport(context, plainDir, name)
    : undefined;
  const exported = await output.progress("Writing the checkpoint", () => client.call("repo_export", { repo }));
  const access = await accessTo(context, found, "read");
  if (dir || sqlite) {
    const { copyCheckpoint } = await import("../../maintenance/export/copies.ts");
    await output.progress("Copying the checkpoint", () =>
      interruptible((signal) => copyCheckpoint({ access, commit: exported.commit, dir, sqlite, signal })),
    );
  }
  const copy = shellWord(`./${found.name}.git`);
  // The endpoint is given, since git-lfs would otherwise go where the repo's `.lfsconfig` says.
  const fetchObjects = `git -C ${copy} -c ${shellWord(`lfs.url=${lfsEndpointOf(access)}`)} lfs fetch --all`;
  output.result({ ...exported, clone_url: access.url, dir, sqlite, plain }, () => [
    [bold(found.slug), ` is on zz-meta up to entry ${exported.seq}, and its Ladder is in the notes.`],
    ...fields({
      Folder: dir && resolve(dir, ".zz"),
      Database: sqlite,
      "Open tasks": plain && `${plain.tasks}, in ${plain.checklist}`,
      Patches: plain && `${plain.patches.length}, beside it in patches/`,
      "Their LFS objects": plain?.lfs_objects
        ? `${plain.lfs_objects}, in lfs/objects/. Copy that lfs/ into a checkout's .git`
        : undefined,
    }),
    `Copy all of it: git clone --mirror ${shellWord(access.url)} ${copy}`,
    ...(exported.lfs_objects > 0 ? [`Then its ${counted(exported.lfs_objects, "LFS object")}: ${fetchObjects}`] : []),
  ]);
}

/** Shows the commands and Roles that a restore would bring. Returns their digest if the admin accepts them. */
async function askToAccept(context: Context, input: Input<"repo_restore_preview">, why: Refusal): Promise<string> {
  const { output } = context;
  const client = await context.client();
  const terms = await output.progress("Reading its commands and Roles", () =>
    client.call("repo_restore_preview", input),
  );
  for (const line of output.json ? [] : restoreTermsLines(terms)) output.note(line);
  if (output.interactive && (await output.confirm("Accept these, and restore it?"))) return terms.digest;
  if (output.json) output.result(terms, () => []);
  throw conflict(why.code, why.message, `If you trust all of that, run it again with: --accept ${terms.digest}`);
}

async function restoreRepo(
  context: Context,
  given: string,
  { name, accept }: { name?: string; accept?: string },
): Promise<void> {
  if (given === "") throw wrongUsage("The source is empty.", "Name a mirror: zz repo restore ./hello.git");
  const source = ADDRESS.test(given) && !existsSync(given) ? given : resolve(given);
  const client = await context.client();
  const restore = (accept?: string): Promise<Output<"repo_restore">> =>
    context.output.progress("Restoring", () => client.call("repo_restore", { source, name, accept }));
  const repo = await restore(accept).catch(async (error) => {
    if (!(error instanceof Refusal && error.code === "acceptance_required")) throw error;
    return restore(await askToAccept(context, { source, name }, error));
  });
  const listed = (items: string[]): string => items.join(", ") || "none";
  context.output.result(repo, () => [
    ["Restored ", bold(repo.slug), `, with its history up to entry ${repo.entries}.`],
    ...fields({
      "Claims released": listed(repo.released),
      "Later commits reconciled": listed(repo.reconciled.map(shortCommit)),
      "Roles with no account here": listed(repo.unmatched),
    }),
    ...(repo.unmatched.length > 0 ? [dim("Each Role applies once its account is made: zz account create EMAIL")] : []),
    ...(repo.lfs_missing
      ? [
          yellow(`The restored repo lacks ${lfsGapText(repo.lfs_missing)}.`),
          repo.lfs_missing.why,
          dim(SEND_MISSING_HINT),
        ]
      : []),
    dim(`Clone it: zz repo clone ${shellWord(repo.slug)}`),
  ]);
}

export function repoExportCommand(): Command {
  return new Command("export")
    .summary("Get a repo ready for `git clone --mirror`, or write out its history")
    .description(
      "Wait until zz-meta and the Ladder's notes are current, so that `git clone --mirror` takes everything.",
    )
    .argument("[repo]", "a slug, or the name of one of your own")
    .option("--dir <dir>", "also write zz-meta's .zz/ folder in this folder")
    .option("--sqlite <file>", "also write a SQLite database with one row per Lane, as JSON")
    .option("--plain <dir>", "also write open tasks as a checklist, and unlanded work as patches")
    .action(withContext(exportRepo));
}

export function repoRestoreCommand(): Command {
  return new Command("restore")
    .summary("Make a repo, with its whole history, from a mirror of one")
    .description(
      "Make a repo, with its whole history, from `git clone --mirror` of one. Only the admin may, since the server " +
        "reads the source: a path must be on the server's machine. Every claim is released. It first shows " +
        "the commands and Roles that the repo brings, for you to accept.",
    )
    .argument("<source>", "a path or a git URL")
    .option("--name <name>", "the repo's name (default: the one that it had)")
    .option("--accept <digest>", "accept the commands and Roles that an earlier run showed")
    .action(withContext(restoreRepo));
}
