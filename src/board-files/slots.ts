import * as z from "zod";
import { LaneId, ROOT_LANE } from "../protocol/names.ts";
import { BOARD_WIDTH } from "../protocol/nouns/board.ts";
import { PROJECTION_CHARACTERS } from "../protocol/words/board.ts";
import { parseYaml } from "../protocol/yaml-text.ts";
import { plainSpaces, type Tree } from "./tree.ts";

export const SLOTS_FILE = "zz.board.yaml";
export const ABSENT = "ABSENT";
export const WAIT_COMMAND = "zz board wait";

/** A slot that is `ABSENT`, empty or left out is undefined. */
export interface Slots {
  lane: string;
  provider?: string;
  surface: { board?: string; board_template?: string; roles?: string; agent_index?: string };
  project: { governance_policy?: string };
  execution: { wait_command?: string };
  axes: Record<string, string | undefined>;
  caps: { width: number; projection: number };
}

/** A checkout that has a slots file. */
export interface Workspace {
  tree: Tree;
  slots: Slots;
}

const isAbsent = (value: unknown): boolean => value == null || /^\s*absent\s*$/i.test(String(value));

const unquoted = (value: unknown): unknown => (/^\d+$/.test(String(value)) ? Number(value) : value);

function slot<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((value) => (isAbsent(value) ? undefined : value), schema.optional()).optional();
}

function group<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  return z.preprocess((value) => (isAbsent(value) ? {} : value), schema).prefault({});
}

const OneLine = z
  .string()
  .trim()
  .regex(/^\P{Cc}+$/u, { error: "must be one line of text", abort: true });

export const Provider = OneLine.regex(/^\.?[A-Za-z0-9][\w-]*$/, "must be a name such as claude, codex or agents")
  .transform((name) => name.replace(/^\./, "").toLowerCase())
  .refine((name) => name !== "git", "leads into .git");

function schemaFor(tree: Tree): z.ZodType<Slots> {
  const path = slot(
    OneLine.transform((given) => given.replaceAll("\\", "/")).superRefine((given, context) => {
      const message = tree.problem(given);
      if (message) context.addIssue({ code: "custom", message, continue: false });
    }),
  );
  const cap = (least: number, most: number, usual: number): z.ZodType<number> =>
    slot(z.preprocess(unquoted, z.int().min(least).max(most))).transform((value) => value ?? usual);
  return z
    .strictObject({
      lane: slot(LaneId).transform((lane) => lane ?? ROOT_LANE),
      provider: slot(Provider),
      surface: group(z.strictObject({ board: path, board_template: path, roles: path, agent_index: path })),
      project: group(z.strictObject({ governance_policy: path })),
      execution: group(z.strictObject({ wait_command: slot(OneLine) })),
      axes: group(z.record(z.string(), path)),
      caps: group(
        z.strictObject({ width: cap(40, 1_000, BOARD_WIDTH), projection: cap(120, 4_000, PROJECTION_CHARACTERS) }),
      ),
    })
    .superRefine(({ surface: { board, ...surface }, project, axes }, context) => {
      const edited = [surface.agent_index, project.governance_policy, ...Object.values(axes)];
      const isAmong = (file: string, others: (string | undefined)[]): boolean =>
        others.some((other) => other !== undefined && tree.real(other) === tree.real(file));
      if (board !== undefined && isAmong(board, [SLOTS_FILE, surface.board_template, surface.roles, ...edited]))
        context.addIssue({
          code: "custom",
          path: ["surface", "board"],
          message: "must be a file of its own, since zz overwrites all of it",
        });
      if (isAmong(SLOTS_FILE, edited)) context.addIssue({ code: "custom", message: "must not name itself in a slot" });
    });
}

export function readSlots(tree: Tree): Slots | undefined {
  const text = tree.text(SLOTS_FILE);
  const hint = `Correct it, or set the slot to ${ABSENT}.`;
  return text === undefined ? undefined : parseYaml(schemaFor(tree), SLOTS_FILE, plainSpaces(text), hint);
}

export function absentText(slot: string, consequence: string): string {
  return `${slot} is ${ABSENT} in ${SLOTS_FILE}, so ${consequence}.`;
}
