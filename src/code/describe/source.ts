import { posix } from "node:path";
import { counted } from "../../protocol/text.ts";
import type { FileFacts, FileText } from "../describe.ts";
import type { SourceLanguage } from "../languages.ts";
import { withSyntaxTree } from "../parse.ts";
import { type Contents, type Declaration, readContents } from "./declarations.ts";
import type { Dialect, Noun } from "./dialect.ts";
import { DIALECTS } from "./dialects.ts";
import { type Draft, finishParts } from "./parts.ts";
import { listed, sentencesOf } from "./prose.ts";
import { testsIn } from "./tests.ts";
import { lineCount } from "./unparsed.ts";

const NAMES_LISTED = 6;
const SENTENCES = 3;
/** Functions and classes are listed first, then types, and then values. */
const RANKS: Partial<Record<Noun, number>> = { class: 1, function: 1, value: 3 };
const MAIN_DECLARATION_BONUS = 1.5;
/** "Makes a name" starts with a verb. "Options for a name" and "This is a name" do not. */
const STARTS_WITH_VERB =
  /^(?!This|Its|As|Always|Perhaps|Sometimes)[A-Za-z][a-z]*[^\Wsu]s (?!(of|for|are|that|which|in|to|from|by|with|and|or|is|used|\w+ed)\b)/;

/** Merges consecutive overloads into one declaration, and drops a prototype whose definition is in the file. */
function withoutRepeats(declarations: Declaration[]): Declaration[] {
  const joined: Declaration[] = [];
  for (const one of declarations) {
    const last = joined.at(-1);
    if (last?.name !== one.name || last.noun !== one.noun) joined.push({ ...one });
    else
      Object.assign(last, {
        end: one.end,
        lines: [last.lines[0], one.lines[1]],
        doc: last.doc || one.doc,
        hasBody: one.hasBody,
      });
  }
  const defined = new Set(joined.filter(({ hasBody }) => hasBody).map(({ name }) => name));
  return joined.filter(({ name, noun, hasBody }) => hasBody || noun !== "function" || !defined.has(name));
}

/** A module that holds other declarations, but no methods and no doc comment, is only a namespace. */
function withoutNamespaces(declarations: Declaration[]): Declaration[] {
  const owners = new Set(declarations.map(({ owner }) => owner));
  return declarations.filter(
    ({ name, noun, doc, end }, at) =>
      noun !== "module" || doc || owners.has(name) || (declarations[at + 1]?.start ?? end) >= end,
  );
}

const ownName = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** Returns the doc comment's first sentence if it reads well after the declaration's name, as "makes a name." does. */
function predicateOf({ name, doc }: Declaration): string | undefined {
  const [sentence = ""] = sentencesOf(doc, 1);
  const subject = `${ownName(name)} `;
  const rest = sentence.startsWith(subject) ? sentence.slice(subject.length) : sentence;
  const isPredicate = STARTS_WITH_VERB.test(rest) || /^(is|will|can) /.test(rest);
  return isPredicate ? rest.charAt(0).toLowerCase() + rest.slice(1) : undefined;
}

/**
 * Returns the file's exports, or all its top-level declarations if it has none. A declaration ranks higher if the file
 * is named after it, or if it fills over half of the file.
 */
function mainDeclarations(
  path: string,
  { declarations, exports }: Contents,
): { shown: Declaration[]; arePublic: boolean } {
  const folded = (name: string): string => name.replace(/[\W_]/g, "").toLowerCase();
  const stem = folded(posix.basename(path).replace(/\..*/, ""));
  const chars = declarations.reduce((last, { end }) => Math.max(last, end), 0);
  const rank = ({ name, noun, start, end }: Declaration): number =>
    (RANKS[noun] ?? 2) - (folded(name) === stem || end - start > chars / 2 ? MAIN_DECLARATION_BONUS : 0);
  const names = new Set(declarations.map(({ name }) => name));
  const top = declarations.filter(({ owner }) => !(owner && names.has(owner)));
  const open = top.filter(({ name, isPublic }) => isPublic || exports.names.has(name));
  const arePublic = open.length + exports.names.size > 0;
  const unique = new Map((arePublic ? open : top).toReversed().map((one) => [one.name, one]));
  return { shown: [...unique.values()].sort((a, b) => rank(a) - rank(b) || a.start - b.start), arePublic };
}

function describeContents(path: string, contents: Contents, dialect: Dialect): string[] {
  const { declarations, exports } = contents;
  const { shown, arePublic } = mainDeclarations(path, contents);
  const declared = new Set(shown.map(({ name }) => name));
  const undeclared = [...exports.names].filter((name) => !declared.has(name));
  const names = [...shown.map(({ call }) => call), ...undeclared];
  const passedOn = exports.sources.size > 0 ? [`Re-exports from ${listed([...exports.sources], NAMES_LISTED)}.`] : [];
  if (names.length === 0) return passedOn;

  const isHeader = /\.(h|hh|hpp|hxx|pyi)$/.test(path);
  const verb = dialect.hasExports && arePublic ? "Exports" : isHeader ? "Declares" : "Defines";
  const [main] = shown;
  const predicate = main && predicateOf(main);
  const [doc] = sentencesOf(main?.doc ?? "", 1);
  if (!main || names.length > 1) {
    const told = main && doc && (predicate ? `${main.name} ${predicate}` : `${main.name}: ${doc}`);
    return [`${verb} ${listed(names, NAMES_LISTED)}.`, ...passedOn, ...(told && main.noun !== "value" ? [told] : [])];
  }
  const subject = main.noun === "function" || main.noun === "value" ? main.call : `the ${main.noun} ${main.name}`;
  const own = declarations.filter(({ owner, noun }) => owner === main.name && noun === "function");
  const open = own.filter(({ isPublic }) => isPublic);
  const methods = (open.length > 0 ? open : own.filter(({ signature }) => !/\bprivate\b/.test(signature)))
    .map(({ name }) => name.slice(main.name.length + 1))
    .filter((name) => !/^[_#~]|^(constructor|initialize)$/.test(name) && name !== main.name);
  const distinct = [...new Set(methods)];
  return [
    `${verb} ${main.name === "default" && main.noun === "value" ? "a default value" : subject}${predicate ? `, which ${predicate}` : doc ? `: ${doc}` : "."}`,
    ...(distinct.length > 0
      ? [`It has the ${distinct.length > 1 ? "methods" : "method"} ${listed(distinct, NAMES_LISTED)}.`]
      : []),
    ...passedOn,
  ];
}

function draftOf(text: string, { name, noun, owner, call, signature, doc, start, end, lines }: Declaration): Draft {
  const summary = sentencesOf(doc, 1)[0] ?? `The ${owner && noun === "function" ? "method" : noun} ${call}.`;
  return { name, kind: "function", summary, signature, lines, text: text.slice(start, end), rank: owner ? 1 : 0 };
}

export function describeSource({ path, text }: FileText, language: SourceLanguage): Promise<FileFacts> {
  const dialect = DIALECTS[language.grammar] as Dialect;
  return withSyntaxTree(language.grammar, text, (root) => {
    const found = readContents(root, text, language, dialect);
    const declarations = withoutNamespaces(withoutRepeats(found.declarations));
    const tests = testsIn(path, text, root, found.declarations);
    const holds = tests ? [tests] : describeContents(path, { ...found, declarations }, dialect);
    const sentences = [...sentencesOf(found.about, holds.length > 1 ? 1 : 2), ...holds].slice(0, SENTENCES);
    return {
      summary:
        sentences.join(" ") ||
        `${counted(lineCount(text), "line")} of ${language.name}, in which no declaration was found.`,
      parts: finishParts(declarations.filter(({ noun }) => noun !== "value").map((one) => draftOf(text, one))),
    };
  });
}
