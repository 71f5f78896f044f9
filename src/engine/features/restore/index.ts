import type { Feature } from "../../runtime/feature.ts";

/** Making a repo, with its history, from a mirror of one. It is loaded on first use. */
export const restoreFeature: Feature = {
  operations: {
    repo_restore: async (call, input) => (await import("./restore.ts")).restore(call, input),
    repo_restore_preview: async (call, input) => (await import("./restore.ts")).preview(call, input),
  },
};
