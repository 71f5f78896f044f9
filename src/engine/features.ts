import { coreChangesets } from "./core/changesets/index.ts";
import { coreIndexes } from "./core/indexes/index.ts";
import { coreQueue } from "./core/queue/index.ts";
import { coreTasks } from "./core/tasks/index.ts";
import { backlogFeature } from "./features/backlog/index.ts";
import { boardFeature } from "./features/board/index.ts";
import { briefsFeature } from "./features/briefs/index.ts";
import { cascadesFeature } from "./features/cascades/index.ts";
import { checkpointsFeature } from "./features/checkpoints/index.ts";
import { conflictsFeature } from "./features/conflicts/index.ts";
import { digestFeature } from "./features/digest/index.ts";
import { findingsFeature } from "./features/findings/index.ts";
import { governanceFeature } from "./features/governance/index.ts";
import { graphFeature } from "./features/graph/index.ts";
import { inboxFeature } from "./features/inbox/index.ts";
import { insightsFeature } from "./features/insights/index.ts";
import { ladderFeature } from "./features/ladder/index.ts";
import { lanesFeature } from "./features/lanes/index.ts";
import { reposFeature } from "./features/repos/index.ts";
import { restoreFeature } from "./features/restore/index.ts";
import { revertsFeature } from "./features/reverts/index.ts";
import { rolesFeature } from "./features/roles/index.ts";
import { secretsFeature } from "./features/secrets/index.ts";
import { settingsFeature } from "./features/settings/index.ts";
import { shardsFeature } from "./features/shards/index.ts";
import { targetsFeature } from "./features/targets/index.ts";
import { upstreamFeature } from "./features/upstream/index.ts";
import { webhooksFeature } from "./features/webhooks/index.ts";
import type { Feature } from "./runtime/feature.ts";

/** Every feature of the engine. Their indexers, hooks and jobs run in this order. */
export const FEATURES: readonly Feature[] = [
  coreIndexes,
  coreTasks,
  coreChangesets,
  coreQueue,
  rolesFeature,
  revertsFeature,
  governanceFeature,
  lanesFeature,
  cascadesFeature,
  ladderFeature,
  graphFeature,
  conflictsFeature,
  targetsFeature,
  checkpointsFeature,
  settingsFeature,
  restoreFeature,
  reposFeature,
  shardsFeature,
  upstreamFeature,
  webhooksFeature,
  backlogFeature,
  briefsFeature,
  insightsFeature,
  secretsFeature,
  inboxFeature,
  digestFeature,
  findingsFeature,
  boardFeature,
];
