const SENTENCE_CHARS = 240;
const NAME_CHARS = 80;
/** Only this much of a comment or paragraph is looked at, which also bounds the cost of every pattern here. */
const READ_CHARS = 2_000;

const LICENCE =
  /copyright\s+(\(c\)|©|\d{4})|^\W*copyright\b|©|\(c\) (\d{4}|[A-Z]\w+ [A-Z])|SPDX-|all rights reserved|@licen[cs]e\b|\blicen[cs]ed (under|to)\b|\b(MIT|BSD|Apache|GNU|Public)[\w -]{0,20} licen[cs]e|\bLICENSE file|is free software|permission is hereby granted|redistribution and use/im;
const LEGAL_WORD = /licen[cs]|warrant|copyright|permission|distribut|author|contributors|written by|https?:/i;
/** Matches directives for tools, and lines that are only decoration. */
const NOT_PROSE =
  /^(!|\[!\[|\[[^\]]+\]: |<br>|([Mm]odule )?[Dd]ependencies\.?$|[Ii]mports\.?$|eslint|biome-|prettier-|tslint|jshint|istanbul |c8 |@ts-|@flow|@jsx|<reference|global \w+[,:]|go:\w|\+build|nolint|NOLINT|clang-format|-\*-|(en)?coding[:=]|vim?:|frozen_string_literal|typed:|rubocop:|:\w+:$|pylint:|mypy:|ruff:|flake8:|noqa|type: |shellcheck |#?(end)?region\b|[^\p{L}\p{N}]+$|[\w./-]+\.\w{1,4}$)/u;
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|etc|vs|cf|Inc|Mr|Dr|\.\.))[.!?](?=\s|$)|。/;

export function clipped(text: string, chars: number = NAME_CHARS): string {
  const line = text
    .slice(0, READ_CHARS)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length <= chars ? line : `${line.slice(0, chars - 1).replace(/\s\S{0,20}$|[\ud800-\udbff]$/, "")}…`;
}

/** As in "a, b and c", or "a, b and 3 more". */
export function listed(names: readonly string[], most: number): string {
  const shown = (names.length > most + 1 ? names.slice(0, most) : names).map((name) => clipped(name));
  const last = shown.length < names.length ? `${names.length - most} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(", ")} and ${last}` : (last ?? "");
}

/** Returns up to `most` sentences, each ending in punctuation. */
export function sentencesOf(prose: string, most: number): string[] {
  const sentences: string[] = [];
  for (let rest = clipped(prose, READ_CHARS); rest && sentences.length < most; ) {
    const end = (SENTENCE_END.exec(rest)?.index ?? rest.length) + 1;
    const sentence = clipped(rest.slice(0, end), SENTENCE_CHARS);
    sentences.push(/[.!?。…]$/.test(sentence) ? sentence : `${sentence.replace(/[:;,]$/, "")}.`);
    rest = rest.slice(end).trim();
  }
  return sentences;
}

const isLicence = (comment: string): boolean => LICENCE.test(comment.slice(0, READ_CHARS));

function bareLine(line: string): string {
  return line
    .replace(/^\s*(\/\*+!?|\/\/+!?|\*+(?!\/)|#+|=(begin|end))|\*+\/\s*$/g, "")
    .replace(/<\/?(summary|para|p|code|c|b|i|em|tt)>|[@\\](brief|file(overview)?|description)\b/g, "")
    .replace(/^\s*[-=*#]{3,}|[-=*#]{3,}\s*$/g, "")
    .trim();
}

/** Removes the licence text from a comment. A file's description often follows its licence in the same comment. */
export function afterLicence(comment: string): string {
  if (!isLicence(comment)) return comment;
  if (comment.length > READ_CHARS) return "";
  const paragraphs = comment.split(/\n[ \t*/#]*\r?\n/);
  return paragraphs.slice(paragraphs.findLastIndex((one) => LEGAL_WORD.test(one) || isLicence(one)) + 1).join("\n\n");
}

/** The first paragraph of a comment or docstring, without its markers, tags and markup. */
export function proseOf(comment: string): string {
  const lines: string[] = [];
  for (const raw of comment.slice(0, READ_CHARS).split("\n")) {
    const line = bareLine(raw);
    const isText = line !== "" && (!NOT_PROSE.test(line) || (lines.length > 0 && /^[\w./-]+\w$/.test(line)));
    if (isText && /^([@\\]\w|:\w+( [^:]*)?:( |$)|<(param|returns|remarks|typeparam|inheritdoc)|```|>>>)/.test(line))
      break;
    if (isText) lines.push(line);
    else if (lines.length > 0) break;
  }
  return lines
    .join(" ")
    .replace(
      /\{@\w+\s+#?([^}]*)\}|<(?:see|\w*paramref) \w+="([^"]*)"\s*\/>|\[(`[^`]*`)\](?:\([^)]*\)|\[\w+\])?/g,
      "$1$2$3",
    )
    .replace(/:\w+:`~?([^`]*)`/g, "`$1`");
}
