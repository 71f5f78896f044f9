import type { GitView } from "../../folders/agent-repo.ts";
import { type Draft, type Merged, mergeDraft } from "../../folders/conflicts.ts";
import { copiedPaths, copyInto } from "../../folders/copies.ts";
import { forgetSetupSettings, restoreFromBase } from "../../folders/for-review.ts";
import { type Baseline, takeBaseline } from "../../folders/scan.ts";
import { runSuite } from "../../folders/suite.ts";
import { pathsText } from "../../folders/unsubmittable.ts";
import type { CheckFailure } from "../../protocol/nouns/checks.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { AGENT_SETTINGS_PATHS } from "../agent/settings-paths.ts";
import type { Job } from "./job.ts";

/** The code of the `Refusal` that stops a worker whose folders can't be set up. */
export const SETUP_FAILED = "setup_failed";
const SETUP_OUTPUT_LINES = 40;

/** A folder that is ready for an agent to change. */
export interface Prepared {
  baseline: Baseline;
  /** The paths of the files from `--copy`. */
  copied: string[];
  /** The draft, as it was merged onto the head. */
  merged?: Merged;
  /** The draft merged cleanly, and changed nothing. */
  alreadyThere: boolean;
  /** Text to append to the brief. */
  note: string;
}

/** Formats output as an indented Markdown block. Unlike a fenced block, nothing in the output can end it early. */
export function asBlock(output: string): string {
  return output.trimEnd().replace(/^/gm, "    ");
}

function setupRefusal({ reason, output }: CheckFailure): Refusal {
  const ending = output.trimEnd().split("\n").slice(-SETUP_OUTPUT_LINES).join("\n");
  return new Refusal(
    "broken",
    SETUP_FAILED,
    `The Policy's setup ${reason}, so the worker has stopped. No attempt was spent.${ending && `\n${ending}`}`,
    "Put it right, or change it with `zz repo policy set setup=CMD`. Then run `zz work` again.",
  );
}

/** Copies in the `--copy` files and runs the Policy's `setup`. `holds` says what is checked out. */
async function setUp(job: Job, holds: "base" | "draft" | "proposal"): Promise<CheckFailure | null> {
  const { folder, policy, signal } = job;
  const { base } = folder.contents.view;
  await copyInto(folder, job.settings.copies);
  if (!policy.setup) return null;
  const { failure } = await runSuite(
    folder,
    { setup: policy.setup, checks: [] },
    {
      base,
      commit: holds === "base" && base && (await folder.isLanded(base)) ? base : undefined,
      isTrusted: holds !== "proposal",
      signal,
      onStart: (name) => job.logNote(`zz runs ${name}`),
      onOutput: job.log,
      onNote: job.logNote,
    },
  );
  job.logNote(failure ? `setup ${failure.reason}` : "setup is done");
  return failure;
}

/** Runs `setup` on the base. A failure here stops the worker, since every other task would fail in the same way. */
async function setUpBase(job: Job): Promise<void> {
  const failure = await setUp(job, "base");
  if (failure) throw setupRefusal(failure);
}

/** Sets up the folder with the change in it or, if that breaks `setup`, without it. Returns a note for the brief. */
async function setUpChange(job: Job, view: GitView, merged?: Merged): Promise<string> {
  const failure = await setUp(job, merged ? "draft" : "proposal");
  if (!failure) return "";
  await job.folder.clone({ ...view, head: view.base });
  await setUpBase(job);
  await job.folder.switchTo(view, merged);
  return `\n\n## Setup\n\nWith this change in the folder, the repo's setup ${failure.reason}. It was run without the change instead.\n\n${asBlock(failure.output)}\n`;
}

/** Tells the log, the user and the agent of anything that the folder lacks. */
function gapsNote(job: Job): string {
  const { gaps } = job.folder.contents;
  for (const reason of gaps) {
    job.logNote(reason);
    job.report({ type: "warning", reason });
  }
  return gaps.length > 0 ? `\n\n## What this folder lacks\n\n${gaps.join("\n\n")}\n` : "";
}

/**
 * Checks out the head with the draft merged onto it, and runs `setup`. If the merge has conflicts, `setup` runs before
 * the merge is checked out.
 */
export async function prepareForTask(job: Job, view: GitView, draft?: Draft): Promise<Prepared> {
  const { folder } = job;
  await folder.clone(view);
  const head = folder.contents.tree;
  const merged = draft && (await mergeDraft(folder.contents.work, folder.label, view.head, draft));
  const isClean = merged?.stages.length === 0;
  if (!isClean) await setUpBase(job);
  if (merged) await folder.switchTo(view, merged);
  const note = isClean ? await setUpChange(job, view, merged) : "";
  return {
    copied: await copiedPaths(folder.contents, job.settings.copies),
    baseline: await takeBaseline(folder.contents),
    merged,
    alreadyThere: isClean && merged?.tree === head,
    note: note + gapsNote(job),
  };
}

/**
 * Checks out a proposal and runs `setup`, then undoes its changes to any settings that an agent would load. Returns a
 * note for the brief.
 */
export async function prepareForReview(job: Job, view: GitView): Promise<string> {
  const { folder } = job;
  await folder.clone(view);
  const setupNote = await setUpChange(job, view);
  if (job.policy.setup) await forgetSetupSettings(folder);
  const restored = await restoreFromBase(folder, AGENT_SETTINGS_PATHS);
  await copyInto(folder, job.settings.copies);
  const settingsNote =
    restored.length > 0
      ? `\n\n## Settings for agents\n\nThis change alters ${pathsText(restored)}, which agents' tools load and obey. So the files on disk are as they were before it. \`git diff\` and \`git show HEAD:PATH\` show what it proposes: review that with care.\n`
      : "";
  return setupNote + settingsNote + gapsNote(job);
}
