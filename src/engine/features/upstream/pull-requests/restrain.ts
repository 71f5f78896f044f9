import { isPending } from "../../../../protocol/nouns/pull-request.ts";
import { mayLand } from "../../../../protocol/rules/gate.ts";
import { CLOSED, restraintOn, updatePull } from "../../../../protocol/rules/pull-requests.ts";
import { policyOn } from "../../../../protocol/rules/targets.ts";
import { asQuoted } from "../../../../protocol/words/pull-request-body.ts";
import type { HostPull } from "../../../ports/code-host.ts";
import { isStillApproved } from "./facts.ts";
import type { TrackedPull } from "./tracked.ts";

export async function stopAutoMerge(pull: TrackedPull, remote: HostPull): Promise<void> {
  await pull.session.api.stopAutoMerge(remote);
  if (pull.progress.autoMerge) await pull.record({ autoMerge: undefined });
}

async function close(pull: TrackedPull, remote: HostPull | undefined, why: string): Promise<void> {
  if (remote?.isOpen) {
    await pull.session.api.stopAutoMerge(remote);
    await pull.session.api.editPull(remote, { state: "closed" });
  }
  if (remote) await pull.say(remote.number, `zz has closed this.\n\n${asQuoted(why)}`);
  const link = remote && { number: remote.number, url: remote.url };
  await pull.forget((facts) => updatePull(pull.session.mirror.by, facts, { ...link, ...CLOSED }));
}

async function makeDraft(pull: TrackedPull, remote: HostPull, why: string | undefined): Promise<void> {
  if (!remote.isDraft || pull.progress.autoMerge) await stopAutoMerge(pull, remote);
  if (!remote.isDraft) {
    await pull.record({ isDrafted: true });
    await pull.session.api.setDraft(remote, true);
    await pull.look();
  }
  if (why) await pull.say(remote.number, `zz keeps this a draft for now.\n\n${asQuoted(why)}`);
}

/**
 * Closes a pull request, or makes it a draft, if zz's controls call for that. It needs no git, so nothing that is wrong with
 * the branches can delay it.
 */
export async function restrain(pull: TrackedPull): Promise<void> {
  const { session } = pull;
  if (!isPending(pull.facts.pull)) return;
  const { changeset } = pull.facts;
  const mayStillLand = await session.read(
    async (state) => "via" in mayLand(policyOn(state, changeset.target), pull.facts),
  );
  if (changeset.state === "approved" && !mayStillLand)
    await pull.record(undefined, (_facts, tx) => isStillApproved(tx, pull.id).then(() => []));

  const restraint = restraintOn(pull.facts);
  if (!restraint) return;
  const remote = pull.remote ?? (await pull.look());
  // It is too late for one that has been merged. That is recorded once its commit is here.
  if (remote?.merged) return;
  if (restraint.action === "close") return close(pull, remote, restraint.why);
  if (remote?.isOpen) await makeDraft(pull, remote, restraint.why);
  await pull.update({ waits_for: restraint.waits_for });
}

/** Makes a pull request ready again, if it was zz that made it a draft. */
export async function liftRestraint(pull: TrackedPull, remote: HostPull): Promise<void> {
  const { isDrafted, note } = pull.progress;
  if (restraintOn(pull.facts) || !(isDrafted || note)) return;
  if (isDrafted && remote.isDraft) {
    await pull.session.api.setDraft(remote, false);
    await pull.look();
  }
  await pull.record({ isDrafted: undefined, note: undefined });
}
