import { isOnboarding, isRungRequest } from "../../../protocol/nouns/ask.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { answerRungRequest, rungRequestIn } from "../../../protocol/rules/rungs.ts";
import type { Answerer } from "../../core/tasks/hooks.ts";
import { ANSWERERS, POST_CHECKS } from "../../core/tasks/hooks.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Feature } from "../../runtime/feature.ts";
import { HEAVY_WORK } from "../../runtime/heavy-work.ts";
import type { Job } from "../../runtime/job.ts";
import { catchUpLadder, followInBackground, ladderWork, queueRungs } from "./follow.ts";
import { ladderHandlers } from "./handlers.ts";
import { ladderHistoryHandlers } from "./history-handlers.ts";
import { searchWork } from "./search/find.ts";
import { searchHandlers } from "./search/handlers.ts";

/** How long a local command updates the Ladder before it exits. In a large repo, later commands continue the work. */
const BEFORE_EXIT_MS = 3_000;

const TOPICS = ["landed", "rungs"];

const ladderJob: Job = {
  name: "ladder",
  urgency: "later",
  topics: TOPICS,
  atStart: true,
  // Landings come in bursts, and one pass over a whole burst costs less than several.
  gather: { quietMs: 300, longestMs: 5_000 },
  restMs: () => 0,
  run: followInBackground,
  beforeExit: { topics: TOPICS, run: (engine, repo) => catchUpLadder(engine, repo, BEFORE_EXIT_MS) },
};

const rungAnswerer: Answerer = {
  handles: isRungRequest,
  async answer(tx, context, facts, action, payload) {
    if (action === "complete") queueRungs(tx, facts.ask.id);
    return answerRungRequest(context, facts, action, payload);
  },
};

async function checkPosted(call: RepoCall, { kind, payload }: Parsed<"ask_post">): Promise<void> {
  if (isRungRequest(kind)) await (await import("./requests.ts")).checkRungs(call, rungRequestIn(payload).rungs);
  if (isOnboarding(kind)) await (await import("./onboarding-brief.ts")).checkSubject(call, kind, payload);
}

/** The Ladder of summaries in git notes, and search over it. */
export const ladderFeature: Feature = {
  operations: { ...ladderHandlers, ...ladderHistoryHandlers, ...searchHandlers },
  jobs: [ladderJob],
  hooks: [
    ANSWERERS.add(rungAnswerer),
    POST_CHECKS.add(checkPosted),
    HEAVY_WORK.add(ladderWork),
    HEAVY_WORK.add(searchWork),
  ],
};
