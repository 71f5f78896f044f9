import type { Indexer } from "../../store/indexer.ts";

export const secretIndexer: Indexer = {
  async SECRET_ALLOW(state, { fingerprint, reason, from: by, at }) {
    state.rows("allowedSecrets").put({ fingerprint, reason, by, at });
  },
  async SECRET_DISALLOW(state, { fingerprint }) {
    state.rows("allowedSecrets").delete(fingerprint);
  },
};
