// Tells a secret from an ordinary setting, such as `true`, `3000` or `production`, by its name and by how it looks.

const SHORTEST_SECRET = 6;
/** A value of letters alone, or of digits alone, is a word or a number until it is this long. */
const LONGEST_WORD = 11;

const SECRET_WORD =
  /(?:^|api|access|secret|private|master|license)key$|(?:token|secret|passw(?:or)?d|passphrase)s?$|^(?:pass|pwd|pw|auth|authorization|bearer|credentials?|creds|salt|pepper|cookie|pat)$/;
/** A setting whose name ends in one of these is not itself a secret, as in `KEY_ID` or `TOKEN_PATH`. */
const DESCRIBING_WORD =
  /^(?:ids?|uuid|name|type|mode|method|provider|alg|algorithm|header|prefix|file|path|dir|home|sock|host|domain|region|user|username|email|ttl|expiry|at|version|model|sha\d*|hash|digest|integrity|checksum|commit|rev|revision|ref|base|colors)$/;
const PUBLIC_WORD = /^(?:public|publishable)$/;
const URL_PASSWORD = /\b[a-z][\w+.-]{0,30}:\/\/[^\s/:@]{0,500}:([^\s/@]{1,500})@/gi;
const PATH = /^(?:~|\.\.?)?(?:\/[\w.@-]*)+(?::\S*)?$/;
const PLACEHOLDER = /^(?:\$\{?\w+\}?|<.*>|\{\{.*\}\})$|change[-_ ]?(?:me|this)|^your[-_ ]|placeholder|x{6}/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

function wordsOf(name: string): string[] {
  const apart = name.replace(/([a-z\d])([A-Z])/g, "$1 $2").toLowerCase();
  return apart.match(/[a-z\d]+/g) ?? [];
}

export function passwordsInUrls(text: string): string[] {
  return [...text.matchAll(URL_PASSWORD)].map(([, password]) => password as string);
}

/** Generated keys switch often between letters, digits and cases. Words and version numbers rarely do. */
function looksRandom(run: string): boolean {
  if (UUID.test(run)) return true;
  return (run.match(/[A-Za-z\d]{12,}/g) ?? []).some(
    (part) => (part.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0) >= part.length / 4,
  );
}

function couldBePassword(value: string): boolean {
  if (value.length < SHORTEST_SECRET || PLACEHOLDER.test(value)) return false;
  return value.length > LONGEST_WORD || !/^(?:[A-Za-z][a-z_-]*|[A-Z_]+|[\d.]+)$/.test(value);
}

function decoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("v") ?? text;
}

/**
 * Returns the secret parts of a setting's value. With `byLook`, a random-looking value counts whatever its name. That
 * suits a settings file, but not a data file.
 */
export function secretsInSetting(name: string, given: string, byLook: boolean): string[] {
  if (name === "PWD") return [];
  const value = given.trim();
  const words = wordsOf(name);
  const inUrls = passwordsInUrls(value)
    .filter(couldBePassword)
    .flatMap((password) => [password, decoded(password)]);
  // Rails calls its secret SECRET_KEY_BASE.
  const isDescribing = DESCRIBING_WORD.test(words.at(-1) ?? "") && !words.join("_").endsWith("key_base");
  if (isDescribing || words.some((word) => PUBLIC_WORD.test(word))) return inUrls;
  const isNamed = words.some((word) => SECRET_WORD.test(word));
  const isUrl = /^[a-z][\w+.:-]*:\/\//i.test(value);
  // A key in base64 may start with a slash too.
  if (PATH.test(value) && !(isNamed && /^[A-Za-z\d/]+$/.test(value) && looksRandom(value))) return [];
  const runs = isNamed || byLook ? (value.match(isUrl ? /[\w-]{16,}/g : /[\w+/-]{16,}={0,2}/g) ?? []) : [];
  return [...inUrls, ...(isNamed && !isUrl && couldBePassword(value) ? [value] : []), ...runs.filter(looksRandom)];
}
