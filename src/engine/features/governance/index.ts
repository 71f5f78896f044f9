import { LANDING_GUARDS } from "../../core/changesets/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { AFTER_COMMAND } from "../../store/group.ts";
import { holdHandlers } from "./holds.ts";
import { incidentIndexer } from "./incident-indexer.ts";
import { incidentHandlers } from "./incidents.ts";
import { mergeGrantHandlers } from "./merge-grants.ts";
import { reportHandlers } from "./reports.ts";
import { finishRunbooks } from "./runbook.ts";
import { checkChangesetTripwires, checkEntryTripwires } from "./tripwire-checks.ts";
import { firingsOn } from "./tripwire-scope.ts";
import { tripwireHandlers } from "./tripwires.ts";
import { trustHandlers } from "./trust.ts";
import { trustIndexer } from "./trust-indexer.ts";
import { voteIndexer } from "./vote-indexer.ts";
import { endVote, voteHandlers } from "./votes.ts";

/** The controls that people have over agents: HOLD, STOP, DROP and ROLL, tripwires, reports, votes and Trust. */
export const governanceFeature: Feature = {
  operations: {
    ...holdHandlers,
    ...incidentHandlers,
    ...tripwireHandlers,
    ...reportHandlers,
    ...voteHandlers,
    ...trustHandlers,
    ...mergeGrantHandlers,
  },
  indexers: [incidentIndexer, voteIndexer, trustIndexer],
  timers: { vote: endVote },
  jobs: [{ name: "runbooks", urgency: "first", topics: ["runbook"], undone: "runbooks", run: finishRunbooks }],
  hooks: [LANDING_GUARDS.add({ inspect: checkChangesetTripwires, firingsOn }), AFTER_COMMAND.add(checkEntryTripwires)],
};
