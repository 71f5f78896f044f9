import { dequal } from "dequal";
import {
  type Changeset,
  type KnownFailure,
  type Proposal,
  passedForAuthor,
} from "../../../protocol/nouns/changeset.ts";
import { SETUP } from "../../../protocol/nouns/checks.ts";
import { inheritable, knownFailures } from "../../../protocol/rules/known-failures.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { partsOf } from "../indexes/records.ts";

/**
 * How many recently failed Changesets are searched for a match with a new one, and how many have their diffs compared.
 */
const FAILED_SEARCHED = 100;
const DIFFS_COMPARED = 10;

type Change = Pick<Proposal, "base" | "head">;
type Subject = Change & Pick<Changeset, "target" | "write_set" | "own_checks" | "revises" | "parts">;

/** Returns the diff without line numbers and blob ids, which change when other work lands in the same files. */
async function patchOf(git: Git, { base, head }: Change): Promise<string> {
  const diff = await git.diff(base, head);
  return diff.replace(/(?<=\n)index [^\n]*\n(?=--- )/g, "").replace(/(?<=\n)@@ [^\n]*/g, "@@");
}

/** Changesets with a known failure that touch the same paths, newest first. */
async function failedWithSamePaths(state: RepoState, { target, write_set, revises }: Subject): Promise<Changeset[]> {
  const failed = await state.changesets.find("newestFailed", FAILED_SEARCHED);
  const earlier = revises && !failed.some(({ id }) => id === revises) ? [await state.changesets.need(revises)] : [];
  return [...earlier, ...failed]
    .filter((other) => other.state !== "merged" && other.target === target && dequal(other.write_set, write_set))
    .filter((other) => knownFailures(other).length > 0)
    .slice(0, DIFFS_COMPARED);
}

async function failuresOfIdentical(git: Git, subject: Subject, similar: Changeset[]): Promise<KnownFailure[]> {
  if (similar.length === 0) return [];
  const patch = await patchOf(git, subject);
  const found: KnownFailure[] = [];
  for (const other of similar) {
    // A repo that was restored from its branches alone lacks the commits of old proposals.
    if (!(await git.has(other.head)) || (await patchOf(git, other)) !== patch) continue;
    const failures = knownFailures(other).filter(({ relation }) => relation !== "part");
    found.push(...failures.map((failure) => ({ ...failure, relation: "identical" as const })));
  }
  return found;
}

/** Whether a later part, built on top of this one, passed the check. */
async function wasFixedLater(git: Git, part: Changeset, later: Changeset[], check: string): Promise<boolean> {
  for (const other of later) {
    if (!part.gathered_as || !other.base || !passedForAuthor(other, check) || !(await git.has(other.base))) continue;
    if (await git.isAncestor(part.gathered_as, other.base)) return true;
  }
  return false;
}

async function failuresOfParts(git: Git, parts: Changeset[]): Promise<KnownFailure[]> {
  const found: KnownFailure[] = [];
  for (const [index, part] of parts.entries()) {
    for (const failure of knownFailures(part)) {
      const isFixed =
        failure.found_by === "author" && (await wasFixedLater(git, part, parts.slice(index + 1), failure.check));
      if (!isFixed) found.push({ ...failure, changeset: part.id, relation: "part" });
    }
  }
  return found;
}

/** Returns the check failures that a new Changeset inherits from identical earlier Changesets and from its parts. */
export async function inheritedFailures(
  engine: Engine,
  repo: RepoRow,
  subject: Subject,
): Promise<Pick<Proposal, "inherited_failures">> {
  if (policyOn(targetsOf(repo), subject.target).checks.length === 0 && !subject.parts) return {};
  const { similar, parts, checks } = await engine.store.read(repo, async (state) => {
    const checks = policyOn(state, subject.target).checks.map(({ name }) => name);
    const similar = checks.length > 0 ? await failedWithSamePaths(state, subject) : [];
    return { checks, similar, parts: await partsOf(state, subject) };
  });
  const git = engine.git(repo);
  const identical = await failuresOfIdentical(git, subject, similar);
  const stillRun = identical.filter(({ check }) => check === SETUP || checks.includes(check));
  const inherited_failures = inheritable(subject, [...stillRun, ...(await failuresOfParts(git, parts))]);
  return inherited_failures.length > 0 ? { inherited_failures } : {};
}
