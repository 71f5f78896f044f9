import { stripVTControlCharacters } from "node:util";
import type { Changeset, FastPath, FileChange } from "../../protocol/nouns/changeset.ts";
import { hasEnded } from "../../protocol/nouns/changeset.ts";
import { differencesText } from "../../protocol/nouns/checks.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { knownFailures } from "../../protocol/rules/known-failures.ts";
import { knownFailureLine } from "../../protocol/words/checks.ts";
import { leftoverLines, revisedRevertLines } from "../../protocol/words/incidents.ts";
import { lfsChangeText } from "../../protocol/words/lfs.ts";
import { headline, shortCommit } from "../../protocol/words/plain.ts";
import { pullRequestText } from "../../protocol/words/pull-request.ts";
import { taskEditLine } from "../../protocol/words/review.ts";
import {
  bold,
  counted,
  cyan,
  dim,
  fields,
  green,
  indented,
  pathText,
  red,
  type Text,
  table,
  yellow,
} from "../../terminal/text.ts";
import { relativeTime, stateText } from "./state.ts";
import { waitLines } from "./waits.ts";

export type ScopedChangeset = Output<"changeset_get">;

/** Colours a diff. After the diff of an LFS pointer, it adds a line that describes the real file. */
export function diffLines(diff: string): Text[] {
  return diff.split(/(?<=\n)(?=diff --git )/).flatMap((file) => {
    const lfs = lfsChangeText(file.slice(file.indexOf("\n@@") + 1).split("\n"));
    return [...colouredLines(file), ...(lfs ? [yellow(lfs)] : [])];
  });
}

function colouredLines(diff: string): Text[] {
  if (diff === "") return [];
  let inHunk = false;
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .flatMap((line): Text[] => {
      if (line.startsWith("diff --git ")) {
        inHunk = false;
        return ["", bold(line)];
      }
      if (line.startsWith("@@")) {
        inHunk = true;
        return [cyan(line)];
      }
      if (!inHunk) return [dim(line)];
      if (line.startsWith("+")) return [green(line)];
      return [line.startsWith("-") ? red(line) : line];
    });
}

function fileCells({ status, path, from }: FileChange, bounds: Record<string, ReadonlySet<string>>): Text[] {
  const name = from === undefined ? pathText(path) : `${pathText(from)} → ${pathText(path)}`;
  const left = Object.entries(bounds).flatMap(([bound, outside]) =>
    outside.has(path) || outside.has(from ?? path) ? bound : [],
  );
  return [`    ${status}`, [name, left.length > 0 ? yellow(`  (outside ${left.join(" and ")})`) : ""]];
}

function checksText(changeset: Changeset): Text | undefined {
  const [failure] = knownFailures(changeset);
  if (failure) return red(knownFailureLine(failure));
  const { checks = [] } = changeset.own_checks ?? {};
  return checks.length > 0 ? [green(`${checks.join(", ")} passed`), " in the worker's folder"] : undefined;
}

/** Each known failure with its output, after an empty line. */
export function failureLines(changeset: Changeset): Text[] {
  return knownFailures(changeset).flatMap((failure) => {
    const { check, differences, output } = failure;
    return [
      "",
      red(knownFailureLine(failure)),
      ...(differences ? indented(differencesText(differences)) : []),
      ...(output.trim() ? [dim(`Output of ${check}`), ...indented(stripVTControlCharacters(output))] : []),
    ];
  });
}

export function taskEditLines({ id, task_edited: edit }: Changeset): Text[] {
  return edit ? ["", yellow(`${taskEditLine(id, edit)} Before, it said:`), ...indented(edit.was)] : [];
}

/** For a revision of a revert: which revert it resolves, and what it fails to undo. */
export function revertLines(changeset: Changeset): Text[] {
  const lines = [...revisedRevertLines(changeset), ...leftoverLines(changeset).map(red)];
  return lines.length > 0 ? ["", ...lines] : [];
}

export function fastPathText(outcome: FastPath | undefined): string | undefined {
  return outcome && `${outcome.applies ? "yes" : "no"}, since ${outcome.why}`;
}

export function mergeGrantText({ merge_grant: grant }: Changeset): string | undefined {
  if (!grant) return undefined;
  const until = grant.expires_at ? `, until ${grant.expires_at}` : "";
  return `to ${grant.issued_to}, from ${grant.issued_by}${grant.consumed_at ? `, used ${relativeTime(grant.consumed_at)}` : until}`;
}

function stackLines({ id, stack }: ScopedChangeset): Text[] {
  const rows = stack.map((piece) => [
    piece.id === id ? bold(`  > ${id}`) : `    ${piece.id}`,
    stateText(piece.state),
    headline(piece.title),
  ]);
  return rows.length > 0 ? ["", dim("Its stack, in the order of landing"), ...table(rows)] : [];
}

/** All that a reviewer needs before the diff. */
export function changesetDetails(changeset: ScopedChangeset, task: Task | undefined): Text[] {
  const outside = {
    "the Lane's scope": new Set(changeset.out_of_scope),
    "the task's paths": new Set(changeset.outside_task_paths),
  };
  const reviews = changeset.reviews.map(
    ({ agent, model, verdict, reason, carried_from }) =>
      `${verdict} by ${agent}${model ? ` (${model})` : ""}${carried_from ? `, carried over from ${carried_from}` : ""}${reason ? `: ${reason}` : ""}`,
  );
  return [
    [bold(changeset.id), "  ", stateText(changeset.state)],
    ...fields({
      Author: `${changeset.author}, ${relativeTime(changeset.at)}`,
      Lane: changeset.lane,
      Target: changeset.target,
      Backports: changeset.backports && (changeset.backports.changeset ?? shortCommit(changeset.backports.commit)),
      Held: changeset.held && yellow(`since ${changeset.held}`),
      [changeset.moved ? "Moved from" : "Revises"]: changeset.revises,
      "Revised as": hasEnded(changeset) ? changeset.revised_by : undefined,
      Reviews: reviews.join("; "),
      "Pull request": changeset.pull_request && pullRequestText(changeset.pull_request),
      "Fast path": fastPathText(changeset.fast_path),
      "Merge grant": mergeGrantText(changeset),
      Checks: checksText(changeset),
    }),
    ...waitLines(changeset),
    ...stackLines(changeset),
    ...revertLines(changeset),
    ...(task ? ["", dim(`Task ${task.id}`), ...indented(task.description)] : []),
    ...taskEditLines(changeset),
    "",
    dim("Message"),
    ...indented(changeset.message),
    "",
    dim(counted(changeset.files.length, "file")),
    ...table(changeset.files.map((file) => fileCells(file, outside))),
    ...failureLines(changeset),
  ];
}
