import type { SomeHandlers } from "../../engine/runtime/call.ts";

export const purgeHandlers = {
  purge: async (call, input) => (await import("./purge.ts")).purge(call, input),
} satisfies SomeHandlers;
