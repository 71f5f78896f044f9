import { sha1 } from "../digest.ts";
import { headOfQuery } from "./terms.ts";

/** How exactly a name picks out a file. */
const EXACTNESS = { wholePath: 3, endOfPath: 2, withoutExtension: 1 };
const FOLDERS_IN_NAME = 8;

const PATH_LIKE = /[\p{L}\p{N}\p{M}_./@$+-]+/gu;
const EXTENSION = /(?<=.)\.[^.]*$/;

function folded(name: string): string {
  return name.normalize("NFKC").toLowerCase();
}

export function withoutExtension(fileName: string): string {
  return fileName.replace(EXTENSION, "");
}

/** The names that a file goes by, such as `src/url.ts`, `url.ts` and `url`, each with how exact it is. */
export function namesOf(path: string): Map<string, number> {
  const whole = folded(path);
  const steps = whole.split("/").slice(-1 - FOLDERS_IN_NAME);
  return new Map([
    [withoutExtension(steps.at(-1) as string), EXACTNESS.withoutExtension],
    ...steps.map((_, at): [string, number] => [steps.slice(at).join("/"), EXACTNESS.endOfPath]),
    [whole, EXACTNESS.wholePath],
  ]);
}

/** A name's term in the index. No word's term has a slash, and the digest keeps a long path within a key's size. */
export function nameTerm(name: string): string {
  return `/${sha1(name).slice(0, 12)}`;
}

/** Reads all of a text as the name of one file. */
export function asName(text: string): string {
  return folded(headOfQuery(text)).replace(/^\.?\//, "");
}

/** The words of a text that may be files' names, since they have a letter, and a dot or a slash. */
export function namesIn(text: string): Set<string> {
  const words = headOfQuery(text).match(PATH_LIKE) ?? [];
  const names = words.map((word) => asName(word.replace(/(?<!\.)\.+$/, "")));
  return new Set(names.filter((name) => /[./]/.test(name) && /\p{L}/u.test(name)));
}
