import * as z from "zod";
import { FilePath } from "../names.ts";
import type { AskKind, AskRecord, Payload } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import { REPO_RUNG, type Rung } from "../nouns/rung.ts";
import { parse } from "../parse.ts";
import { type ActorContext, answer, automatic } from "./context.ts";

const commit = z.string().regex(/^[0-9a-f]{40}$/, "must be a commit's id, with all 40 hex digits");
const OfCommit = z.object({ payload: z.looseObject({ commit }) });
const OfFile = z.object({ payload: z.looseObject({ commit, path: FilePath }) });
const HINT =
  'It looks like {"commit": "<id>"}, with a "path" too for add_filechange. Or run: zz ladder build --distribute';

export type Subject = Pick<Rung, "path" | "kind"> & { commit: string };

/** The rung that an onboarding Ask wants written. Refuses a payload that names none. */
export function subjectOf(kind: AskKind, payload: Payload): Subject {
  if (kind === "add_filechange") {
    const { commit, path } = parse(OfFile, { payload }, "The Ask", HINT).payload;
    return { commit, kind: "filechange", path: `${commit}/${path}` };
  }
  const { commit } = parse(OfCommit, { payload }, "The Ask", HINT).payload;
  return kind === "ingest_repo"
    ? { commit, kind: "repo", path: REPO_RUNG }
    : { commit, kind: "changeset", path: commit };
}

/** After a failed run: closes the Ask if that was its last attempt. The parser's summary then stays. */
export function closeIfOutOfAttempts(context: ActorContext, ask: AskRecord, reason = "The run failed."): Draft[] {
  const failures = (ask.failures ?? 0) + 1;
  if (failures < context.policy.review.max_attempts) return [];
  return [
    automatic(answer(ask, context.agent, "deny", { reason: `It has used all its attempts. ${reason}`, failures })),
  ];
}
