import { dequal } from "dequal";
import { changesetRef } from "../../../protocol/names.ts";
import { pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import { checkMayPropose, laneChangesetMessage, proposeLaneChangeset } from "../../../protocol/rules/gathering.ts";
import { inheritedFailures } from "../../core/changesets/inherited-failures.ts";
import { liveLaneChangesetIn } from "../../core/changesets/lane-parts.ts";
import { afterSubmit } from "../../core/changesets/submit.ts";
import { topicsOf } from "../../core/changesets/topics.ts";
import { gathererOf, partsOf } from "../../core/indexes/records.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";
import { refreshBranch } from "./branch.ts";

interface Proposed {
  id: string;
  review_ask: string;
  submit_ask: string;
}

/** Runs `record` in a transaction, if the caller still wants the work proposed. */
type Write = (record: (tx: Transaction) => Promise<Proposed | undefined>) => Promise<Proposed | undefined>;

/** Proposes everything on a Lane's branch as one Changeset. Returns undefined if the Lane changed meanwhile. */
export async function propose(
  engine: Engine,
  repo: RepoRow,
  laneId: string,
  write: Write,
): Promise<Proposed | undefined> {
  const { branch, target = repo.default_branch } = await refreshBranch(engine, repo, laneId);
  if (!branch?.parts.length) return undefined;
  const { base, head } = branch;
  const git = engine.git(repo);
  const id = engine.newId("cs");
  const ref = changesetRef(id);
  const files = await git.changes(base, head);
  const write_set = pathsOf(files);
  const topics = await topicsOf(git, [head, base], write_set);
  const inherited = await inheritedFailures(engine, repo, {
    base,
    head,
    target,
    write_set,
    revises: null,
    parts: branch.parts,
  });
  if (!(await git.moveRefs([{ ref, from: null, to: head }]))) return undefined;

  const isCurrent = (now: LaneRecord): boolean => !now.branch?.stale && dequal(now.branch?.parts, branch.parts);
  const proposed = await write(async (tx) => {
    const lane = await tx.lanes.need(laneId);
    const parts = await partsOf(tx, branch);
    if (!parts[0] || !isCurrent(lane) || (await liveLaneChangesetIn(tx, laneId))) return undefined;
    let priority = Number.NEGATIVE_INFINITY;
    for (const part of parts) priority = Math.max(priority, (await tx.asks.need(part.submit_ask)).priority);
    const content = {
      id,
      base,
      head,
      target,
      files,
      read_set: [],
      write_set,
      topics,
      message: laneChangesetMessage(lane, parts),
    };
    const laneChangeset = { ...content, ...inherited, task: null, revises: null, shard: null, parts: branch.parts };
    await tx.append(proposeLaneChangeset(tx.context, lane, laneChangeset, parts[0], priority));
    await afterSubmit(tx, id);
    const { review_ask, submit_ask } = await tx.changesets.need(id);
    return { id, review_ask, submit_ask };
  });
  if (!proposed) await git.moveRefs([{ ref, from: head, to: null }]);
  return proposed;
}

export const gatheringHandlers = {
  async lane_submit(call, input) {
    for (;;) {
      const id = await call.precheck(async (state, context) => {
        const lane = await gathererOf(state, (await findLane(state, input.lane)).id);
        checkMayPropose(context, lane, await liveLaneChangesetIn(state, lane.id));
        return lane.id;
      });
      const proposed = await propose(call.engine, call.repo, id, (record) => call.commit(record));
      if (proposed) return proposed;
    }
  },
} satisfies SomeHandlers;
