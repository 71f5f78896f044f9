import { hash } from "node:crypto";
import { githubToken } from "../support/made-up-keys.ts";
import { OWNER } from "./cast.ts";
import type { Verbs } from "./verbs.ts";

/** Few keys, so that one which was refused is later allowed, and the other way round. */
const KEYS = [0, 1].map((seed) => {
  const key = githubToken(`simulated ${seed}`);
  return { key, fingerprint: hash("sha256", key).slice(0, 16) };
});

export const LEAKING: Verbs = {
  "submit a key": [
    2,
    async ({ call, random, worker, mark }) => {
      const { key, fingerprint } = random.pick(KEYS);
      const files = [{ path: `keys/${fingerprint}`, content: `${key} ${mark}\n` }];
      const input = { base: (await call(OWNER, "repo_get")).head, message: `${mark} ${key}`, files };
      const message = `${mark} [secret: GitHub Token]`;
      return call(worker, "changeset_submit", input, { type: "CHANGESET", from: worker, changeset: { message } });
    },
  ],
  "allow a key": [
    1,
    ({ call, random, reviewer, mark }) =>
      call(reviewer, "secret_allow", { fingerprint: random.pick(KEYS).fingerprint, reason: mark }, ({ reason }) =>
        reason === mark ? { type: "SECRET_ALLOW", from: reviewer, reason } : undefined,
      ),
  ],
  "disallow a key": [
    1,
    ({ call, random, reviewer }) => call(reviewer, "secret_disallow", { fingerprint: random.pick(KEYS).fingerprint }),
  ],
};
