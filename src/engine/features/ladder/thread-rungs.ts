import { isEmbedded, isWritten, type Rung, type Source } from "../../../protocol/nouns/rung.ts";
import type { Thread } from "../../../protocol/nouns/thread.ts";
import { parserRung } from "./commit-rungs.ts";
import { type RootWrite, refreshed } from "./root-notes.ts";

function replyRung(thread: string, { id, body, verdict, author, at, url }: Thread["replies"][number]): Rung {
  const sources = [{ kind: verdict ? "review" : "comment", ref: url ?? id, author, at }];
  return parserRung("answer", `${thread}#${id}`, body || verdict || "", { verdict, sources });
}

/** An export may omit fields that an earlier export had, so their earlier values are kept. */
function threadRung(path: string, thread: Thread, earlier: Rung | undefined): Rung {
  const known = earlier?.sources.find(({ kind }) => kind === thread.kind);
  const { title = known?.title ?? `#${thread.number}`, author = known?.author, at = known?.at, commit } = thread;
  const sources: Source[] = [
    { kind: thread.kind, ref: thread.url ?? known?.ref ?? `#${thread.number}`, title, author, at },
  ];
  if (commit) sources.push({ kind: "commit", ref: commit });

  const said = earlier && (isWritten(earlier) ? earlier.parsed_summary : earlier.summary);
  const body = thread.body ?? said?.split("\n\n").slice(1).join("\n\n") ?? "";
  const kept = (earlier?.children ?? []).filter(isEmbedded).filter((child) => child.sources.length > 0);
  const replies = [
    ...kept.map((child) => (isWritten(child) ? { ...child, summary: child.parsed_summary ?? child.summary } : child)),
    ...thread.replies.map((reply) => replyRung(path, reply)),
  ];
  const fresh = parserRung("ask", path, `${title}\n\n${body}`.trim(), {
    state: thread.state ?? earlier?.state,
    labels: thread.labels ?? earlier?.labels,
    sources,
    children: [...new Map(replies.map((rung) => [rung.path, rung])).values()],
  });
  return refreshed(fresh, earlier);
}

export function threadWrites(threads: readonly Thread[]): RootWrite[] {
  const byPath = new Map(
    threads.map((thread) => [`${thread.kind === "issue" ? "issues" : "pulls"}/${thread.number}`, thread]),
  );
  return [...byPath].map(([path, thread]) => ({
    kind: "ask",
    path,
    make: (earlier) => threadRung(path, thread, earlier),
  }));
}
