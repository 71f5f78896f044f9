import { quote } from "../protocol/refusal.ts";
import { firstLine, titleOf } from "../protocol/text.ts";
import { readNotes } from "./checklist-notes.ts";
import { keyOf, keyOfText, NOT_NEGATED, type Place, paragraphs, type Row } from "./item.ts";

const BULLET = /^(\s*(?:[-*+]|\d+[.)])\s?)\s*(.*)$/s;
/** A letter or a digit in brackets, such as spec-kit's `[P]`, is a tag and not a checkbox. */
const BOX = /^\[\s*([^\]\s\p{L}\p{N}]\ufe0f?|[xX]|)\s*\](?!\()\s*(.*)$/su;
const TICK = /^[x✓✔✅☑]/iu;
/** Kiro, Obsidian and others mark work that is under way with these. */
const UNDER_WAY = ["", "-", "~", "/"];
const STRUCK = /^~~[^~]+~~$/;
/** Kiro puts a star after the box of a task that may be left out. */
const OPTIONAL = /^\\?\*\s+/;
const KEY = /^(\*\*|`|)([\p{L}\p{N}][\p{L}\p{M}\p{N}_./#-]*)(?:\1:|:\1)\s+(.*)$/su;
/** spec-kit numbers its tasks `T001`, and Kiro `1.` or `1.1`. */
const NUMBER = /^(?:\\?\*\s+|\*\*)?(T\d{2,}[a-z]?|\d+(?:\.\d+)+|\d+(?=\.))[.:*]*\s/;
const NESTED_BOX = /^(\s*(?:[-*+]|\d+[.)])\s*)\[[^\]\n]?\](?!\()/gm;
const NESTED_STAR = /^(\s*(?:[-*+]|\d+[.)])\s*\[[^\]\n]?\])\\?\*(?=\s)/gm;
const PARALLEL = /^\S+\s+(?:\[\w+\]\s*)*(?:\[P\]|\(P\))/;
const DEPENDS = new RegExp(
  String.raw`(?<![a-z])${NOT_NEGATED}(?:depends(?: on|:)|blocked by):?((?:\s*(?:[,&+–-]|and|to|through)?\s*(?:T\d{2,}[a-z]?|\d+(?:\.\d+)*)(?![a-z\d]))+)`,
  "gi",
);
const MOST_IN_RANGE = 1_000;
const MOST_FORMER_KEYS = 50;

export interface ListItem {
  raw: string;
  place: Place;
  /** The ticked item that it is under. */
  under?: Row;
}

/** The numbers in "depends on T013-T015, T019". */
function numbersAwaited(text: string): string[] {
  return [...text.matchAll(DEPENDS)].flatMap(([, list = ""]) =>
    [...list.matchAll(/T(\d+)\s*(?:[–-]|to|through)\s*T?(\d+)|T\d+[a-z]?|\d+(?:\.\d+)*/gi)].flatMap(
      ([one, from, to]) => {
        if (!from) return keyOf(one);
        const length = Math.min(Number(to) - Number(from) + 1, MOST_IN_RANGE);
        return Array.from({ length }, (_, step) => `t${String(Number(from) + step).padStart(from.length, "0")}`);
      },
    ),
  );
}

/**
 * Makes a key from the text of an item that has none, ignoring the ticks and stars of the boxes below it. Earlier
 * releases did not ignore those, so the keys that they could have made are returned too. Boxes are usually ticked from
 * the top down, so only those combinations are tried.
 */
export function textKeysOf(description: string): Pick<Row, "key" | "formerly"> {
  const withTicks = (text: string, count: number): string => {
    let seen = 0;
    return keyOfText(text.replace(NESTED_BOX, (_, bullet) => `${bullet}[${seen++ < count ? "x" : " "}]`));
  };
  const boxes = Math.min(description.match(NESTED_BOX)?.length ?? 0, MOST_FORMER_KEYS);
  const others = new Set([
    keyOfText(description),
    ...Array.from({ length: boxes + 1 }, (_, count) => withTicks(description, count)),
  ]);
  const key = withTicks(description.replace(NESTED_STAR, "$1"), 0);
  others.delete(key);
  return { key, formerly: others.size > 0 ? [...others].map((former) => ({ key: former })) : undefined };
}

/** Earlier releases took Kiro's star for a part of an item's text, and so of its key. */
function keysWithStar(star: string, text: string): NonNullable<Row["formerly"]> {
  const { key, formerly = [] } = textKeysOf(star + text);
  return [{ key }, ...formerly];
}

function whySkipped(mark: string, line: string, under: Row | undefined): Pick<Row, "skip" | "done"> | undefined {
  if (TICK.test(mark)) return { skip: "it is ticked", done: true };
  if (STRUCK.test(line.trim())) return { skip: "it is struck through", done: true };
  return under && OPTIONAL.test(line) ? { skip: "it is optional, and under a ticked item", done: true } : undefined;
}

/** Reads one list item. `isKey` says whether a word before a colon is a key, or a prefix that several items share. */
export function readItem({ raw, place, under }: ListItem, isKey: (name: string) => boolean): Row {
  const [first = "", ...rest] = raw.trimEnd().split("\n");
  const [, bullet = "", text = ""] = BULLET.exec(first) ?? [];
  const [, mark = "", line] = BOX.exec(text) ?? [];
  const base = { key: keyOfText(text), description: text, after: [], line: place.line };
  if (line === undefined) return { ...base, skip: "it has no checkbox" };

  const [star = ""] = OPTIONAL.exec(line) ?? [];
  const title = line.slice(star.length);
  const [, , name, words = title] = KEY.exec(line) ?? [];
  const key = name && isKey(keyOf(name)) ? keyOf(name) : undefined;
  const indent = new RegExp(`^(?:\\t| {1,${bullet.length}})`);
  const withRest = (start: string): string =>
    [start, ...rest.map((more) => more.replace(indent, ""))].join("\n").trim();
  const numbers = [line, ...rest.map((more) => BOX.exec(BULLET.exec(more)?.[2] ?? "")?.[2] ?? "")].map(
    (each) => NUMBER.exec(each)?.[1]?.toLowerCase() ?? [],
  );
  const named = name && !key ? [keyOf(name)] : [];
  const skipped = whySkipped(mark, line, under);
  if (skipped) {
    const description = withRest(key ? words : title);
    return {
      ...base,
      ...(key ? { key } : textKeysOf(description)),
      description,
      labels: [...named, numbers[0]].flat() as string[],
      ...skipped,
    };
  }

  const item = readNotes(key ? words : title, place);
  const own = withRest(item.description);
  if (own === "") return { ...base, skip: "it has no text" };
  const keys = key ? { key } : textKeysOf(own);
  // Whether a word is a key depends on the other items, so an earlier import may have decided the other way.
  const otherWay = key
    ? { key: textKeysOf(withRest(line)).key }
    : name && { key: keyOf(name), title: titleOf(readNotes(words, place).description) };
  const isNumbered = NUMBER.test(line);
  const formerly = [
    ...(keys.formerly ?? []),
    ...(star || /^\d/.test(title) ? keysWithStar(star || "* ", own) : []),
    ...(otherWay ? [otherWay] : []),
    ...(under ? [{ key: under.key }, ...(under.formerly ?? [])] : []),
  ];
  return {
    ...item,
    key: keys.key,
    formerly: formerly.length > 0 ? formerly : undefined,
    description: paragraphs(
      own,
      star && "The plan marks this task as optional.",
      under && `This is what is left of: ${firstLine(under.description)}`,
    ),
    after: [...item.after, ...(isNumbered ? numbersAwaited(own) : [])],
    labels: [...named, ...numbers.flat()],
    parallel: isNumbered && PARALLEL.test(title),
    line: place.line,
    warnings: [
      ...(item.warnings ?? []),
      ...(UNDER_WAY.includes(mark) ? [] : [`${quote(`[${mark}]`)} is read as open`]),
    ],
  };
}

/** The word before a colon at the start of an item, and the rest of its first line. */
export function headingOf(raw: string): [name: string, words: string] | undefined {
  const [, , name, words = ""] = KEY.exec(BOX.exec(BULLET.exec(firstLine(raw))?.[2] ?? "")?.[2] ?? "") ?? [];
  return name ? [keyOf(name), words.trim()] : undefined;
}
