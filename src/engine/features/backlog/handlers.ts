import type { BacklogTask, Imported } from "../../../protocol/operations/backlog.ts";
import { Refusal, unavailable } from "../../../protocol/refusal.ts";
import { timeOf } from "../../../protocol/text.ts";
import { checkTargetExists } from "../../core/repo/git.ts";
import { isOutcomeUnknown } from "../../ports/storage.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { nextSlice } from "../../runtime/slices.ts";
import { type ImportRequest, type Look, type Plan, planImport, taskSlices } from "./plan.ts";
import { postTasks } from "./posting.ts";

function lookInSlices(call: RepoCall): Look {
  return async (work) => {
    await nextSlice(call.engine);
    return call.read(work);
  };
}

async function dryRun(call: RepoCall, request: ImportRequest, tasks: BacklogTask[]): Promise<Imported> {
  const { fresh, known, missing } = await planImport(lookInSlices(call), call.engine.limits, request, tasks);
  return { dry_run: true, added: fresh.map((task) => ({ ...task, id: null })), known, missing };
}

function importAtOnce(call: RepoCall, request: ImportRequest, tasks: BacklogTask[]): Promise<Imported> {
  return call.commit(async (tx, context) => {
    const plan = await planImport((work) => work(tx), call.engine.limits, request, tasks);
    const { added } = await postTasks(tx, context, request, plan, plan.fresh);
    return { dry_run: false, added, known: plan.known, missing: plan.missing };
  });
}

function refusedPartWay(refusal: Refusal, { fresh }: Plan, added: Imported["added"]): Refusal {
  const count = `${isOutcomeUnknown(refusal) ? "At least " : ""}${added.length} of the ${fresh.length} new tasks`;
  return new Refusal(
    refusal.kind,
    refusal.code,
    `${refusal.message} ${count} had been imported by then, the last of them as ${added.at(-1)?.id}.`,
    `Those stay, and repeating the import adds only the rest. ${refusal.hint}`,
  );
}

/** Posts each task after those that it waits for, so whatever is committed is whole even if the rest never follows. */
async function importInSlices(call: RepoCall, request: ImportRequest, tasks: BacklogTask[]): Promise<Imported> {
  const { engine } = call;
  const plan = await planImport(lookInSlices(call), engine.limits, request, tasks);
  const added: Imported["added"] = [];
  try {
    for (const slice of taskSlices(plan.fresh)) {
      await nextSlice(engine);
      if (engine.closing.aborted) throw unavailable("stopping", "zz is stopping.", "Try again in a moment.");
      const posted = await call.write((tx, context) => postTasks(tx, context, request, plan, slice));
      added.push(...posted.added);
      plan.known.push(...posted.known);
      for (const [key, id] of posted.ids) plan.ids.set(key, id);
    }
  } catch (error) {
    throw error instanceof Refusal && added.length > 0 ? refusedPartWay(error, plan, added) : error;
  }
  return { dry_run: false, added, known: plan.known, missing: plan.missing };
}

export const backlogHandlers = {
  async ask_import(call, { lane, target, source, separate, tasks, dry_run }) {
    await checkTargetExists(call, target);
    const request = { lane, target, source, separate };
    if (dry_run) return dryRun(call, request, tasks);
    const [first = []] = taskSlices(tasks);
    return first.length === tasks.length
      ? importAtOnce(call, request, tasks)
      : importInSlices(call, { ...request, began: timeOf(call.engine.clock()) }, tasks);
  },
} satisfies SomeHandlers;
