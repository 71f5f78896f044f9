import { sha256 } from "../../../digest.ts";
import type { Note } from "../../../schema/upstream-rows.ts";
import type { HostSession } from "./session.ts";

/** Comments on a pull request or an issue, unless `before` shows that zz has just said the same. */
export async function commentOnce(
  session: HostSession,
  number: number,
  { text, about = text }: { text: string; about?: string },
  before: Note | undefined,
  save: (note: Note) => Promise<void>,
): Promise<void> {
  const digest = sha256(about);
  const begun = before?.digest === digest ? before : undefined;
  if (begun?.isPosted) return;
  const note = begun ?? { digest, marker: `<!-- ${session.engine.newId("zz")} -->`, isPosted: false };
  const earlier = begun ? await session.api.comments(number) : [];
  await save(note);
  if (!earlier.some(({ body }) => body.includes(note.marker)))
    await session.api.comment(number, `${text}\n\n${note.marker}`);
  await save({ ...note, isPosted: true });
}
