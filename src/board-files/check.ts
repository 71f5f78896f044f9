import type { Checkout } from "../checkout/checkout.ts";
import type { Board, Seat } from "../protocol/nouns/board.ts";
import { boardFlags, projectionOf } from "../protocol/words/board.ts";
import { type Fault, faultsIn } from "./faults.ts";
import { Lines } from "./lines.ts";
import { findMaps, mapFaults } from "./migration-map.ts";
import { renderedFaults } from "./rendered-check.ts";
import { projectionLines } from "./rendered-files.ts";
import { checkRole, findRole } from "./roles.ts";
import { readRule, ruleFiles, searchCopies } from "./rules.ts";
import { absentText, SLOTS_FILE, type Workspace } from "./slots.ts";

/** `file` is undefined if the slots name no folder for role documents. */
function roleFaults({ tree }: Workspace, file: string | undefined, { letter, role_lacks }: Seat): Fault[] {
  const fault = (message: string): Fault[] => [{ file: file ?? SLOTS_FILE, line: 1, message }];
  if (file !== undefined) {
    const text = tree.text(file);
    if (text === undefined) return fault(`Seat ${letter} is active, but its role document does not exist.`);
    checkRole(file, text, letter);
  }
  if (role_lacks.length === 0) return [];
  return fault(
    `The role document that zz has for seat ${letter} lacks ${role_lacks.join(", ")}. Run \`zz board seat role --seat ${letter}\`.`,
  );
}

function projectionFaults({ tree, slots }: Workspace, file: string, board: Board): Fault[] {
  const cap = slots.caps.projection;
  const lines = Lines.of(tree, file);
  const [first, ...repeats] = projectionLines(lines);
  const fault = (index: number, message: string): Fault => ({ file, line: index + 1, message });
  const remedy = `Run \`zz board read${boardFlags({ lane: board.lane })}\` to write it.`;
  if (first === undefined) return board.version === 0 ? [] : [fault(0, `The projection is missing. ${remedy}`)];
  const faults = repeats.map((index) =>
    fault(index, `The projection is repeated from line ${first + 1}. Delete this line.`),
  );
  const text = lines.texts[first] ?? "";
  if (text.length > cap)
    faults.unshift(
      fault(first, `The projection is overlong: ${text.length} characters, and the cap is ${cap}. ${remedy}`),
    );
  else if (!Buffer.from(text).equals(Buffer.from(projectionOf(board, cap))))
    faults.unshift(fault(first, `The projection is stale. ${remedy}`));
  return faults;
}

/** Compares a checkout's files with the board, and with each other. It writes nothing. */
export async function checkWorkspace(
  workspace: Workspace,
  checkout: Checkout,
  board: Board,
): Promise<{ faults: Fault[]; skipped: string[] }> {
  const { tree, slots } = workspace;
  const { surface, project, provider } = slots;
  const faults: Fault[] = [];
  const skipped: string[] = [];
  const look = async (file: string, find: (file: string) => Fault[] | Promise<Fault[]>): Promise<void> => {
    faults.push(...(await faultsIn(file, () => find(file))));
  };
  const skip = (slot: string, what: string): number => skipped.push(absentText(slot, `${what} not checked`));

  if (surface.roles === undefined) skip("surface.roles", "role documents' files are");
  for (const seat of board.seats) {
    const file = surface.roles && findRole(tree, surface.roles, seat);
    await look(file ?? SLOTS_FILE, () => roleFaults(workspace, file, seat));
  }
  if (project.governance_policy === undefined) skip("project.governance_policy", "the projection is");
  else await look(project.governance_policy, (file) => projectionFaults(workspace, file, board));
  if (surface.board === undefined) skip("surface.board", "the rendered board is");
  else await look(surface.board, (file) => renderedFaults(workspace, file, board));
  if (provider === undefined) skip("provider", "rules are");
  for (const rule of ruleFiles(workspace))
    await look(rule, (file) => searchCopies(workspace, readRule(workspace, file), file).faults);
  for (const map of await findMaps(checkout, tree)) await look(map, (file) => mapFaults(checkout, tree, file));
  return { faults, skipped };
}
