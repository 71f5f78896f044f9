import { accountOf, BranchName, META_BRANCH, RepoName, ROOT_LANE, splitSlug, Time } from "../../../protocol/names.ts";
import type { Entry, LaterCommit } from "../../../protocol/nouns/entry.ts";
import { lfsGapOf } from "../../../protocol/nouns/lfs.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import type { RestoreTerms } from "../../../protocol/operations/restore.ts";
import { parse } from "../../../protocol/parse.ts";
import { malformed } from "../../../protocol/refusal.ts";
import { takeClaimAway } from "../../../protocol/rules/claims.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { parseRemote } from "../../../protocol/rules/mirror-address.ts";
import { timeOf } from "../../../protocol/text.ts";
import { enterRepo, signedIn } from "../../core/repo/admit.ts";
import { repoView } from "../../core/repo/view.ts";
import type { Git, RemoteLink } from "../../ports/git.ts";
import type { Call } from "../../runtime/call.ts";
import { BLANK_SETTINGS } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";
import { adoptEntries, landedSince, reconcile } from "../checkpoints/adopt.ts";
import { checkpoint } from "../checkpoints/checkpoint.ts";
import { completeHistory, readLanes } from "../checkpoints/history-files.ts";
import { badFile, META_REF, MetaFiles, PATHS } from "../checkpoints/layout.ts";
import type { FiledSettings } from "../checkpoints/settings-files.ts";
import { readSettings } from "../checkpoints/settings-files.ts";
import { createHosted, nameTaken } from "../repos/create.ts";
import { entriesToReach } from "../settings/apply-settings.ts";
import { foreignHistory } from "./foreign-history.ts";
import { checkAccepted, reconcileRoles, termsOf } from "./terms.ts";

type Source = Parsed<"repo_restore_preview">;

/** What a fetched repo's zz-meta and targets say about it. */
interface Contents {
  slug: string;
  owner: string;
  /** The repo's slug at the source. */
  was: string | undefined;
  created_at: string;
  default_branch: string;
  settings: FiledSettings;
  entries: Entry[];
  landed: LaterCommit[];
}

interface Fetched extends Contents {
  staging: string;
  git: Git;
  link: RemoteLink;
}

async function releaseEveryClaim(tx: Transaction, from: string): Promise<string[]> {
  const claimed = await tx.asks.find("claimed");
  for (const ask of claimed)
    await tx.append(takeClaimAway(tx.context, { ask, lane: await tx.lanes.need(ask.lane) }, from, "restored"));
  return claimed.map(({ id }) => id);
}

/** Reads and validates the settings and history on a fetched repo's zz-meta. */
async function readFetched(call: Call, git: Git, remoteHead: string | undefined, input: Source): Promise<Contents> {
  const tip = await git.readRef(META_REF);
  if (!tip)
    throw malformed(
      "not_a_zz_repo",
      `That repo has no ${META_BRANCH} branch.`,
      "Restore from `git clone --mirror` of a zz repo. For any other, use: zz repo import",
    );
  const files = new MetaFiles(git, tip);
  const [settings, lanes, mark] = [await readSettings(files), await readLanes(files), await files.mark()];
  const history = completeHistory(lanes);
  if (mark && history?.at(-1)?.id !== mark.entry)
    throw badFile(PATHS.lanes, `its entries are not the ${mark.seq} that ${PATHS.mark} names.`);

  const caller = signedIn(call).username;
  const hasAccount = await call.engine.store.storage.read((db) => db.accounts.isActive(accountOf(settings.meta.owner)));
  const owner = hasAccount ? settings.meta.owner : caller;
  const was = typeof lanes[0]?.repo === "string" ? lanes[0].repo : undefined;
  const name = parse(RepoName, input.name ?? (was && splitSlug(was).name), "The repo's name", "Give one with --name.");
  const slug = `${owner}/${name}`;
  const created_at = Time.catch(timeOf(call.engine.clock())).parse(settings.meta.created_at);
  const default_branch = parse(
    BranchName,
    mark?.default_branch ?? remoteHead ?? "main",
    "The default branch",
    "Point the mirror's HEAD at it.",
  );
  return {
    slug,
    owner,
    was,
    created_at,
    default_branch,
    settings,
    entries: history ?? (await foreignHistory(files, lanes, { owner, slug, at: created_at, newId: call.engine.newId })),
    landed: await landedSince(git, mark, { policy: settings.policy, defaultBranch: default_branch }),
  };
}

/** Fetches a mirror into a temporary folder, which is removed afterwards unless `work` has moved it. */
async function withFetched<T>(call: Call, input: Source, work: (fetched: Fetched) => Promise<T>): Promise<T> {
  const { engine } = call;
  const remote = parseRemote(input.source);
  // The repo's name is not known until it has been fetched.
  const staging = await engine.repositories.reserve(`${signedIn(call).username}/.restoring`);
  const git = engine.repositories.open(staging);
  try {
    await engine.repositories.create(staging, "main");
    const link = git.remote({ remote, signal: engine.closing });
    const read = await readFetched(call, git, await link.fetchAll(), input).finally(() => git.close());
    return await work({ ...read, staging, git, link });
  } finally {
    await engine.repositories.remove(staging);
  }
}

/** Appends the fetched history to a new repo, followed by the entries of the restore itself. */
async function adopt(
  tx: Transaction,
  caller: string,
  { entries, settings, owner, was, landed }: Fetched,
): Promise<Pick<Output<"repo_restore">, "released" | "reconciled">> {
  await adoptEntries(tx, entries);
  // Only Role changes made by the restore should be followed up, and not those in the adopted history.
  tx.grantsBefore.clear();
  // The files decide the settings, except that the repo's owner on this server must have the owner's Role.
  const owning =
    settings.grants.some(({ principal, role }) => principal === owner && role === "owner") ||
    owner === settings.meta.owner;
  const grants = owning
    ? settings.grants
    : [...settings.grants.filter(({ principal }) => principal !== owner), { principal: owner, role: "owner" as const }];
  await tx.append((await entriesToReach(tx, { ...settings, grants }, caller)).map(automatic));
  await tx.append([automatic({ type: "RESTORED", lane: ROOT_LANE, from: caller, was })]);
  const released = await releaseEveryClaim(tx, caller);
  const reconciled = (await reconcile(tx, caller, landed)).map(({ commit }) => commit);
  await reconcileRoles(tx, caller, owner);
  return { released, reconciled };
}

/** Those who have a grant, and no account on this server. */
async function withoutAccount(tx: Transaction): Promise<string[]> {
  const principals = (await tx.rows("grants").find("atLeast", "viewer")).map(({ principal }) => principal);
  const lacking = new Set<string>();
  for (const account of new Set(principals.map(accountOf)))
    if (!(await tx.db.accounts.find(account))) lacking.add(account);
  return principals.filter((principal) => lacking.has(accountOf(principal))).sort();
}

/** Thrown to roll back a preview's transaction and return its terms. */
class Previewed extends Error {
  readonly terms: RestoreTerms;

  constructor(terms: RestoreTerms) {
    super();
    this.terms = terms;
  }
}

/** Does the restore in a transaction and rolls it back, so that the terms shown are exactly those that would apply. */
export function preview(call: Call, input: Source): Promise<RestoreTerms> {
  return withFetched(call, input, async (fetched) => {
    const { slug, default_branch, created_at } = fetched;
    const id = call.engine.newId("repo");
    const repo = {
      id,
      slug,
      folder: id,
      default_branch,
      created_at,
      seq: 0,
      published_seq: 0,
      settings: BLANK_SETTINGS,
    };
    try {
      await call.engine.store.create(repo, async (tx) => {
        await adopt(tx, signedIn(call).username, fetched);
        throw new Previewed(await termsOf(tx));
      });
    } catch (error) {
      if (error instanceof Previewed) return error.terms;
      throw error;
    }
    throw nameTaken(slug);
  });
}

/** Makes a repo, with its history, from a mirror of one. Names are matched to accounts by their email address alone. */
export function restore(call: Call, input: Parsed<"repo_restore">): Promise<Output<"repo_restore">> {
  const { engine } = call;
  const caller = signedIn(call).username;
  return withFetched(call, input, async (fetched) => {
    const { slug, owner, created_at, default_branch, entries, staging, git, link } = fetched;
    await engine.repositories.setDefaultBranch(staging, default_branch);
    // Missing LFS objects don't fail the restore, since they can be sent later.
    const { lacking, why } = await link.fetchLargeFiles(
      await git.largeFiles.allFiles({ withChangesets: true }),
      engine.limits,
    );
    const lfs_missing = lfsGapOf(lacking, why);

    const named = { slug, default_branch, created_at, from: staging };
    const { repo, result } = await createHosted(engine, named, async (tx) => {
      const outcome = await adopt(tx, caller, fetched);
      checkAccepted(await termsOf(tx), caller, input.accept);
      return {
        ...repoView(call, tx.repo, await tx.roleOf(caller)),
        entries: entries.length,
        ...outcome,
        ...(lfs_missing && { lfs_missing }),
        unmatched: await withoutAccount(tx),
      };
    });
    call.effect?.note(result);
    await checkpoint(engine, repo).catch(engine.onError);

    const asOwner = await enterRepo(
      { engine, actor: { username: owner, admin: false } },
      { slug, access: "read", doing: "repo_restore", writes: false },
    );
    await (await import("../ladder/search/reindex.ts")).reindex(asOwner);
    return result;
  });
}
