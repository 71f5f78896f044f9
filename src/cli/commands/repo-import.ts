import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { defaultBranchOf, isCheckoutRoot, openCheckout } from "../../checkout/checkout.ts";
import { cloneBare } from "../../checkout/transfer.ts";
import { withoutCredentials } from "../../protocol/text.ts";
import { bold, dim, shellWord, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";
import {
  checkHostable,
  contentsOf,
  createAndFill,
  type LfsHistoryOption,
  type NewRepoOptions,
  newRepoSettings,
  pushContents,
  repoNameFrom,
  withLfsHistoryOption,
  withNewRepoOptions,
} from "../repo/hosting.ts";

async function importRepo(
  context: Context,
  given: string,
  options: NewRepoOptions & LfsHistoryOption & { name?: string },
): Promise<void> {
  const { output } = context;
  const source = existsSync(given) ? resolve(given) : given;
  const shown = withoutCredentials(source).replace(/\?.*/, "");
  // Check the token first, so that a bad one is reported before a long download.
  await (await context.client()).call("whoami", {});
  const folder = await mkdtemp(join(tmpdir(), "zz-import-"));
  await interruptible(async (signal) => {
    // A checkout is read in place: a copy would lose what tells its default branch.
    const inPlace = isCheckoutRoot(source);
    if (!inPlace) {
      if (!output.json) output.note(`Fetching ${shown}`);
      await output.progress("Fetching", (onProgress) => cloneBare(source, folder, { signal, onProgress }));
    }
    const checkout = await openCheckout(inPlace ? source : folder);
    checkHostable(checkout, shown);
    const defaultBranch = options.defaultBranch ?? (await defaultBranchOf(checkout));
    const contents = await contentsOf(checkout, defaultBranch);
    const settings = newRepoSettings(options.name ?? repoNameFrom(shown), { ...options, defaultBranch });
    let details: Text[] = [];
    const repo = await createAndFill(context, settings, async (repo) => {
      details = await pushContents(context, { checkout, contents, repo, signal, lfsHistory: options.lfsHistory });
    });
    output.result(repo, () => [
      ["Imported ", bold(repo.slug), ` with ${contents.summary}. Changes land on ${repo.default_branch}.`],
      ...details,
      dim(`Clone it: zz repo clone ${shellWord(repo.slug)}`),
    ]);
  }).finally(() => rm(folder, { recursive: true, force: true }));
}

export function repoImportCommand(): Command {
  return withLfsHistoryOption(withNewRepoOptions(new Command("import"), "the source's"))
    .summary("Make a repo from another's branches and tags")
    .description(
      "Make a repo from another's branches, tags and LFS objects. Your own git fetches them, so the source's address and " +
        "credentials never reach the server.",
    )
    .argument("<source>", "a path or a git URL")
    .option("--name <name>", "the repo's name (default: the source's)")
    .action(withContext(importRepo));
}
