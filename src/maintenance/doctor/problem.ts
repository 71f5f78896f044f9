import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Finding } from "../../protocol/operations/doctor.ts";

const RECHECK_FOR_MS = 5_000;
const LOOK_EVERY_MS = 100;
const DAMAGE_CHARACTERS = 1_000;

export const REBUILD = "Run `zz doctor --rebuild`.";
export const RESTORE = "Stop zz, keep a copy of its home, and go back to a backup with `zz backup restore DIR`.";

export interface Problem extends Omit<Finding, "repo"> {
  /** Present only if the repair can't lose any data. */
  repair?: () => Promise<unknown>;
}

export function damageProblems(report: string | undefined): Problem[] {
  if (!report) return [];
  return [{ code: "git_damaged", message: `git fsck says: ${report.slice(0, DAMAGE_CHARACTERS)}`, hint: RESTORE }];
}

/** The parts of a check-up that depend on where a host keeps its data. */
export interface HostChecks {
  exists(engine: Engine, folder: string): Promise<boolean>;
  /** Compares the indexes with a replay of the history. */
  indexes(state: RepoState): Promise<Problem[]>;
  /** Looks for stored files that are lost. If there are any, git is not asked anything. */
  files(engine: Engine, repo: RepoRow, full: boolean): Promise<Problem[]>;
  /** Reads every object, for a full check. */
  objects(engine: Engine, repo: RepoRow): Promise<Problem[]>;
  wasPurgeCutOff?(engine: Engine, repo: RepoRow): Promise<boolean>;
  /** Looks for what belongs to no repo. */
  strays?(engine: Engine): Promise<Problem[]>;
  /** The host's own part of a repair. */
  repair(engine: Engine, repo: RepoRow): Promise<void>;
}

/** Returns what `look` keeps finding for several seconds. Work in progress can look like damage, but only briefly. */
export async function findLastingProblems(look: () => Promise<string[]>): Promise<string[]> {
  let found = await look();
  for (let waitedMs = 0; found.length > 0 && waitedMs < RECHECK_FOR_MS; waitedMs += LOOK_EVERY_MS) {
    await sleep(LOOK_EVERY_MS);
    const again = new Set(await look());
    found = found.filter((each) => again.has(each));
  }
  return found;
}
