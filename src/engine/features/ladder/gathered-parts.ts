import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { earlierRevisions } from "../../core/changesets/revisions.ts";
import { textAt } from "../../core/repo/file-text.ts";
import { lineFollower } from "../../core/repo/follow-line.ts";
import type { Git } from "../../ports/git.ts";
import type { BlamedLine } from "../../ports/git-log.ts";
import type { RepoState } from "../../store/repo-state.ts";

const LARGEST_FOLLOWED_BYTES = 2 * 1024 * 1024;

/** What a Lane's landing was made from. */
export interface Gathering {
  parts: Changeset[];
  /** The Lane's branch, as it was proposed. Each part has a commit of its own there. */
  head: string;
}

export async function gatheringOf(state: RepoState, landed: Changeset): Promise<Gathering> {
  let proposed = landed;
  for await (const earlier of earlierRevisions(state, landed)) proposed = earlier;
  const parts: Changeset[] = [];
  for (const id of landed.parts ?? []) parts.push(await state.changesets.need(id));
  return { parts, head: proposed.head };
}

export function partsChanging({ parts }: Gathering, path: string): Changeset[] {
  return parts.filter(({ write_set }) =>
    write_set.some((each) => !path || each === path || each.startsWith(`${path}/`)),
  );
}

/**
 * A Lane lands as one commit, so this finds the same line on the Lane's branch, and asks git again there. It gives no part
 * for a line that a revision of the Lane's Changeset wrote.
 */
export async function partsWriting(
  git: Git,
  gathering: Gathering,
  { commit, path, line }: BlamedLine,
): Promise<Changeset[]> {
  const { parts, head } = gathering;
  // A repo that was restored from its branches alone lacks the Lane's commits.
  const onBranch = (await git.has(head)) && (await textAt(git, head, path, LARGEST_FOLLOWED_BYTES));
  const landed = await textAt(git, commit, path, LARGEST_FOLLOWED_BYTES);
  if (!onBranch || !landed) return partsChanging(gathering, path);
  const there = lineFollower(landed, onBranch)(line);
  const blamed = there.isChanged ? null : await git.log.blameLine(head, path, there.line);
  return parts.filter(({ gathered_as }) => blamed && gathered_as === blamed.commit);
}
