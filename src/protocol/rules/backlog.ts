import * as z from "zod";
import type { Payload } from "../nouns/ask.ts";
import type { BacklogTask } from "../operations/backlog.ts";
import { malformed, quote } from "../refusal.ts";
import { titleOf } from "../text.ts";

const Origin = z.object({
  source: z.string(),
  key: z.string().refine((key) => !key.includes("\0")),
  separate: z.boolean().optional(),
  /** When the import began, if it took several commits. */
  began: z.string().optional(),
});

/** Returns the source and key under which a task was imported, if it was. */
export function originOf({ imported }: Payload): z.infer<typeof Origin> | undefined {
  return imported === undefined ? undefined : Origin.safeParse(imported).data;
}

/** The backlog that an import reads. */
export interface Source {
  source: string;
  separate?: boolean;
}

/** A task that an earlier import posted. */
export interface ImportedTask extends Source {
  id: string;
  description: string;
  /** When its import began. All the tasks of one import have the same time. */
  at: string;
}

/** The tasks that were imported under each key. */
export type ImportedByKey = ReadonlyMap<string, readonly ImportedTask[]>;

const STANDARD_INPUT = "-";
/** The CLI's sources say where a backlog is: `./web/TODO.md` in the checkout, and otherwise a URL. */
const LOCATION = /^(?:\.\/|\w+:\/\/)/;
/** A key such as 4, 1.2 or T004 means something only within its own backlog. */
const ONLY_A_NUMBER = /^t?\d[\d.]*[a-z]?$/;
const ISSUE_URL_AT_END = /\n(https?:\/\/\S+\/issues)\/\d+$/;

const fileNameOf = (source: string): string => source.slice(source.lastIndexOf("/") + 1);
const folderOf = (source: string): string => source.slice(0, source.lastIndexOf("/") + 1);

/** The text of a GitHub issue ends with its URL, which names its repo. Returns undefined unless both sides are issues. */
function isSameIssueList({ source }: Source, earlier: ImportedTask): boolean | undefined {
  const list = ISSUE_URL_AT_END.exec(earlier.description)?.[1];
  return list && source.endsWith("/issues") ? list.toLowerCase() === source : undefined;
}

/** Two backlogs can be piped in one after the other, so equal sources prove nothing for standard input. */
function isSameSource(from: Source, earlier: ImportedTask): boolean {
  return (earlier.source === from.source && from.source !== STANDARD_INPUT) || isSameIssueList(from, earlier) === true;
}

/**
 * Whether an earlier task's source is too vague to tell if it is this backlog. Standard input is. So is a file's name or
 * a format's, which is all that earlier releases recorded.
 */
function mayBeSameSource(from: Source, earlier: ImportedTask): boolean {
  const { source } = from;
  if (isSameIssueList(from, earlier) === false) return false;
  if (LOCATION.test(earlier.source) || !(LOCATION.test(source) || source === STANDARD_INPUT)) return false;
  const isFileName = earlier.source.includes(".");
  return !isFileName || source.endsWith(`/${earlier.source}`) || source === `./${fileNameOf(earlier.source)}`;
}

/** Whether an equal key and title make an earlier task of another source the same task. */
function mayShareTasks(from: Source, earlier: ImportedTask): boolean {
  if (mayBeSameSource(from, earlier)) return true;
  if (isSameIssueList(from, earlier) === false) return false;
  // A file that was renamed or copied within its folder is still the same backlog.
  const isSameFolder = LOCATION.test(from.source) && folderOf(from.source) === folderOf(earlier.source);
  return !(from.separate && earlier.separate) || isSameFolder;
}

function hasTitleOf(earlier: ImportedTask, text: string): boolean {
  return titleOf(earlier.description) === titleOf(text);
}

/** Whether one title only adds words at the end of the other, or the two texts differ only in their titles. */
function isRewording(one: string, other: string): boolean {
  const [title, otherTitle] = [`${titleOf(one)} `, `${titleOf(other)} `];
  const bodyOf = (text: string): string => text.trim().replace(/^.*/, "");
  const hasSameBody = bodyOf(one) !== "" && bodyOf(one) === bodyOf(other);
  return title.startsWith(otherTitle) || otherTitle.startsWith(title) || hasSameBody;
}

/** Decides which earlier task, if any, each key of an import stands for. */
export class ImportMatcher {
  readonly #from: Source;
  readonly #imported: ImportedByKey;
  /** For each earlier import with a vague source: how many shared keys have the same title, minus how many do not. */
  readonly #agreement = new Map<string, number>();

  /** `imported` may grow, so long as it has the keys that each later call is about. */
  constructor(from: Source, imported: ImportedByKey) {
    this.#from = from;
    this.#imported = imported;
  }

  /** Takes account of some of the import's tasks. Give it all of them before asking about any. */
  consider(tasks: readonly BacklogTask[]): void {
    const from = this.#from;
    for (const { key, description } of tasks)
      for (const earlier of this.#under(key).filter((task) => mayBeSameSource(from, task))) {
        const step = hasTitleOf(earlier, description) ? 1 : -1;
        this.#agreement.set(earlier.at, this.#agreementWith(earlier) + step);
      }
  }

  /** Returns the task that an earlier import posted for this item. When in doubt it returns none, so no work is lost. */
  sameAs({ key, description, formerly = [] }: BacklogTask): ImportedTask | undefined {
    const from = this.#from;
    const candidates = this.#under(key);
    const isReworded = (earlier: ImportedTask): boolean =>
      mayBeSameSource(from, earlier) &&
      (this.#agreementWith(earlier) > 0 || isRewording(earlier.description, description));
    const found =
      candidates.find((earlier) => isSameSource(from, earlier)) ??
      candidates.find((earlier) => mayShareTasks(from, earlier) && hasTitleOf(earlier, description)) ??
      candidates.find(isReworded);
    if (found) return found;

    for (const { key: formerKey, source, title } of formerly) {
      const isFromSource = (earlier: ImportedTask): boolean =>
        source === undefined
          ? earlier.source === from.source || mayBeSameSource(from, earlier)
          : earlier.source === source;
      const former = this.#under(formerKey).find(
        (earlier) => isFromSource(earlier) && (title === undefined || hasTitleOf(earlier, title)),
      );
      if (former) return former;
    }
    return undefined;
  }

  /** Returns the task that a wait means, for a key that is not in this import. */
  awaited(key: string): ImportedTask | undefined {
    const candidates = this.#under(key);
    const own = candidates.find((earlier) => isSameSource(this.#from, earlier));
    const likely = candidates.filter((each) => mayBeSameSource(this.#from, each) && this.#agreementWith(each) >= 0);
    if (own || likely.length === 1) return own ?? likely[0];
    return candidates.length === 1 && !ONLY_A_NUMBER.test(key) ? candidates[0] : undefined;
  }

  #under(key: string): readonly ImportedTask[] {
    return this.#imported.get(key) ?? [];
  }

  #agreementWith({ at }: ImportedTask): number {
    return this.#agreement.get(at) ?? 0;
  }
}

/** Adds the tasks' keys to those of the import so far, and refuses one that is there already. */
export function addKeys(keys: Set<string>, tasks: readonly BacklogTask[]): void {
  for (const { key } of tasks) {
    if (keys.has(key))
      throw malformed("duplicate_key", `Two tasks have the key ${quote(key)}.`, "Give each task a key of its own.");
    keys.add(key);
  }
}

/**
 * Keeps the given order, except that each task comes after those that it waits for. It uses a loop and not recursion,
 * because a chain of waits may be deeper than the call stack. It empties `unplaced`, which has the tasks by key.
 */
export function* inOrder(unplaced: Map<string, BacklogTask>): Generator<BacklogTask> {
  const entered = new Set<string>();
  for (const start of unplaced.values()) {
    const path = [{ task: start, next: 0 }];
    for (let step = path.at(-1); step; step = path.at(-1)) {
      entered.add(step.task.key);
      const key = step.task.after[step.next++];
      if (key === undefined) {
        yield step.task;
        unplaced.delete(step.task.key);
        path.pop();
        continue;
      }
      const task = unplaced.get(key);
      if (task && entered.has(key)) {
        const keys = path.map((earlier) => earlier.task.key);
        throw malformed(
          "dependency_loop",
          `These tasks wait for each other: ${[...keys.slice(keys.indexOf(key)), key].join(" → ")}.`,
          "Take out one of those waits. Nothing was posted.",
        );
      }
      if (task) path.push({ task, next: 0 });
    }
  }
}
