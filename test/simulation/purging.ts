import { OWNER } from "./cast.ts";
import type { Play, Verbs } from "./verbs.ts";

/** What the purge with this reason is to erase. No receipt has it, since a receipt could not be found afterwards. */
export const secretOf = (reason: string) => `secret-${reason}`;

/** Submits a secret, for a task that has it too if `inTask`. Others may act on either before the purge. */
async function leak({ call, mark, worker }: Play, { inTask }) {
  const secret = secretOf(mark);
  const posted = { kind: "work", payload: { description: mark } };
  const input = { ...posted, payload: { ...posted.payload, ...(inTask && { key: secret }) } };
  const task = await call(worker, "ask_post", input, { ...posted, type: "ASK", task: undefined });
  const files = [{ path: `work/${mark}.txt`, content: secret }];
  const { head: base } = await call(OWNER, "repo_get");
  return task && call(worker, "changeset_submit", { ask: task.id, base, message: secret, files });
}

function purge({ call, mark: reason }: Play, what: object) {
  return call(OWNER, "purge", { ...what, reason }, { type: "PURGE_END", reason });
}

export const PURGING: Verbs = {
  purge: [
    1,
    async (play) => {
      const isText = play.random.chance(0.5);
      const change = await leak(play, { inTask: isText });
      if (isText) await purge(play, { text: secretOf(play.mark) });
      else if (change) await purge(play, { changeset: change.id });
    },
  ],
};
