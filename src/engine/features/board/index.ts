import { PATH_GUARDS } from "../../core/changesets/hooks.ts";
import { CLAIM_GUARDS, OFFER_GUARDS, URGENT_TASKS } from "../../core/tasks/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { BOARD_LINES } from "../briefs/handlers.ts";
import { DROP_STEPS } from "../governance/drop.ts";
import { NEEDS } from "../inbox/needs.ts";
import { STRANDED } from "../repos/status.ts";
import { HOLDINGS } from "../roles/holdings.ts";
import { dropSeats, endExpiredSeat, endSeats } from "./ending.ts";
import { blockingAsk, checkBoardAllows, checkMayTouch, ownerProblem } from "./guards.ts";
import { boardHandlers } from "./handlers.ts";
import { boardIndexer } from "./indexer.ts";
import { boardNeeds } from "./needs.ts";
import { venueIndexer } from "./venue-indexer.ts";
import { projectionsFor, strandedIn } from "./view.ts";

/** The board, at which long-lived Agents take seats and coordinate. */
export const boardFeature: Feature = {
  operations: boardHandlers,
  indexers: [boardIndexer, venueIndexer],
  timers: { seat: endExpiredSeat },
  hooks: [
    CLAIM_GUARDS.add(checkBoardAllows),
    OFFER_GUARDS.add(ownerProblem),
    URGENT_TASKS.add(blockingAsk),
    PATH_GUARDS.add(checkMayTouch),
    DROP_STEPS.add(dropSeats),
    HOLDINGS.add(endSeats),
    BOARD_LINES.add(projectionsFor),
    STRANDED.add(strandedIn),
    NEEDS.add(boardNeeds),
  ],
};
