import { isFolder } from "../../../git-objects/tree.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import { malformed, missing, quote } from "../../../protocol/refusal.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { headOf } from "../../core/repo/git.ts";
import type { LoggedCommit } from "../../ports/git-log.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { clipped, provenanceOf } from "./commit-rungs.ts";
import type { Gathering } from "./gathered-parts.ts";
import { gatheringOf, partsChanging, partsWriting } from "./gathered-parts.ts";
import { Notes } from "./notes.ts";
import { CHANGESET_NOTES, filePath } from "./places.ts";

type Why = Output<"ladder_why">;

type FindParts = (gathering: Gathering) => Promise<Changeset[]> | Changeset[];

async function explain(
  call: RepoCall,
  notes: Notes,
  logged: LoggedCommit,
  findParts: FindParts,
): Promise<Why["changes"][number]> {
  const { decision = null, changeset, task: own } = await call.read((state) => provenanceOf(state, logged.commit));
  const parts = changeset?.parts && (await findParts(await call.read((state) => gatheringOf(state, changeset))));
  const ofPart = parts?.at(-1)?.task;
  const task = ofPart ? await call.read((state) => state.tasks.need(ofPart)) : own;
  const [rung] = await notes.rungsOn(logged.commit);
  return {
    ...logged,
    message: clipped(logged.message),
    summary: rung && rung.written_by?.kind !== "parser" ? rung.summary : null,
    decision,
    changeset: changeset
      ? { id: changeset.id, author: changeset.author, at: changeset.at, reviews: changeset.reviews }
      : null,
    parts: parts?.map(({ id, author, at, task }) => ({ id, author, at, task })),
    task: task ? { id: task.id, from: task.from, description: task.description, feedback: task.feedback } : null,
  };
}

export async function why(call: RepoCall, { path: given, commit, line, limit }: Parsed<"ladder_why">): Promise<Why> {
  const { engine, repo, git } = call;
  const [path, head] = [filePath(given), commit ? await git.resolveCommit(commit) : await headOf(engine, repo)];
  const where = commit ? shortCommit(commit) : "the head";
  const entry = head && (await git.entryAt(head, path));
  if (!head || !entry)
    throw missing(
      "file_not_found",
      `${repo.slug} has no ${quote(given)} at ${commit ? where : "its head"}.`,
      "Give a path from the repo's root.",
    );
  const isFile = !isFolder(entry) && entry.mode !== "160000";
  const notes = await Notes.open(git, CHANGESET_NOTES);
  if (line === undefined) {
    const commits = await git.log.touching(head, { path, isFile, limit });
    return {
      path: given,
      head,
      line: null,
      changes: await Promise.all(
        commits.map((one) => explain(call, notes, one, (gathering) => partsChanging(gathering, path))),
      ),
    };
  }
  const blamed = isFile ? await git.log.blameLine(head, path, line) : null;
  if (!blamed)
    throw malformed(
      "no_such_line",
      `${quote(given)} has no line ${line} at ${where}.`,
      "Give a line of a file, or leave it out.",
    );
  const change = await explain(call, notes, await git.log.of(blamed.commit), (gathering) =>
    partsWriting(git, gathering, blamed),
  );
  const previous = blamed.previous && { ...blamed.previous, line: blamed.line };
  return { path: given, head, line: { number: line, text: clipped(blamed.text), previous }, changes: [change] };
}
