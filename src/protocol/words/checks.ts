import type { KnownFailure } from "../nouns/changeset.ts";
import type { CheckConditions } from "../nouns/checks.ts";
import { counted, some } from "../text.ts";

const NAMES_SHOWN = 10;

/** What reached the default branch between a change's base and the commit that the queue merged it onto. */
export interface LandedMeanwhile {
  /** The newest few, each as its short id and subject. */
  commits: string[];
  hasMore: boolean;
  paths: string[];
}

type Listed = "variables" | "hosts" | "copied";

const LISTED: Record<Listed, [worker: string, queue: string]> = {
  variables: ["Only the worker's run had these variables", "Only the queue's run had these variables"],
  hosts: ["Only the worker's run could reach", "Only the queue's run could reach"],
  copied: ["Only the worker's folder had these files, from --copy", "Only the queue's folder had these files"],
};

function listing(lead: string, names: readonly string[]): string[] {
  return names.length > 0 ? [`${lead}: ${some(names, NAMES_SHOWN)}.`] : [];
}

function without(names: readonly string[], others: readonly string[]): string[] {
  return names.filter((name) => !others.includes(name));
}

function conditionDifferences(worker: CheckConditions, queue: CheckConditions): string[] {
  const lines: string[] = [];
  if (worker.platform !== queue.platform)
    lines.push(`The worker ran on ${worker.platform}, and the queue on ${queue.platform}.`);
  if (worker.confined !== queue.confined) {
    const [inside, outside] = worker.confined ? ["worker", "queue"] : ["queue", "worker"];
    lines.push(`The ${inside}'s run was in the sandbox, and the ${outside}'s was not.`);
  }
  const withheld = without(queue.withheld, worker.withheld);
  lines.push(...listing("The queue's runner did not release these variables, which a check asks for", withheld));
  for (const key of Object.keys(LISTED) as Listed[]) {
    const onlyWorker = without(worker[key], key === "variables" ? [...queue[key], ...withheld] : queue[key]);
    lines.push(...listing(LISTED[key][0], onlyWorker), ...listing(LISTED[key][1], without(queue[key], worker[key])));
  }
  if (worker.confined && queue.confined && worker.paths !== queue.paths)
    lines.push(`The worker's sandbox let in ${counted(worker.paths, "extra path")}, and the queue's ${queue.paths}.`);
  return lines;
}

function landedText({ commits, hasMore, paths }: LandedMeanwhile): string {
  const count = hasMore ? `More than ${commits.length} commits` : counted(commits.length, "commit");
  const changed = paths.length > 0 ? `, changing ${some(paths, NAMES_SHOWN)}` : "";
  return `${count} landed after this change's base${changed}${hasMore ? ". The newest" : ""}: ${commits.join("; ")}`;
}

/** Why a check may have passed for its author and failed in the queue: one sentence for each thing that differed. */
export function differencesBetween(
  worker: CheckConditions | undefined,
  queue: CheckConditions | undefined,
  landed: LandedMeanwhile | undefined,
): string[] {
  const found = [
    ...(landed ? [landedText(landed)] : []),
    ...listing("The worker's folder had these ignored files, which are not in the change", worker?.ignored ?? []),
    ...(worker && queue ? conditionDifferences(worker, queue) : []),
  ];
  if (!worker || !queue)
    return [...found, `The ${worker ? "queue's runner" : "worker"} did not say how it ran the checks.`];
  return found.length > 0
    ? found
    : ["Nothing that zz records. The check may depend on timing, a variable's value, or something outside the repo."];
}

/** A known failure, and where it was found, as one sentence. */
export function knownFailureLine({ check, reason, found_by, changeset, relation }: KnownFailure): string {
  const where = found_by === "queue" ? "in the merge queue" : "in the worker's folder";
  const subject = {
    itself: "",
    identical: `, for ${changeset}, which is the same change`,
    part: `, for its part ${changeset}`,
  };
  return `The check ${check} ${reason} ${where}${subject[relation]}.`;
}
