import { firstLine, titleOf as plainTitleOf } from "../../src/protocol/text.ts";
import { UNSEEN_IN_PROSE } from "../../src/protocol/words/unseen.ts";
import "./visible.css";
import type { ReactNode } from "react";

/** Matches characters that are invisible, look like a space, or reorder text. Tabs are excluded. */
const UNSEEN = /((?![\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}])/gu;
const NAMES: Record<string, string> = { "\r": "CR", "\n": "LF" };

function nameOf(character: string): string {
  return NAMES[character] ?? `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Like `Visible`, but returns a plain string, as a title needs. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (character) => `⟨${nameOf(character)}⟩`);
}

export function subjectOf(message: string): string {
  return visible(firstLine(message.trim()) || "No message");
}

/** A message after its subject. */
export function bodyOf(message: string): string {
  return message.trim().split(/\r?\n/).slice(1).map(visible).join("\n").trim();
}

/** The first line of someone's text, short enough for a list. */
export function titleOf(text: string): string {
  return plainTitleOf(text).replace(UNSEEN_IN_PROSE, visible);
}

/** Code or a name, with each unseen character replaced by a mark that names it. */
export function Visible({ text }: { text: string }): ReactNode {
  return withMarks(text, UNSEEN);
}

/** Like `Visible`, for prose. Line breaks, other kinds of space and emoji joiners are left as they are. */
export function Prose({ text = "" }: { text?: string }): ReactNode {
  return withMarks(text.replaceAll("\r\n", "\n"), UNSEEN_IN_PROSE);
}

function withMarks(text: string, unseen: RegExp): ReactNode {
  return text.split(unseen).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <span key={index} className="unseen" data-text={piece} data-tone={piece === "\r" ? undefined : "warn"}>
        {nameOf(piece)}
      </span>
    ),
  );
}
