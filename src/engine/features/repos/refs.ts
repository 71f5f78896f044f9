import { branchOfRef, branchRef, META_BRANCH } from "../../../protocol/names.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import type { Git } from "../../ports/git.ts";
import type { NamedCommit } from "../../ports/git-log.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, numberCursor, pageFrom } from "../../runtime/paging.ts";
import { withGit } from "./files.ts";

type Ref = Output<"ref_get">;

const TAGS = "refs/tags/";

function refOf({ ref, commit, at }: NamedCommit): Ref {
  const branch = branchOfRef(ref);
  return { name: branch ?? ref.slice(TAGS.length), kind: branch === undefined ? "tag" : "branch", commit, at };
}

/** A full commit id always means that commit, so that a branch with such a name can't change what a link shows. */
async function findRef(call: RepoCall, git: Git, name: string): Promise<Ref> {
  const candidates = [branchRef(name), TAGS + name, ...(/^(?:heads|tags)\//.test(name) ? [`refs/${name}`] : [])];
  const named = /^[0-9a-f]{40}$/.test(name) ? [] : await git.log.namedCommits(candidates);
  const [first] = candidates.flatMap((ref) => named.filter((each) => each.ref === ref));
  if (first) return refOf(first);
  const commit = /^[0-9a-f]{4,40}$/.test(name) ? await git.resolveCommit(name) : null;
  if (commit) return { name: commit, kind: "commit", commit, at: (await git.log.of(commit)).at };
  throw missing(
    "ref_not_found",
    `${call.repo.slug} has no branch, tag or commit ${quote(name)}.`,
    "Check its spelling.",
  );
}

export const refHandlers = {
  ref_list: (call, { kind, query, limit, cursor }) =>
    withGit(call, async (git) => {
      const refs = (await git.log.namedCommits())
        .filter(({ ref }) => ref !== branchRef(META_BRANCH))
        .map(refOf)
        .filter((ref) => ref.kind === (kind ?? ref.kind) && ref.name.toLowerCase().includes(query.toLowerCase()));
      const start = numberCursor(cursor);
      return pageFrom(refs.slice(start), boundsOf(call, limit), (_last, count) => start + count);
    }),

  ref_get: (call, { ref }) => withGit(call, (git) => findRef(call, git, ref)),

  ref_compare: (call, input) =>
    withGit(call, async (git) => {
      const [base, head] = [await findRef(call, git, input.base), await findRef(call, git, input.head)];
      return {
        base,
        head,
        merge_base: await git.log.mergeBase(base.commit, head.commit),
        ahead: await git.log.count(head.commit, [base.commit]),
        behind: await git.log.count(base.commit, [head.commit]),
      };
    }),
} satisfies SomeHandlers;
