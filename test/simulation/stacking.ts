import { OWNER, RELEASE } from "./cast.ts";
import type { Play, Verbs } from "./verbs.ts";

/** While the release is retired, this gives the head of `main`, and whatever uses it is refused. */
export async function headOf({ call }: Play, target = "main"): Promise<string> {
  const { items } = await call(OWNER, "target_list");
  return (items.find(({ name }) => name === target) ?? items[0]).head;
}

function submit({ call, mark, random }: Play, agent: string, more: object, paths = [`work/${mark}.txt`]) {
  const touched = [...new Set([...paths, ...(random.chance(0.2) ? ["contested.txt"] : [])])];
  const input = { message: mark, files: touched.map((path) => ({ path, content: `${mark}\n` })), ...more };
  return call(agent, "changeset_submit", input, {
    type: "CHANGESET",
    from: agent,
    changeset: { message: mark, moved: undefined },
  });
}

function withLive(play: Play, act: (changeset) => Promise<unknown>) {
  return play.withAsk(
    ({ kind }) => kind === "submit_changeset",
    async ({ payload }) =>
      act(await play.call(OWNER, "changeset_get", { changeset: payload.changeset, analyse: false })),
  );
}

const isPlain = (path: string) => !path.startsWith("keys/");

function revise(play: Play, { id, author, base, write_set }) {
  return submit(play, author, { revises: id, base }, write_set.filter(isPlain).concat(`work/${play.mark}.txt`));
}

export const STACKING: Verbs = {
  "stack a change": [5, (p) => withLive(p, ({ head }) => submit(p, p.worker, { base: head }))],
  "revise one's own": [2, (p) => withLive(p, (changeset) => revise(p, changeset))],
  "revise below an approved change": [
    2,
    (p) =>
      withLive(p, async (parent) => {
        const child = await submit(p, p.worker, { base: parent.head });
        if (child) await p.call(OWNER, "ask_answer", { ask: child.review_ask, action: "grant" });
        await revise({ ...p, mark: `${p.mark}r` }, parent);
      }),
  ],
  "submit to the release": [3, async (p) => submit(p, p.worker, { target: RELEASE, base: await headOf(p, RELEASE) })],
  backport: [
    2,
    async ({ call, random, reviewer }) => {
      const { items } = await call(OWNER, "changeset_list", { state: "merged", target: "main", limit: 200 });
      const { id } = random.pick<{ id: string }>(items) ?? {};
      const made = (result) => ({ type: "CHANGESET", changeset: { id: result.id, target: RELEASE } });
      if (id) await call(reviewer, "backport", { id, to: RELEASE }, made);
    },
  ],
  "change the targets": [
    1,
    ({ call, random }) => {
      const stricter = {
        branch: RELEASE,
        policy: { require_changeset_review: true, review: { reviewers_required: 2 } },
      };
      const checked = { branch: RELEASE, policy: { checks: [{ name: "release", run: "true" }] } };
      return call(OWNER, "policy_set", { policy: { targets: random.pick([[], [RELEASE], [stricter], [checked]]) } });
    },
  ],
};
