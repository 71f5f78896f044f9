import type { SomeHandlers } from "../../runtime/call.ts";

/** Each handler is loaded on first use, since few commands need them. */
export const ladderHistoryHandlers = {
  ladder_build: async (call) => (await import("./build.ts")).buildStep(call),
  ladder_import: async (call, { threads }) => (await import("./build.ts")).importThreads(call, threads),
  ladder_distribute: async (call, input) => (await import("./distribute.ts")).distribute(call, input),
  ladder_why: async (call, input) => (await import("./why.ts")).why(call, input),
} satisfies SomeHandlers;
