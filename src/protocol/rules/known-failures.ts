import { type Changeset, type KnownFailure, type Proposal, passedForAuthor } from "../nouns/changeset.ts";

type Checked = Pick<Changeset, "id" | "own_checks" | "inherited_failures" | "queue_failure">;

/** The most failures that a Changeset inherits. It is limited because each holds a check's output. */
const MOST_INHERITED = 5;

/** Every failure that a reviewer of this Changeset should know of, the most direct first. */
export function knownFailures({ id, own_checks, inherited_failures = [], queue_failure }: Checked): KnownFailure[] {
  const own = { changeset: id, relation: "itself" } as const;
  return [
    ...(queue_failure ? [{ ...queue_failure, ...own, found_by: "queue" as const }] : []),
    ...(own_checks?.failure ? [{ ...own_checks.failure, ...own, found_by: "author" as const }] : []),
    ...inherited_failures,
  ];
}

/**
 * Returns the failures of related Changesets that a new one inherits. A failure that an author found is dropped if the
 * new author ran that check again. One that the queue found is always kept, since a check may pass for a worker and
 * still fail in the queue.
 */
export function inheritable(proposal: Pick<Proposal, "own_checks">, found: readonly KnownFailure[]): KnownFailure[] {
  const isRerun = (check: string): boolean =>
    passedForAuthor(proposal, check) || proposal.own_checks?.failure?.check === check;
  const standing = found.filter(({ found_by, check }) => found_by === "queue" || !isRerun(check));
  const keyOf = ({ found_by, check }: KnownFailure): string => `${found_by} ${check}`;
  const keys = standing.map(keyOf);
  return standing.filter((failure, index) => keys.indexOf(keyOf(failure)) === index).slice(0, MOST_INHERITED);
}
