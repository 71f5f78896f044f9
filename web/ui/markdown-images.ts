import type { Links } from "marked";
import { Lexer, type MarkedToken, type Token } from "marked";

export interface ImageMention {
  href: string;
  alt: string;
  /** In pixels, if HTML gives them. */
  width?: number;
  height?: number;
}

function attribute(tag: string, name: string): string {
  return new RegExp(`\\s${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)'|([^\\s>]+))`, "i").exec(tag)?.slice(1).join("") ?? "";
}

function imageOfTag(tag: string): ImageMention {
  const [width, height] = ["width", "height"].map(
    (name) => Number(attribute(tag, name).replace(/px$/, "")) || undefined,
  );
  return { href: attribute(tag, "src"), alt: attribute(tag, "alt"), width, height };
}

function imagesAmong(tokens: readonly Token[]): ImageMention[] {
  return (tokens as MarkedToken[]).flatMap((token) => {
    if (token.type === "image") return { href: token.href, alt: token.text };
    if (token.type === "html") return /^<img\s/i.test(token.raw) ? imageOfTag(token.raw) : [];
    return "tokens" in token ? imagesAmong(token.tokens ?? []) : [];
  });
}

/** Returns a function that finds the images which a piece of the source asks for, in Markdown or in HTML. */
export function imageFinder(links: Links): (piece: string) => ImageMention[] {
  const lexer = new Lexer();
  lexer.tokens.links = links;
  return (piece) => (/!\[|<img/i.test(piece) ? imagesAmong(lexer.inlineTokens(piece)) : []);
}
