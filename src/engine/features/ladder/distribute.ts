import { pathProblem } from "../../../protocol/names.ts";
import type { AskKind, Payload } from "../../../protocol/nouns/ask.ts";
import { isEmbedded, isWritten, REPO_RUNG, type Rung } from "../../../protocol/nouns/rung.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import { subjectOf } from "../../../protocol/rules/onboarding.ts";
import { post } from "../../../protocol/rules/posting.ts";
import { titleOf } from "../../../protocol/text.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { headToDescribe } from "./build.ts";
import { Notes } from "./notes.ts";
import { CHANGESET_NOTES, findRung } from "./places.ts";

/** Lower than the priority of routine work, which is 0. */
const PRIORITY = -10;
const FILES_FOR_ONE_AGENT = 10;
const FILES_ASKED_ABOUT = 5;

interface Step {
  kind: AskKind;
  payload: Payload;
}

/** The Asks about one subject. The last depends on the others. */
type Plan = Step[];

async function isAsked(state: RepoState, path: string): Promise<boolean> {
  return (await state.linked("describes", path)).length > 0;
}

function sizeOf({ added, removed }: Rung): number {
  return Number(added ?? 0) + Number(removed ?? 0);
}

/**
 * Plans one Ask for a small commit. A large commit gets an Ask for each of its most changed files, then one to sum up.
 */
function planFor({ path: commit, summary, children }: Rung, room: number): Plan {
  const commitPayload = { commit, description: `Summarise the commit ${shortCommit(commit)}: ${titleOf(summary)}` };
  const paths = children
    .filter(isEmbedded)
    .filter((file) => !isWritten(file) && file.status !== "deleted")
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .map((file) => file.path.slice(commit.length + 1))
    .filter((path) => !pathProblem(path))
    .slice(0, children.length > FILES_FOR_ONE_AGENT ? Math.min(FILES_ASKED_ABOUT, room - 1) : 0);
  const files = paths.map((path): Step => {
    const description = `Summarise how ${shortCommit(commit)} changed ${path}`;
    return { kind: "add_filechange", payload: { commit, path, description } };
  });
  return [...files, { kind: files.length > 0 ? "summarize_changeset" : "analyze_changeset", payload: commitPayload }];
}

async function plansFor(call: RepoCall, limit: number): Promise<Plan[]> {
  const { git } = call;
  const head = await headToDescribe(call);
  const plans: Plan[] = [];
  const top = await findRung(git, head, REPO_RUNG, "repo");
  if (!(top && isWritten(top)) && !(await call.read((state) => isAsked(state, REPO_RUNG))))
    plans.push([{ kind: "ingest_repo", payload: { commit: head, description: "Summarise the repo and its folders" } }]);

  const notes = await Notes.open(git, CHANGESET_NOTES);
  let room = limit - plans.length;
  for (const commit of (await git.log.between(null, head)).reverse()) {
    if (room === 0) break;
    const [rung] = await notes.rungsOn(commit);
    if (rung?.written_by?.kind !== "parser" || (await call.read((state) => isAsked(state, commit)))) continue;
    const plan = planFor(rung, room);
    plans.push(plan);
    room -= plan.length;
  }
  return plans;
}

export async function distribute(
  call: RepoCall,
  input: Parsed<"ladder_distribute">,
): Promise<Output<"ladder_distribute">> {
  const plans = await plansFor(call, input.limit);
  return call.commit(async (tx, context) => {
    const lane = await findLane(tx, input.lane);
    const asks: string[] = [];
    for (const plan of plans) {
      const first = asks.length;
      for (const step of plan) {
        // Another caller may have got here first.
        if (await isAsked(tx, subjectOf(step.kind, step.payload).path)) continue;
        const depends_on = step === plan.at(-1) ? asks.slice(first) : [];
        const ask = post(context, lane, { ...step, depends_on, priority: PRIORITY });
        await tx.append([ask]);
        asks.push(ask.id);
      }
    }
    return { asks };
  });
}
