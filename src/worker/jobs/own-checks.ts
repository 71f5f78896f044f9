import { checkCommit, type Verdict } from "../../folders/check.ts";
import { changedEntries, textOf } from "../../folders/entries.ts";
import { checksFor, suiteOf } from "../../protocol/nouns/checks.ts";
import { isCommand } from "../../protocol/nouns/policy.ts";
import type { Job } from "./job.ts";

/** What a worker found by running the checks itself. */
export interface OwnChecks extends Verdict {
  /** The names of those that apply. */
  checks: string[];
}

/** Runs the checks that apply to a commit, in a new folder beside the agent's. Undefined if none applies. */
export async function runOwnChecks(job: Job, base: string | null, commit: string): Promise<OwnChecks | undefined> {
  const { folder, policy } = job;
  if (policy.checks.length === 0) return undefined;
  const changes = await changedEntries(folder.store.gitDir, await folder.treeOf(base), commit);
  const checks = checksFor(policy.checks, [...changes.keys()].map(textOf)).filter(isCommand);
  if (checks.length === 0) return undefined;
  const verdict = await checkCommit({
    machine: folder.machine,
    repo: folder.repo,
    target: folder.target,
    access: folder.access,
    secrets: folder.secrets,
    purpose: folder.purpose === "review" ? "review-check" : "task-check",
    commit,
    source: folder,
    base,
    suite: { ...suiteOf(policy), checks },
    copies: job.settings.copies,
    signal: job.signal,
    withRetries: job.withRetries,
    onStart: (name) => job.logNote(`zz runs ${name}`),
    onOutput: job.log,
    onNote: job.logNote,
  });
  job.logNote(verdict.failure ? `${verdict.failure.check} ${verdict.failure.reason}` : "the checks passed");
  return { ...verdict, checks: checks.map(({ name }) => name) };
}
