import type { Rung, RungKind } from "../../../protocol/nouns/rung.ts";
import { conflict, missing, quote } from "../../../protocol/refusal.ts";
import { answer } from "../../../protocol/rules/context.ts";
import { post } from "../../../protocol/rules/posting.ts";
import { mayWriteLadder } from "../../../protocol/rules/rungs.ts";
import { headOf } from "../../core/repo/git.ts";
import { findLane } from "../../core/repo/lookup.ts";
import { askView } from "../../core/tasks/view.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { catchUpLadder, queueRungs } from "./follow.ts";
import { findRung } from "./places.ts";

export const READ_WAIT_MS = 30_000;

async function readRung(call: RepoCall, given: string, kind: RungKind | undefined): Promise<Rung> {
  const { engine, repo, git } = call;
  // Read the head first. After catching up, the Ladder covers this commit or a later one, and keeps older notes.
  const head = await headOf(engine, repo);
  const isCurrent = await catchUpLadder(engine, repo, READ_WAIT_MS);
  const changeset = /^cs-\w+$/.test(given) ? await call.read((state) => state.changesets.get(given)) : undefined;
  const path = changeset?.commit ?? given;
  const latest = await headOf(engine, repo);
  for (const commit of new Set([latest, head])) {
    const rung = commit && (await findRung(git, commit, path, kind));
    if (rung) return rung;
  }
  if (!isCurrent)
    throw conflict(
      "ladder_building",
      `The Ladder of ${repo.slug} is still being built.`,
      "Follow it with: zz ladder build",
    );
  throw missing(
    "rung_not_found",
    `The Ladder of ${repo.slug} has no rung ${quote(given)}.`,
    "Paths start at the repo's root; `zz ladder search` finds them. Older commits get rungs from: zz ladder build",
  );
}

export const ladderHandlers = {
  ladder_read: (call, { path, kind }) => readRung(call, path, kind),

  async ladder_edit(call, { summary, model, lane: laneId, ...input }) {
    const { path, kind, fingerprint } = await readRung(call, input.path, input.kind);
    const payload = { rungs: [{ path, kind, summary, written_for: fingerprint }], ...(model && { model }) };
    const { ask } = await call.commit(async (tx, context) => {
      const lane = await findLane(tx, laneId);
      const request = post(context, lane, { kind: "rung_update_request", payload, depends_on: [], priority: 0 });
      await tx.append([request]);
      if (mayWriteLadder(context, lane)) {
        await tx.append([answer(request, context.agent, "complete", {})]);
        queueRungs(tx, request.id);
      }
      return { ask: await askView(tx, request.id), rung: null };
    });
    return { ask, rung: ask.answer && (await readRung(call, path, kind)) };
  },
} satisfies SomeHandlers;
