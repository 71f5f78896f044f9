import { join, relative } from "node:path";
import { withLock } from "../../board-files/lock.ts";
import { surfacesOf } from "../../board-files/rendered-files.ts";
import { checkRole, findRole, rolePath, type SeatName } from "../../board-files/roles.ts";
import { absentText, SLOTS_FILE, WAIT_COMMAND, type Workspace } from "../../board-files/slots.ts";
import type { Board } from "../../protocol/nouns/board.ts";
import { BOARD_WIDTH } from "../../protocol/nouns/board.ts";
import { missing } from "../../protocol/refusal.ts";
import { dim } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { warnOfFollowUpFailure } from "../failure.ts";
import { findWorkspace } from "./find-checkout.ts";

/** Access to the board's files in a checkout. It does nothing outside a checkout, or if there is no slots file. */
export interface BoardFiles {
  /** The columns to wrap the board to. */
  readonly width: number;
  /** What to tell a seat to run when it should wait. Undefined if that slot is `ABSENT`. */
  readonly waitCommand: string | undefined;
  /**
   * Writes a seat's role document unless the file exists. Returns its path from the current folder, or undefined if
   * there is no roles folder.
   */
  writeRole(seat: SeatName & { role_document: string }): Promise<string | undefined>;
  /** Reads a seat's role document, if there is a roles folder. Refuses one that is missing, malformed or unfinished. */
  readRole(seat: SeatName): Promise<{ path: string; text: string } | undefined>;
  /** Brings the files up to date. The board has changed already, so a failure here is only a warning. */
  refresh(reading: Board): Promise<void>;
}

const NO_FILES: BoardFiles = {
  width: BOARD_WIDTH,
  waitCommand: WAIT_COMMAND,
  writeRole: async () => undefined,
  readRole: async () => undefined,
  refresh: async () => {},
};

async function refresh(context: Context, workspace: Workspace, reading: Board): Promise<void> {
  const { tree, slots } = workspace;
  const say = (text: string): void => context.output.note(dim(text));
  if (reading.lane !== slots.lane)
    return say(`This checkout's files show the board of ${slots.lane}. To change that, set lane in ${SLOTS_FILE}.`);
  let latest: Board | undefined;
  const surfaces = surfacesOf(workspace);
  const absent = surfaces.filter(({ path }) => path === undefined).map(({ slot }) => slot);
  if (absent.length > 0) say(`Not written, as ABSENT in ${SLOTS_FILE}: ${absent.join(", ")}.`);
  if (absent.length === surfaces.length) return;
  await withLock(tree, async () => {
    for (const { path, render } of surfaces) {
      try {
        if (path === undefined || tree.bytes(path)?.equals(render(workspace, path, latest ?? reading))) continue;
        // The board is read again under the lock, so that an older version can't overwrite what another process has
        // just written.
        const { client, repo } = await context.inRepo();
        latest ??= await client.call("board_read", { repo, lane: slots.lane });
        tree.write(path, render(workspace, path, latest));
      } catch (error) {
        warnOfFollowUpFailure(error);
      }
    }
  });
}

export function filesOf(context: Context, workspace: Workspace): BoardFiles {
  const { tree, slots } = workspace;
  function rolesFolder(): string | undefined {
    const { roles } = slots.surface;
    if (roles === undefined) context.output.note(dim(absentText("surface.roles", "role documents have no files")));
    return roles;
  }
  return {
    width: slots.caps.width,
    waitCommand: slots.execution.wait_command,
    async writeRole(seat) {
      const folder = rolesFolder();
      if (folder === undefined) return undefined;
      const path = rolePath(folder, seat);
      if (!tree.has(path)) tree.write(path, seat.role_document);
      return relative(process.cwd(), join(tree.root, path));
    },
    async readRole(seat) {
      const folder = rolesFolder();
      if (folder === undefined) return undefined;
      const path = findRole(tree, folder, seat);
      const text = tree.text(path);
      if (text === undefined)
        throw missing("no_role_document", `${path} does not exist.`, "Write the seat's role document there.");
      checkRole(path, text, seat.letter);
      return { path, text };
    },
    refresh: (reading) => refresh(context, workspace, reading).catch(warnOfFollowUpFailure),
  };
}

export async function boardFiles(context: Context): Promise<BoardFiles> {
  const workspace = await findWorkspace(context);
  return workspace ? filesOf(context, workspace) : NO_FILES;
}
