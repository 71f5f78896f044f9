import { isLaneRequest, isTaskKind } from "../../../protocol/nouns/ask.ts";
import { QUEUE_WORK } from "../../core/queue/hooks.ts";
import { ANSWERERS, POST_PAYLOADS, WHEN_ASK_IS_DUE } from "../../core/tasks/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { AFTER_COMMAND } from "../../store/group.ts";
import { advanceLane } from "./advance.ts";
import { decompose, decomposeHandlers } from "./decompose.ts";
import { laneHandlers } from "./handlers.ts";
import { answerLaneRequest, grantLazily, requestPayload } from "./requests.ts";
import { rollUpLanes } from "./roll-up.ts";

/** Lanes: splitting work among them, and gathering a Lane's changes for one review. */
export const lanesFeature: Feature = {
  operations: { ...laneHandlers, ...decomposeHandlers },
  hooks: [
    ANSWERERS.add({ handles: isLaneRequest, answer: answerLaneRequest }),
    ANSWERERS.add({
      handles: (kind, action, payload) => isTaskKind(kind) && action === "complete" && payload.parts !== undefined,
      answer: (tx, context, facts, _action, payload, limits) => decompose(tx, context, limits, facts, payload),
    }),
    POST_PAYLOADS.add(async (state, context, input) =>
      isLaneRequest(input.kind) ? requestPayload(state, context, input) : undefined,
    ),
    WHEN_ASK_IS_DUE.add(async (tx, { id, kind }) => (isLaneRequest(kind) ? grantLazily(tx, id) : undefined)),
    QUEUE_WORK.add(async (state) =>
      (await state.rows("lanesDue").all()).map(
        ({ lane }) =>
          (engine, repo) =>
            advanceLane(engine, repo, lane),
      ),
    ),
    AFTER_COMMAND.add(rollUpLanes),
  ],
};
