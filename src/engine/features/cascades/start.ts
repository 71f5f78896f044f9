import { checkLimit } from "../../../protocol/limits.ts";
import type { Cascade, NewCascade } from "../../../protocol/nouns/cascade.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { conflict, malformed } from "../../../protocol/refusal.ts";
import { startCascade } from "../../../protocol/rules/cascades.ts";
import { counted } from "../../../protocol/text.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import { findLane } from "../../core/repo/lookup.ts";
import { isPublic } from "../../core/repo/view.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { RepoState } from "../../store/repo-state.ts";
import { advanceCascades } from "./advance.ts";
import { type Dependent, findDependents } from "./dependents.ts";
import { readPatch, tryPatch } from "./patch.ts";
import { asOtherRepo, mayPost } from "./repos.ts";
import { cascadeView } from "./view.ts";

type Input = Parsed<"cascade_start">;

/** Chooses the dependents to reach. No refusal here depends on hidden repos, so none can reveal them. */
function confirmed({ repo }: RepoCall, found: Dependent[], { confirm, dry_run }: Input): Dependent[] {
  const visible = found.filter(({ hidden }) => !hidden);
  if (!confirm) {
    if (isPublic(repo)) return found;
    if (dry_run || visible.length === 0) return visible;
    throw conflict(
      "confirmation_required",
      `${repo.slug} is private, and whoever reads its ${counted(visible.length, "dependent")} would see the description and patch.`,
      "List them with --dry-run, then name those to reach with --confirm REPO.",
    );
  }
  const slugs = new Set(confirm.map((slug) => slug.toLowerCase()));
  const chosen = visible.filter((dependent) => slugs.delete(dependent.repo.slug.toLowerCase()));
  const [stray] = slugs;
  if (stray)
    throw malformed("not_a_dependent", `${stray} is not a dependent that you can see.`, "List them with --dry-run.");
  const ids = new Set(chosen.map((dependent) => dependent.repo.id));
  return chosen.map((dependent) => ({ ...dependent, through: dependent.through.filter((id) => ids.has(id)) }));
}

async function preview(
  { engine }: RepoCall,
  from: string,
  cascade: NewCascade,
  dependents: Dependent[],
): Promise<Cascade> {
  const { description, tags, urgent, patch } = cascade;
  const slugs = new Map(dependents.map(({ repo }) => [repo.id, repo.slug]));
  const targets: Cascade["targets"] = [];
  for (const { repo, through } of dependents) {
    targets.push({
      repo: repo.slug,
      through: through.map((id) => slugs.get(id) as string),
      state: "queued",
      spent_usd: 0,
      needs_acceptance: !(await engine.store.storage.read((db) => mayPost(new RepoState(db, repo), from))),
      ...(patch && { patch_applies: (await tryPatch(engine, repo, patch)) !== undefined }),
    });
  }
  const unstarted = { id: null, status: null, paused: null, spent_usd: 0 };
  return { ...unstarted, description, from, package: cascade.package, tags, urgent, targets };
}

export async function start(call: RepoCall, input: Input): Promise<Cascade> {
  const { engine, repo } = call;
  const { description, patch = null, tags } = input;
  const starter = signedIn(call).username;
  if (patch) readPatch(patch);
  const dependents = confirmed(call, await findDependents(engine, repo, starter, input.package), input);
  const visible = dependents.filter(({ hidden }) => !hidden);
  const cascade: NewCascade = {
    source: repo.id,
    description,
    package: input.package ?? null,
    patch,
    tags,
    urgent: tags.includes(repo.settings.policy.cascade.priority_override),
    targets: visible.map(({ repo, through }) => ({ ...asOtherRepo(repo), through, state: "queued", spent_usd: 0 })),
  };
  if (input.dry_run) return preview(call, starter, cascade, visible);

  const started = await call.commit(async (tx, context) => {
    const origin = input.origin ? await findLane(tx, input.origin) : undefined;
    if (origin) checkLimit(engine.limits, "nesting", (await lineageOf(tx, origin.id)).length, "The Lane's depth");
    const id = context.newId("cascade");
    await tx.append(startCascade(context, id, origin, cascade));
    for (const { repo: target } of dependents.filter(({ hidden }) => hidden))
      tx.rows("cascadeOffers").put({ key: `${id} ${target.id}`, cascade: id, target: target.id });
    return cascadeView(call, tx, await tx.rows("cascades").need(id));
  });
  // The cascade is stored, and a job will retry it. An error here may concern a hidden repo, so the starter doesn't see
  // it.
  await advanceCascades(engine, repo).catch(engine.onError);
  return call.read(async (state) => cascadeView(call, state, await state.rows("cascades").need(started.id as string)));
}
