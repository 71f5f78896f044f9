import type { ReactNode } from "react";
import { Fragment, useMemo } from "react";
import type { ImageMention } from "./markdown-images.ts";
import { imageFinder } from "./markdown-images.ts";
import { Prose } from "./visible.tsx";
import "./markdown.css";
import Slugger from "github-slugger";
import { createElement } from "react";
import { type Element, linksDefinedIn, markdownTree, type Piece, textOf } from "./markdown-tree.ts";

/** What goes before an anchor's name in its element's id, so that a file can't take an id of the app's own. */
export const ANCHOR = "file-";

const MOST_IMAGES = 100;
const LONGEST_WITH_IMAGES = 20_000;

/** What a file's Markdown may refer to. Its functions get relative addresses only. */
export interface Surroundings {
  link(href: string, children: ReactNode): ReactNode;
  image(mention: ImageMention): ReactNode;
}

/** The state of drawing one file. */
interface FileDrawing extends Surroundings {
  slugs: Slugger;
  imagesIn(text: string): ImageMention[];
  imagesLeft: number;
}

function isRelative(href: string): boolean {
  return !/^(?:[^/?#]*:|\/\/|$)/.test(href);
}

/** The text of a paragraph, a heading, a cell or a list's item, without its code and the blocks inside it. */
function proseOf(pieces: readonly Piece[]): string {
  const isProse = ({ tag }: Element): boolean => ["a", "span", "strong", "em", "del"].includes(tag);
  return pieces
    .map((piece) => (typeof piece === "string" ? piece : isProse(piece) ? proseOf(piece.children) : " "))
    .join("");
}

/** The images and anchors of a block. Their source stays in its text. */
function extrasOf({ tag, children }: Element, file: FileDrawing): ReactNode[] {
  const text = /^(?:p|div|td|th|h\d)$/.test(tag) ? proseOf(children) : "";
  const anchors = [...text.matchAll(/<\w+\s[^<>]{0,200}?\b(?:name|id)=["']([^"']+)/g)].map(([, name]) => (
    <span id={ANCHOR + name?.toLowerCase()} />
  ));
  const mentions = text.length > LONGEST_WITH_IMAGES ? [] : file.imagesIn(text).filter(({ href }) => isRelative(href));
  const images = mentions.filter(() => file.imagesLeft-- > 0).map(file.image);
  return [...anchors, ...images].map((extra, key) => <Fragment key={key}>{extra}</Fragment>);
}

/** The words of a heading, from which its anchor is made. */
function headingText(pieces: readonly Piece[]): string {
  return pieces
    .map((piece) => (typeof piece === "string" ? piece : piece.className === "mark" ? "\0" : textOf([piece])))
    .join("")
    .replace(/ ?\0/g, "")
    .trim();
}

function draw(pieces: readonly Piece[], file?: FileDrawing): ReactNode {
  return pieces.map((piece, key) => {
    if (typeof piece === "string") return <Prose key={key} text={piece} />;
    const { tag, className, href, align, children } = piece;
    if (file && href && isRelative(href)) return <Fragment key={key}>{file.link(href, draw(children, file))}</Fragment>;
    const props = {
      key,
      className,
      align,
      // What scrolls sideways must be within a keyboard's reach.
      tabIndex: tag === "pre" || tag === "table" ? 0 : undefined,
      id: file && /^h\d$/.test(tag) ? ANCHOR + file.slugs.slug(headingText(children)) : undefined,
      ...(href && /^(?:https?|mailto):/i.test(href) && { href, rel: "noreferrer nofollow" }),
    };
    return children.length > 0
      ? createElement(tag, props, file && extrasOf(piece, file), draw(children, file))
      : createElement(tag, props);
  });
}

/**
 * What a user or an agent wrote, whole. HTML and images show as their source, so nothing runs or loads. In a file, the
 * repo's own images show as well.
 */
export function Markdown({ text, file }: { text: string; file?: Surroundings }): ReactNode {
  const drawn = useMemo(() => {
    if (!file) return draw(markdownTree(text));
    const links = linksDefinedIn(text);
    return draw(markdownTree(text, links), {
      ...file,
      slugs: new Slugger(),
      imagesIn: imageFinder(links),
      imagesLeft: MOST_IMAGES,
    });
  }, [text, file]);
  // A file's lines are wrapped for an editor, while a line break in a message is meant.
  return <div className={file ? "markdown" : "markdown verbatim"}>{drawn}</div>;
}
