import { commitMessages } from "../../folders/agent-repo.ts";
import { checkResolved, commitTree } from "../../folders/conflicts.ts";
import { textOf } from "../../folders/entries.ts";
import { sendLargeFiles } from "../../folders/large-files.ts";
import { visiblePaths } from "../../folders/session.ts";
import { type Snapshot, takeSnapshot } from "../../folders/snapshot.ts";
import { pathsText, UnsubmittableWork } from "../../folders/unsubmittable.ts";
import { branchRef } from "../../protocol/names.ts";
import type { CheckFailure } from "../../protocol/nouns/checks.ts";
import { variablesOf } from "../../protocol/nouns/policy.ts";
import type { Parts } from "../../protocol/operations/parts.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { secretFound } from "../../protocol/rules/secrets.ts";
import { firstLine } from "../../protocol/text.ts";
import { type AgentResult, FailedRun, Outage, partsIn } from "../agent/result.ts";
import { AGENT_UNUSABLE } from "../agent/runner.ts";
import type { Outcome } from "../events.ts";
import { isHold } from "../holds.ts";
import { isRecall } from "../lease.ts";
import { type Job, runAgent } from "./job.ts";
import { type OwnChecks, runOwnChecks } from "./own-checks.ts";
import { asBlock, type Prepared, prepareForTask } from "./prepare-folder.ts";
import { addedSecrets, isSecretFound, withoutSecrets } from "./secrets.ts";

const MAX_SUBJECT_CHARACTERS = 200;
const MAX_IGNORED_NAMED = 20;
/** A worker that is stopping waits no longer than this to push a draft. */
const DRAFT_PUSH_MS = 60_000;

const BAD_PARTS_CODES = ["ask_not_found", "dependency_loop", "role_required"];

interface TaskJob extends Job {
  shard: Output<"shard_create">;
  start: Prepared;
}

/** What one run of the agent made. */
interface Change {
  /** Null if it is the same as the base's tree. */
  tree: string | null;
  result: AgentResult;
  /** Undefined if no check applies. */
  checked: OwnChecks | undefined;
}

/** The agent's work. `tree` is null if it is the same as the base's. */
export type Work = Omit<Snapshot, "tree"> & { tree: string | null };

/** What an agent may give in place of a change. */
type Reply = { question: string } | { parts: Parts };

function subjectFrom(text: string): string {
  const line = firstLine(text.replaceAll("\0", "").trim());
  return [...line.slice(0, 2 * MAX_SUBJECT_CHARACTERS)].slice(0, MAX_SUBJECT_CHARACTERS).join("") || "Do the task";
}

function idempotent({ ref }: Job, step: string): { idempotencyKey: string } {
  return { idempotencyKey: `${step}-${ref.claim}` };
}

/** Stores the agent's work. Fails the run if part of it can't be submitted, or if a conflict is unresolved. */
export async function collect({ folder, shard, start }: TaskJob): Promise<Work> {
  try {
    const snapshot = await takeSnapshot(folder.contents, start);
    if (start.merged) await checkResolved(snapshot.start, start.merged, snapshot.tree);
    return { ...snapshot, tree: snapshot.tree === (await folder.treeOf(shard.base)) ? null : snapshot.tree };
  } catch (error) {
    throw error instanceof UnsubmittableWork ? new FailedRun(error.message) : error;
  }
}

async function commit(
  { folder, shard: { base }, actor }: TaskJob,
  tree: string | null,
  message: string,
): Promise<string> {
  const author = actor.agent;
  return commitTree(folder.store.gitDir, { tree: tree ?? (await folder.treeOf(base)), base, message, author });
}

/** Checks the agent's work as the queue will: in a new folder, with only what is in the change. */
export async function check(job: TaskJob, { tree, ignored }: Work): Promise<OwnChecks | undefined> {
  const checked = await runOwnChecks(job, job.shard.base, await commit(job, tree, subjectFrom(job.brief.task)));
  if (!checked?.conditions) return checked;
  return {
    ...checked,
    conditions: { ...checked.conditions, ignored: ignored.slice(0, MAX_IGNORED_NAMED).map(textOf) },
  };
}

/** For an agent that asks for the checks while it works. */
export async function checkSoFar(job: TaskJob): Promise<CheckFailure | null> {
  return (await check(job, await collect(job)))?.failure ?? null;
}

/**
 * Whether an empty change is a valid result. It is for a conflict whose change has already landed, and for a mirror's
 * conflict that is resolved by keeping the head's side.
 */
export function mayBeEmpty({ brief, start }: TaskJob): boolean {
  return brief.kind === "resolve_conflict" && (start.alreadyThere || brief.upstream !== undefined);
}

/** A check may fail by chance, and repeating it costs far less than another run of the agent. */
async function checkTwice(job: TaskJob, work: Work): Promise<OwnChecks | undefined> {
  const first = await check(job, work);
  if (!first?.failure) return first;
  job.logNote("zz runs the checks again, in case that was chance");
  return check(job, work);
}

async function messageOf({ folder, shard, brief }: TaskJob, given: string | undefined): Promise<string> {
  const wrapper = await folder.machine.sandbox?.offline(visiblePaths(folder), folder.scratch);
  const own = given ?? (await commitMessages(folder.contents.work, shard.base, wrapper)).join("\n\n");
  return folder.secrets.mask(own || subjectFrom(brief.task));
}

async function checkSecrets(job: TaskJob, tree: string | null, message: () => Promise<string>): Promise<void> {
  const secrets = tree === null ? [] : await addedSecrets(job, job.shard.base, tree, message);
  if (secrets.length > 0) throw secretFound(secrets);
}

async function attempt(job: TaskJob, note: string, earlier?: Change): Promise<Change | Reply> {
  const result = await runAgent(job, note, (signal) => checkSoFar({ ...job, signal }));
  if (result.question) return { question: result.question };
  const parts = partsIn(result);
  if (parts) return { parts };
  const work = await collect(job);
  const { tree, leftOut } = work;
  const leftOutText = `What setup or --copy made stays out of the change: ${pathsText(leftOut)}. To submit a file that setup made, change it and \`git add\` it.`;
  if (leftOut.length > 0) job.logNote(leftOutText);
  if (tree === null && !mayBeEmpty(job))
    throw new FailedRun(`The agent made no change.${leftOut.length > 0 ? ` ${leftOutText}` : ""}`);
  await checkSecrets(job, tree, () => messageOf(job, result.message));
  if (earlier?.tree === tree) return { ...earlier, result };
  return { tree, result, checked: await (earlier ? check : checkTwice)(job, work) };
}

/** Runs the agent. If its change adds a secret, runs it once more to take that out. */
async function attemptWithoutSecret(job: TaskJob): Promise<Change | Reply> {
  try {
    return await attempt(job, job.start.note);
  } catch (error) {
    if (!isSecretFound(error)) throw error;
    job.logNote(error.message);
    job.report({ type: "warning", reason: `${error.message} It goes back to the agent.` });
    const note = `\n\n## Your change adds a secret\n\nYou have worked on this already, and your change is in the folder. ${error.message} Take it out, and have the code read it from the environment. In a test, make up a key at run time.\n`;
    return attempt(job, job.start.note + note);
  }
}

/**
 * Runs the agent. If a check fails, runs it once more to fix that. If the second run fails, returns the first change.
 */
async function produce(job: TaskJob): Promise<Change | Reply> {
  const first = await attemptWithoutSecret(job);
  if (!("tree" in first) || !first.checked?.failure) return first;
  const { check: name, reason, output } = first.checked.failure;
  const { ignored = [], withheld = [] } = first.checked.conditions ?? {};
  const failed = job.policy.checks.find((check) => check.name === name);
  const lacking = failed && variablesOf(failed).asked.find((variable) => withheld.includes(variable));
  if (lacking) {
    // No agent can supply a variable, so another run would only cost money.
    job.report({
      type: "warning",
      reason: `The check ${name} ${reason}. Export it, and run: zz sandbox save --env ${lacking}`,
    });
    return first;
  }
  const without = ignored.length > 0 ? `, which lacks these ignored files of yours: ${JSON.stringify(ignored)}` : "";
  job.report({ type: "fixing", check: name, reason });
  const note = `\n\n## Your change fails a check\n\nYou have worked on this already, and your change is in the folder. The check ${JSON.stringify(name)} ${reason} in a fresh clone${without}. Put that right.\n\n${asBlock(output)}\n`;
  try {
    const second = await attempt(job, note, first);
    if (!("tree" in second)) return second;
    return { ...second, result: { message: second.result.message ?? first.result.message } };
  } catch (error) {
    if (!(error instanceof FailedRun) && !isSecretFound(error)) throw error;
    job.logNote(`${error.message} Its earlier change is submitted.`);
    return first;
  }
}

export async function push(
  job: TaskJob,
  tree: string | null,
  given: string | undefined,
  signal: AbortSignal,
): Promise<{ head: string; message: string }> {
  const { folder, shard } = job;
  const { store, contents } = folder;
  const message = await messageOf(job, given);
  await checkSecrets(job, tree, async () => message);
  const head = await commit(job, tree, message);
  const access = job.access(shard.clone_url);
  const base = await folder.treeOf(shard.base);
  const lacking = await job.withRetries(() =>
    sendLargeFiles({ work: contents.work, store, access, signal }, base, head),
  );
  if (lacking.length > 0)
    throw new FailedRun(
      `${pathsText(lacking)} is a Git LFS pointer to content that nobody has. Write the content itself.`,
    );
  await job.withRetries(() => store.push(access, head, branchRef(shard.default_branch), signal));
  return { head, message };
}

/** Saves the agent's work as a draft for the task's next run. A failure only causes a warning. */
export async function keepDraft(job: TaskJob, pushed?: { head: string; message: string }): Promise<void> {
  const { slug: shard, base } = job.shard;
  try {
    let kept = pushed;
    if (!kept) {
      // The next run could not tell that a draft's conflicts are still open, so such a draft is refused here too.
      if ((await takeSnapshot(job.folder.contents, job.start)).tree === job.folder.contents.tree) return;
      const { tree } = await collect(job);
      const safe = tree && (await withoutSecrets(job, base, tree, job.start.merged));
      if (!safe) return;
      kept = await push(job, safe, undefined, AbortSignal.timeout(DRAFT_PUSH_MS));
    }
    const draft = { repo: job.ref.repo, shard, base, ...kept };
    const { id } = await job.withRetries(() => job.actor.client.call("draft_save", draft, idempotent(job, "draft")));
    job.report({ type: "draft_kept", changeset: id });
  } catch (error) {
    job.report({ type: "warning", reason: `The draft was not kept: ${(error as Error).message}` });
  }
}

export async function begin(job: Job): Promise<TaskJob> {
  const { actor, ref, brief, folder } = job;
  const input = { repo: ref.repo, ask: ref.ask };
  const shard = await job.withRetries(() => actor.client.call("shard_create", input, idempotent(job, "shard")));
  const { base, target: branch } = shard;
  if (base) await folder.fetch("base", job.access(shard.clone_url), base);
  if (brief.draft) await folder.fetch("draft", folder.access, brief.draft.ref);
  const draft = (brief.start_from_draft && brief.draft) || undefined;
  return { ...job, shard, start: await prepareForTask(job, { branch, base, head: base, agent: actor.agent }, draft) };
}

export async function submit(
  job: TaskJob,
  pushed: { head: string; message: string },
  change: Change,
): Promise<Outcome> {
  const { checked: own_checks } = change;
  const failure = own_checks?.failure;
  const proposal = { ...job.ref, ...pushed, base: job.shard.base, shard: job.shard.slug, own_checks };
  try {
    const { id } = await job.withRetries(() =>
      job.actor.client.call("changeset_submit", proposal, idempotent(job, "submit")),
    );
    return { type: "submitted", changeset: id, ...(failure && { failed_check: failure.check }) };
  } catch (error) {
    const isAgentsFault = error instanceof Refusal && (error.kind === "malformed" || error.kind === "too_large");
    throw isAgentsFault && !isSecretFound(error) ? new FailedRun(`The change was refused: ${error.message}`) : error;
  }
}

async function decompose(job: TaskJob, parts: Parts): Promise<Outcome> {
  try {
    const split = await job.withRetries(() =>
      job.actor.client.call("ask_decompose", { ...job.ref, parts }, idempotent(job, "parts")),
    );
    return { type: "decomposed", parts: split.parts.map(({ id }) => id) };
  } catch (error) {
    const isAgentsFault =
      error instanceof Refusal &&
      (error.kind === "malformed" || error.kind === "too_large" || BAD_PARTS_CODES.includes(error.code));
    throw isAgentsFault ? new FailedRun(`The parts were refused: ${error.message}`) : error;
  }
}

/** Releases the task with the secret's location as feedback, and saves the rest of the work as a draft. */
async function sendBack(job: TaskJob, { message, hint }: Refusal): Promise<Outcome> {
  await keepDraft(job);
  const reason = job.folder.secrets.mask(`${message} ${hint}`);
  const release = { ...job.ref, secret_found: reason };
  await job.withRetries(() => job.actor.client.call("ask_release", release, idempotent(job, "secret")));
  return { type: "sent_back", reason };
}

/** Does a `work` or `resolve_conflict` Ask: whatever the agent leaves is submitted as one commit. */
export async function doTask(claimed: Job): Promise<Outcome> {
  const job = await begin(claimed);
  let pushed: { head: string; message: string } | undefined;
  let made: Change | Reply;
  try {
    made = await produce(job);
    if ("parts" in made) return await decompose(job, made.parts);
    if ("tree" in made) {
      pushed = await push(job, made.tree, made.result.message, job.signal);
      return await submit(job, pushed, made);
    }
  } catch (error) {
    if (isSecretFound(error)) return sendBack(job, error);
    const isProvidersFault = error instanceof Outage || (error instanceof Refusal && error.code === AGENT_UNUSABLE);
    const isInterrupted = isProvidersFault || isRecall(error) || isHold(error) || job.isInterrupted();
    if (isInterrupted) await keepDraft(job, pushed);
    throw error;
  }
  await keepDraft(job);
  const { question } = made;
  await job.withRetries(() =>
    job.actor.client.call("ask_release", { ...job.ref, question }, idempotent(job, "question")),
  );
  return { type: "asked", question };
}
