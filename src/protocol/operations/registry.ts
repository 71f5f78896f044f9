import type * as z from "zod";
import { activityOperations } from "./activity.ts";
import { askOperations } from "./asks.ts";
import { backlogOperations } from "./backlog.ts";
import { batchOperations } from "./batch.ts";
import { boardOperations } from "./board.ts";
import { browsingOperations } from "./browsing.ts";
import { cascadeOperations } from "./cascades.ts";
import { changesetOperations } from "./changesets.ts";
import { digestOperations } from "./digest.ts";
import { doctorOperations } from "./doctor.ts";
import { findingsOperations } from "./findings.ts";
import { governanceOperations } from "./governance.ts";
import { graphOperations } from "./graph.ts";
import { identityOperations } from "./identity.ts";
import { inboxOperations } from "./inbox.ts";
import { insightOperations } from "./insights.ts";
import { ladderOperations } from "./ladder.ts";
import { ladderHistoryOperations } from "./ladder-history.ts";
import { laneOperations } from "./lanes.ts";
import { mergeGrantOperations } from "./merge-grants.ts";
import { mirrorOperations } from "./mirror.ts";
import { purgeOperations } from "./purge.ts";
import { queueOperations } from "./queue.ts";
import { repoOperations } from "./repos.ts";
import { searchOperations } from "./search.ts";
import { secretOperations } from "./secrets.ts";
import { signInOperations } from "./sign-in.ts";
import { targetOperations } from "./targets.ts";
import { taskOperations } from "./tasks.ts";
import { voteOperations } from "./votes.ts";
import { webhookOperations } from "./webhooks.ts";

/** Every operation. The HTTP routes, the OpenAPI document, `zz api` and the typed client all come from here. */
export const operations = {
  ...identityOperations,
  ...signInOperations,
  ...repoOperations,
  ...activityOperations,
  ...browsingOperations,
  ...laneOperations,
  ...cascadeOperations,
  ...askOperations,
  ...taskOperations,
  ...backlogOperations,
  ...changesetOperations,
  ...queueOperations,
  ...targetOperations,
  ...mirrorOperations,
  ...webhookOperations,
  ...inboxOperations,
  ...digestOperations,
  ...governanceOperations,
  ...voteOperations,
  ...mergeGrantOperations,
  ...ladderOperations,
  ...ladderHistoryOperations,
  ...graphOperations,
  ...searchOperations,
  ...insightOperations,
  ...secretOperations,
  ...boardOperations,
  ...findingsOperations,
  ...doctorOperations,
  ...purgeOperations,
  ...batchOperations,
};

type Operations = typeof operations;

export type OperationName = keyof Operations;

/** What a caller sends. */
export type Input<N extends OperationName> = z.input<Operations[N]["input"]>;

/** The input once parsed, with its defaults filled in. */
export type Parsed<N extends OperationName> = z.output<Operations[N]["input"]>;

export type Output<N extends OperationName> = z.output<Operations[N]["output"]>;

export function isOperationName(name: string): name is OperationName {
  return Object.hasOwn(operations, name);
}
