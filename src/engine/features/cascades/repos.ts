import type { OtherRepo } from "../../../protocol/nouns/cascade.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import type { Reader } from "../../core/repo/view.ts";
import { isPublic, mayRead } from "../../core/repo/view.ts";
import type { Session } from "../../ports/storage.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { RepoState } from "../../store/repo-state.ts";

/** The name under which another repo's history records this one: its slug if it is public, and otherwise its id. */
export function asOtherRepo(repo: RepoRow): OtherRepo {
  return { id: repo.id, name: isPublic(repo) ? repo.slug : repo.id };
}

export async function mayPost(state: RepoState, agent: string): Promise<boolean> {
  return atLeast(await state.roleOf(agent), "contributor") && !isStopped(state.repo.settings.stopped, agent);
}

/** Turns an opaque id into a slug, for someone who may read that repo. */
export async function resolveName(db: Session, name: string, reader: Reader): Promise<string> {
  const repo = name.includes("/") ? undefined : await db.repos.withId(name);
  return repo && (await mayRead(db, repo, reader)) ? repo.slug : name;
}

/** Every repo in which a cascade has opened its Lane, whether or not its starter can read it. */
export async function reachedBy(db: Session, source: string, cascade: string): Promise<RepoRow[]> {
  const reached = [];
  for (const repo of await db.repos.withLane(cascade)) {
    const { upstream } = await new RepoState(db, repo).lanes.need(cascade);
    if (upstream?.id === source && upstream.target === repo.id) reached.push(repo);
  }
  return reached;
}
