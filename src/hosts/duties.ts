import type { Duties, JobName } from "../engine/ports.ts";
import type { Fleet } from "./fleet.ts";

export const SERVER_DUTIES: Duties = { looksFor: () => true, runs: () => true, finishes: () => true };

const FOUND_WHILE_UP = ["checks", "upstream", "webhooks"];

/**
 * A local process leaves other processes' work to them. While it waits it fires timers, does what follows from those, and sends webhooks.
 * One that stays up, such as `zz work`, also does the slow jobs of the repos that it uses, except for syncing a mirror that is only a git remote.
 */
export function localDuties(staysUp: boolean, hasUsed: (repoId: string) => boolean): Duties {
  return {
    looksFor: ({ name }) => name === "timers" || name === "runbooks" || (staysUp && FOUND_WHILE_UP.includes(name)),
    runs: ({ name, urgency }, repoId) =>
      urgency !== "later" || ((name === "webhooks" || (staysUp && name !== "mirror")) && hasUsed(repoId)),
    finishes: ({ name }, repoId) => name !== "checks" || hasUsed(repoId),
  };
}

/**
 * Where servers share out the repos, each does the jobs of its own. Only some may run checks, so those do for any repo.
 */
export function fleetDuties(fleet: Fleet, runsChecks: boolean): Duties {
  const isEverywhere = ({ name }: JobName): boolean => runsChecks && name === "checks";
  return {
    ...SERVER_DUTIES,
    looksFor: (job, repoId) => repoId === undefined || isEverywhere(job) || fleet.owns(repoId),
    has: async (job, repoId) => isEverywhere(job) || fleet.has(repoId),
  };
}
