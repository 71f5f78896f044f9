import { hasEnded } from "../../../../protocol/nouns/changeset.ts";
import type { Draft } from "../../../../protocol/nouns/entry.ts";
import { isPending } from "../../../../protocol/nouns/pull-request.ts";
import type { PullFacts } from "../../../../protocol/rules/pull-requests.ts";
import { updatePull } from "../../../../protocol/rules/pull-requests.ts";
import { timeOf } from "../../../../protocol/text.ts";
import { MIRROR_REFS } from "../../../core/repo/mirror-refs.ts";
import type { HostPull } from "../../../ports/code-host.ts";
import type { PullProgress } from "../../../schema/upstream-rows.ts";
import type { Transaction } from "../../../store/transaction.ts";
import { deleteRefs } from "../branches/state.ts";
import { commentOnce } from "../host/notes.ts";
import type { HostSession } from "../host/session.ts";
import { allPulls, pullFacts } from "./facts.ts";

const CLOSED_WATCHED = 20;
const CLOSED_WATCHED_MS = 30 * 86_400_000;

/** One pull request during a sync: what zz's history, zz's notes and the host say of it. */
export class TrackedPull {
  readonly session: HostSession;
  readonly id: string;
  facts: PullFacts;
  /** Undefined until `look` has found it on the host. */
  remote: HostPull | undefined;

  constructor(session: HostSession, facts: PullFacts) {
    this.session = session;
    this.id = facts.pull.id;
    this.facts = facts;
  }

  /** The pull requests that are open, or that zz has begun to open or has yet to tidy up after, oldest first. */
  static underWay(session: HostSession): Promise<TrackedPull[]> {
    return session.read(async (state) => {
      const ids = new Set([
        ...(await allPulls(state, "open")).map(({ id }) => id),
        ...Object.keys(session.mirror.host.pulls),
      ]);
      const pulls: TrackedPull[] = [];
      for (const id of ids) pulls.push(new TrackedPull(session, await pullFacts(state, id)));
      return pulls.sort((one, other) => one.facts.pull.seq - other.facts.pull.seq);
    });
  }

  /** The newest that were closed, and whose changes nothing else has carried on. Someone may reopen and merge one. */
  static closedLately(session: HostSession): Promise<TrackedPull[]> {
    const oldest = timeOf(session.engine.clock() - CLOSED_WATCHED_MS);
    return session.read(async (state) => {
      const closed = await state
        .rows("pullRequests")
        .find("page", "newest", Number.MAX_SAFE_INTEGER, { state: "closed" }, CLOSED_WATCHED);
      const pulls: TrackedPull[] = [];
      for (const { id } of closed.filter(({ number, published, at }) => number !== null && published && at > oldest)) {
        const facts = await pullFacts(state, id);
        const { changeset, reviser } = facts;
        const isLeftAlone = !reviser || (reviser.task.changeset === changeset.id && !reviser.task.delivered);
        if (hasEnded(changeset) && changeset.state !== "rolled" && isLeftAlone)
          pulls.push(new TrackedPull(session, facts));
      }
      return pulls;
    });
  }

  get progress(): PullProgress {
    return this.session.mirror.host.pulls[this.id] ?? {};
  }

  /** The folder of the refs that keep its commits. */
  get refs(): string {
    return `${MIRROR_REFS}pulls/${this.id}/`;
  }

  async reread(): Promise<void> {
    this.facts = await this.session.read((state) => pullFacts(state, this.id));
  }

  /** Asks the host about it. After a kill zz may have opened it and not know its number, so it then goes by the branch. */
  async look(): Promise<HostPull | undefined> {
    const { number, url, branch, target } = this.facts.pull;
    const { api } = this.session;
    const found = number === null ? await api.findPull(branch, this.progress.base ?? target) : await api.pull(number);
    // A restored repo may have been given another remote, where that number is someone else's pull request.
    this.remote = found?.branch === branch || found?.url === url ? found : undefined;
    if (this.remote?.isOpen && this.remote.branch !== branch) await this.update({ branch: this.remote.branch });
    return this.remote;
  }

  /**
   * In one transaction, appends the entries that `decide` gives for the facts of that moment, and notes the progress. With
   * null, zz is done with this pull request.
   */
  async record(
    progress: PullProgress | null | undefined,
    decide?: (facts: PullFacts, tx: Transaction) => Draft[] | Promise<Draft[]>,
  ): Promise<void> {
    let after = this.facts;
    await this.session.write(async (tx, { pulls }) => {
      if (decide) await tx.append(await decide(await pullFacts(tx, this.id), tx));
      after = await pullFacts(tx, this.id);
      const { [this.id]: before, ...others } = pulls;
      return progress === undefined
        ? undefined
        : { pulls: progress ? { ...others, [this.id]: { ...before, ...progress } } : others };
    });
    this.facts = after;
  }

  /** Records those of the changes that are news. */
  async update(changes: Draft<"PULL_REQUEST">["changes"], progress?: PullProgress): Promise<void> {
    const decide = (facts: PullFacts): Draft[] =>
      isPending(facts.pull) ? updatePull(this.session.mirror.by, facts, changes) : [];
    if (progress || decide(this.facts).length > 0) await this.record(progress, decide);
  }

  /** Records that the host has it. */
  noteOpen({ number, url }: HostPull): Promise<void> {
    return this.update({ state: "open", number, url });
  }

  say(number: number, text: string): Promise<void> {
    return commentOnce(this.session, number, { text }, this.progress.note, (note) => this.record({ note }));
  }

  async forget(decide?: Parameters<TrackedPull["record"]>[1]): Promise<void> {
    await this.record(null, decide);
    await deleteRefs(this.session.engine.git(this.session.repo), this.refs);
  }
}
