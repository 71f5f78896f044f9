import { Lexer, type Token } from "marked";
import { counted } from "../../protocol/text.ts";
import type { FileFacts } from "../describe.ts";
import { type Draft, finishParts } from "./parts.ts";
import { clipped, listed, sentencesOf } from "./prose.ts";
import { lineCount } from "./unparsed.ts";

const SECTIONS_LISTED = 6;
const INLINE_CHARS = 2_000;
const FRONT_MATTER = /^---\n(?:.*\n)*?---(?:\n|$)/;

const ENTITIES = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', nbsp: " ", ensp: " ", emsp: " ", mdash: "—" }),
);

interface Section {
  title: string;
  depth: number;
  start: number;
  line: number;
  prose?: string;
}

function wordsOf(tokens: Token[]): string {
  return tokens
    .map((token) => {
      if (token.type === "image" || token.type === "html") return "";
      if (token.type === "br") return " ";
      if ("tokens" in token && token.tokens) return wordsOf(token.tokens);
      const text: string = "text" in token ? token.text : "";
      return token.type === "text" ? text.replace(/&(\w+);/g, (entity, name) => ENTITIES.get(name) ?? entity) : text;
    })
    .join("");
}

/** Converts inline Markdown to plain text, dropping badges, images and HTML tags. */
function plain(markdown: string): string {
  const inline = markdown
    .slice(0, INLINE_CHARS)
    .replace(/\[?!\[[^\]]*\](\([^)]*\)|\[[^\]]*\])(\](\([^)]*\)|\[[^\]]*\]))?/g, "")
    .replace(/\[([^\]]+)\]\[[^\]]*\]/g, "$1");
  return wordsOf(Lexer.lexInline(inline)).trim();
}

function proseIn(token: Token): string | undefined {
  if (token.type === "blockquote") return token.tokens?.map(proseIn).find(Boolean);
  if (token.type === "list") return token.items[0]?.tokens.slice(0, 1).map(proseIn)[0];
  const words = token.type === "paragraph" || token.type === "text" ? plain(token.text) : "";
  // A row of links is navigation.
  const isProse = /\p{L}{2}/u.test(words && token.raw.slice(0, INLINE_CHARS).replace(/\[.*\](\(.*\)|\[.*\])/g, ""));
  return isProse && !/^\[!\w+\]/.test(words) ? words : undefined;
}

/** Splits a document into sections. The first is the text before any heading. */
function sectionsOf(text: string): [Section, ...Section[]] {
  const [matter = ""] = FRONT_MATTER.exec(text) ?? [];
  const stated = (key: string): string | undefined =>
    new RegExp(`^${key}: *["']?(\\w.*?)["']?$`, "m").exec(matter)?.[1];
  let last: Section = { title: stated("title") ?? "", prose: stated("description"), depth: 0, start: 0, line: 1 };
  const sections: [Section, ...Section[]] = [last];
  let offset = matter.length;
  for (const token of new Lexer().blockTokens(text.slice(offset))) {
    // The lexer may drop text or change its spacing, so search for each token instead of adding up their lengths.
    const start = text.indexOf(token.raw, offset);
    if (start >= 0) offset = start + token.raw.length;
    const title = token.type === "heading" && start >= 0 && plain(token.text);
    if (title) {
      last = { title, depth: token.depth, start, line: last.line + lineCount(text.slice(last.start, start)) };
      sections.push(last);
    } else last.prose ??= proseIn(token);
  }
  return sections;
}

function draftOf(text: string, section: Section, next: Section | undefined): Draft {
  const { title, depth, start, line, prose } = section;
  const body = text.slice(start, next?.start).trimEnd();
  const lines = lineCount(body);
  const summary = sentencesOf(prose ?? "", 1)[0] ?? `The section "${clipped(title)}", of ${counted(lines, "line")}.`;
  return { name: title, kind: "lines", summary, lines: [line, line + lines - 1], text: body, rank: depth };
}

export function describeMarkdown(source: string): FileFacts {
  const text = source.replaceAll("\r\n", "\n").replaceAll("\r", " ");
  const [preface, ...sections] = sectionsOf(text);
  const [first, ...others] = sections;
  const heading = !preface.title && first && others.every(({ depth }) => depth > first.depth) ? first : undefined;
  const chapters = heading ? others : sections;
  const top = chapters.reduce((least, { depth }) => Math.min(least, depth), Infinity);
  const titles = chapters.filter(({ depth }) => depth === top).map(({ title }) => title.replace(/[:.]$/, ""));

  const title = clipped(preface.title || heading?.title || "");
  const opening = sentencesOf(heading?.prose ?? preface.prose ?? first?.prose ?? "", titles.length > 0 ? 1 : 2).join(
    " ",
  );
  const needsTitle = !opening.toLowerCase().includes(title.toLowerCase());
  const about = needsTitle ? (opening ? `${title}: ${opening}` : sentencesOf(title, 1)[0]) : opening;
  const covers = titles.length > 0 && `Covers ${listed(titles, SECTIONS_LISTED)}.`;

  // A section holds its subsections.
  const open: Section[] = [];
  const ends = new Map<Section, Section>();
  for (const section of sections) {
    while ((open.at(-1)?.depth ?? 0) >= section.depth) ends.set(open.pop() as Section, section);
    open.push(section);
  }
  return {
    summary: [about, covers].filter(Boolean).join(" ") || `${counted(lineCount(text), "line")} of Markdown.`,
    parts: finishParts(sections.map((section) => draftOf(text, section, ends.get(section)))),
  };
}
