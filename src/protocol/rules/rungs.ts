import * as z from "zod";
import type { Action, Payload } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { isEmbedded, isWritten, NOTE_TARGET_OF_KIND, Rung, type Source, type Writer } from "../nouns/rung.ts";
import { parse } from "../parse.ts";
import { forbidden } from "../refusal.ts";
import type { AskFacts } from "./claims.ts";
import { type ActorContext, answer, isOnList } from "./context.ts";

type Child = Rung["children"][number];

const Request = z.object({
  payload: z.looseObject({ rungs: z.array(Rung).min(1).max(1_000), model: z.string().max(200).optional() }),
});

/** The payload of a `rung_update_request` or a `merge_request`. `model` names the one that wrote its summaries. */
export function rungRequestIn(payload: Payload): z.infer<typeof Request>["payload"] {
  return parse(
    Request,
    { payload },
    "The Ask",
    'It looks like {"rungs": [{"path": "src", "kind": "directory", "summary": "…"}]}.',
  ).payload;
}

export function mayWriteLadder(context: ActorContext, lane: LaneRecord): boolean {
  return isOnList(context, lane.appointed.coordinators);
}

export function answerRungRequest(
  context: ActorContext,
  { ask, lane }: AskFacts,
  action: Action,
  payload: Payload,
): Draft[] {
  if (action === "complete" && !mayWriteLadder(context, lane)) {
    throw forbidden(
      "ladder_needs_maintainer",
      "Only a repo maintainer, or a coordinator whom one appointed, writes the Ladder.",
      `One of them can run: zz ask answer ${ask.id} complete`,
    );
  }
  return [answer(ask, context.agent, action, payload)];
}

function nameOf(child: Child): string {
  return isEmbedded(child) ? child.path : child.ref;
}

export function mergeSources(...lists: Source[][]): Source[] {
  return [...new Map(lists.flat().map((source) => [`${source.kind} ${source.ref}`, source])).values()];
}

/**
 * Merges a newly parsed rung with its earlier version. A summary that a person or model wrote is kept, and is marked
 * stale if the code has changed.
 */
export function carryOver(fresh: Rung, earlier: Rung | undefined): Rung {
  if (!earlier) return fresh;
  // The rung may have moved, and its children's paths with it.
  const moved = (child: Rung): string =>
    child.path.startsWith(earlier.path) ? fresh.path + child.path.slice(earlier.path.length) : child.path;
  const before = new Map(earlier.children.filter(isEmbedded).map((child) => [moved(child), child]));
  const parsed = new Set(fresh.children.map(nameOf));
  const children = [
    ...fresh.children.map((child) => (isEmbedded(child) ? carryOver(child, before.get(child.path)) : child)),
    // Keep the children that someone added by hand. Drop those that the parser made and no longer makes, since their
    // code is gone.
    ...[...before]
      .filter(([path, child]) => isWritten(child) && child.parsed_summary === undefined && !parsed.has(path))
      .map(([path, child]) => ({ ...child, path, stale: child.written_for !== fresh.fingerprint })),
  ];
  if (!isWritten(earlier)) return { ...fresh, children };
  const { summary, written_by, written_for } = earlier;
  return {
    ...earlier,
    ...fresh,
    children,
    summary,
    written_by,
    written_for,
    parsed_summary: fresh.summary,
    stale: written_for !== fresh.fingerprint,
  };
}

export interface Writing {
  /** A `merge_request` adds children and sources. A `rung_update_request` replaces. */
  merge: boolean;
  writer: Writer;
}

/** The rung that results from writing `given` over `current`. `around` is the fingerprint of the rung that holds it. */
export function overwrite(current: Rung | undefined, given: Rung, writing: Writing, around?: string): Rung {
  const { merge, writer } = writing;
  const fingerprint = current?.fingerprint ?? around;
  const isCode = NOTE_TARGET_OF_KIND[given.kind] === "code";
  // Keep the existing children of a code or commit rung. They come from the parser and the history, so a new summary
  // must not remove them.
  const children = new Map(
    (merge || NOTE_TARGET_OF_KIND[given.kind] !== "root" ? (current?.children ?? []) : []).map((child) => [
      nameOf(child),
      child,
    ]),
  );
  for (const child of given.children) {
    const old = children.get(nameOf(child));
    children.set(
      nameOf(child),
      isEmbedded(child)
        ? overwrite(old && isEmbedded(old) ? old : undefined, child, writing, fingerprint)
        : (old ?? child),
    );
  }
  const sources =
    merge || given.sources.length === 0 ? mergeSources(current?.sources ?? [], given.sources) : given.sources;
  const structure = { sources, children: [...children.values()] };
  if (current && (merge || given.summary === "")) return { ...current, ...structure };

  const { also: _also, fingerprint: _fingerprint, parsed_summary: _parsed, ...own } = given;
  const written_for = isCode ? (given.written_for ?? fingerprint) : undefined;
  const parsed_summary = current && (isWritten(current) ? current.parsed_summary : current.summary);
  const marks = { written_by: writer, written_for, parsed_summary, stale: isCode && written_for !== fingerprint };
  return { ...current, ...own, kind: current?.kind ?? given.kind, ...structure, ...marks };
}

/**
 * Writes `given` into `holder`, a rung that has its own git note. `given` replaces either `holder` itself or a rung
 * embedded in it at any depth.
 */
export function writeWithin(holder: Rung, given: Rung, writing: Writing): Rung {
  if (holder.path === given.path) return overwrite(holder, given, writing);
  const holds = (child: Child): boolean =>
    isEmbedded(child) && (child.path === given.path || given.path.startsWith(`${child.path}#`));
  const index = holder.children.findIndex(holds);
  const children =
    index < 0
      ? [...holder.children, overwrite(undefined, given, writing, holder.fingerprint)]
      : holder.children.with(index, writeWithin(holder.children[index] as Rung, given, writing));
  return { ...holder, children };
}
