import type { Feature } from "../engine/runtime/feature.ts";
import { handOverMessage } from "./disabling.ts";
import { identityHandlers } from "./handlers.ts";

/** Accounts, managed agents, tokens and signing in. */
export const directoryFeature: Feature = {
  operations: identityHandlers,
  messages: [handOverMessage],
};
