import { LaneId } from "../names.ts";
import { Letter } from "../nouns/board.ts";
import { repo } from "./define.ts";

export const lane = LaneId.optional().describe("By default the seat's Lane, or else _repo");
const seat = Letter.describe("The caller's seat");

/** The inputs that every call by a seat has. */
export const asSeat = { repo, lane, seat };
/** Like `asSeat`, for calls that a coordinator may make without a seat. */
export const asSeatOrCoordinator = { repo, lane, seat: seat.optional() };
