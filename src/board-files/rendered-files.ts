import type { Board } from "../protocol/nouns/board.ts";
import { malformed, missing } from "../protocol/refusal.ts";
import { boardText, PROJECTION_MARK, projectionOf } from "../protocol/words/board.ts";
import { Lines } from "./lines.ts";
import { findRole } from "./roles.ts";
import { absentText, SLOTS_FILE, type Workspace } from "./slots.ts";

const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;
const INDEX_START = "<!-- zz seats -->";
const INDEX_END = "<!-- end of zz seats -->";

export function projectionLines(lines: Lines): number[] {
  return lines.find((text) => text.startsWith(PROJECTION_MARK));
}

function withProjection({ tree, slots }: Workspace, path: string, board: Board): Buffer {
  const lines = Lines.of(tree, path);
  const line = projectionOf(board, slots.caps.projection);
  const [index] = projectionLines(lines);
  return (index === undefined ? lines.add([line]) : lines.replace(index, 1, [line])).bytes;
}

/** The lines that the rendered board has above and below the board itself. */
export function frameOf({ tree, slots }: Workspace): { above: string[]; below: string[] } {
  const { board = "", board_template: path } = slots.surface;
  if (path === undefined)
    return /\.md$/i.test(board) ? { above: ["```text"], below: ["```"] } : { above: [], below: [] };
  const template = tree.text(path);
  if (template === undefined)
    throw missing("no_template", `${path}, line 1: the template does not exist.`, `Write it, or edit ${SLOTS_FILE}.`);
  const hint = "A template has {{board}} on a line of its own, once, and may use {{lane}} and {{wait_command}}.";
  const refuse = (index: number, cause: string): never => {
    throw malformed("invalid_template", `${path}, line ${index + 1}: ${cause}.`, hint);
  };
  const lines = template.replace(/\n$/, "").split("\n");
  const at = lines.findIndex((line) => /^\s*\{\{\s*board\s*\}\}\s*$/.test(line));
  const values = new Map([
    ["lane", slots.lane],
    ["wait_command", slots.execution.wait_command ?? absentText("execution.wait_command", "there is none")],
  ]);
  const filled = lines.map((line, index) =>
    index === at
      ? line
      : line.replace(PLACEHOLDER, (whole, name: string) => values.get(name) ?? refuse(index, `${whole} can't go here`)),
  );
  if (at < 0) refuse(0, "the template has no {{board}}");
  return { above: filled.slice(0, at), below: filled.slice(at + 1) };
}

function withBoard(workspace: Workspace, path: string, board: Board): Buffer {
  const { above, below } = frameOf(workspace);
  const lines = Lines.of(workspace.tree, path);
  const text = boardText(board, workspace.slots.caps.width).trimEnd().split("\n");
  return lines.replace(0, lines.texts.length, [...above, ...text, ...below]).bytes;
}

/** Escapes a user's text as one line that Markdown shows literally. */
export function markdownLine(text: string): string {
  return text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .trim()
    .replace(/[\\`<[]/g, "\\$&");
}

function withIndex({ tree, slots }: Workspace, path: string, { seats }: Board): Buffer {
  const { roles } = slots.surface;
  const rows = seats.map((seat) => {
    const role = roles === undefined ? [] : [findRole(tree, roles, seat)];
    return `- ${[seat.letter, seat.agent, seat.concern, ...role].map(markdownLine).join(" · ")}`;
  });
  const block = [INDEX_START, "", ...(rows.length > 0 ? rows : ["No seat is taken."]), "", INDEX_END];
  const lines = Lines.of(tree, path);
  const [start] = lines.find((text) => text.trim() === INDEX_START);
  if (start === undefined) return lines.add(block).bytes;
  const end = lines.find((text) => text.trim() === INDEX_END).find((index) => index > start);
  if (end !== undefined) return lines.replace(start, end - start + 1, block).bytes;
  throw malformed("invalid_index", `${path}, line ${start + 1}: no ${INDEX_END} follows.`, "Put that line back.");
}

/** A file that shows the board. */
export interface Surface {
  slot: string;
  path: string | undefined;
  /** What the file should hold, given what it holds now. */
  render(workspace: Workspace, path: string, board: Board): Buffer;
}

export function surfacesOf({ slots: { project, surface } }: Workspace): Surface[] {
  return [
    { slot: "project.governance_policy", path: project.governance_policy, render: withProjection },
    { slot: "surface.board", path: surface.board, render: withBoard },
    { slot: "surface.agent_index", path: surface.agent_index, render: withIndex },
  ];
}
