import fc from "fast-check";

/** What people write about code, and Markdown has a meaning for. Each must reach the screen character for character. */
export const LITERALS = [
  ...[
    "<script>",
    "<style>",
    "<title>",
    "<textarea>",
    "<details>",
    "</p>",
    "<b hidden>",
    "Vec<String>",
    "<?php",
    "<![CDATA[",
  ],
  ...["<!-- note -->", "<!--", "![shot](a.png)", "![](b.png)", "[](c)", "[ref]: /url", "on[name](event)"],
  ...[
    "__init__.py",
    "__main__",
    "_private_",
    "src/**/*.js",
    "**/test/**",
    "*.sql",
    "*spec*",
    "a*b*c",
    "2**8",
    "**kwargs",
  ],
  ...["~/a~/b", "~5~", "C:\\_dir\\*", "\\.", "&amp;", "&#8203;", "&lt", "https://example.com/__a__/*b*"],
];
export const UNSEEN = [
  "\u200b",
  "\u200d",
  "\u202e",
  "\u2066",
  "\u00ad",
  "\ufeff",
  "\u{e0041}",
  "\ufe0f",
  "\u3164",
  "\x1b",
];

const MARKUP = [
  "**bold**",
  "*some words*",
  "`code`",
  '[text](http://example.com/to "title")',
  "~~gone~~",
  "word",
  "|",
  "#",
];
const STARTS = ["", "", "", "# ", "> ", "- ", "+ ", "7. ", "  - ", "- [x] ", "    ", "``` ", "| ", "[ref]: "];
const ENDS = ["\n", "\n\n", "\r\n", "\n---\n", " |\n|---|\n", "\n```\n", "\\\n", "  \n"];

const word = fc.oneof(
  fc.constantFrom(...LITERALS),
  fc.constantFrom(...MARKUP),
  fc.constantFrom(...UNSEEN.map((one) => `x${one}y`)),
);
const line = fc.tuple(
  fc.constantFrom(...STARTS),
  fc.array(word, { minLength: 1, maxLength: 4 }),
  fc.constantFrom(...ENDS),
);

/** A text, and the literals in it, in order. */
export const written = fc.array(line, { minLength: 1, maxLength: 6 }).map((all) => ({
  source: all.map(([start, words, end]) => start + words.join(" ") + end).join(""),
  literals: all.flatMap(([, words]) => words.filter((one) => LITERALS.includes(one))),
}));

/** What `shown` lacks of a text: a literal, or its letters and digits. Undefined if it lacks nothing. */
export function missingFrom(shown: string, { source, literals }) {
  let at = 0;
  for (const literal of literals) {
    at = shown.indexOf(literal, at);
    if (at < 0) return literal;
    at += literal.length;
  }
  const letters = (text) => text.replace(/[^a-z\d]/gi, "");
  return letters(shown) === letters(source) ? undefined : letters(source);
}
