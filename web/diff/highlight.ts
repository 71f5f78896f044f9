import { useQuery } from "@tanstack/react-query";
import type { createLowlight } from "lowlight";
import { createContext } from "react";

type Highlighter = ReturnType<typeof createLowlight>;
type Node = ReturnType<Highlighter["highlight"]>["children"][number];

const LONGEST_HIGHLIGHTED = 500_000;

export interface Token {
  text: string;
  kind?: string;
}

/** Lines that are highlighted together, since a string or a comment may span any number of them. */
export interface Chunk {
  language: string;
  lines: string[];
  tokens?: Token[][];
}

/** Returns a function that adds the next line of one side of a file to a new chunk. */
export function chunkFor(path: string): (text: string) => { chunk: Chunk; at: number } {
  const chunk: Chunk = { language: path.replace(/^.*[./]/s, "").toLowerCase(), lines: [] };
  return (text) => ({ chunk, at: chunk.lines.push(text) - 1 });
}

export const Highlighting = createContext<Highlighter | undefined>(undefined);

/** Undefined until the grammars have loaded. Code shows plain meanwhile. */
export function useHighlighter(): Highlighter | undefined {
  return useQuery({
    queryKey: ["highlighter"],
    staleTime: Infinity,
    queryFn: async () => (await import("./grammars.ts")).highlighter,
  }).data;
}

function tokenise(highlighter: Highlighter, { language, lines }: Chunk): Token[][] {
  const source = lines.join("\n");
  if (source.length > LONGEST_HIGHLIGHTED || !highlighter.registered(language)) return [];
  const tokens: Token[][] = [[]];
  function visit(node: Node, kind?: string): void {
    if (node.type === "element") {
      for (const child of node.children) visit(child, (node.properties.className as string[])[0]);
    } else if (node.type === "text") {
      for (const [index, text] of node.value.split("\n").entries()) {
        if (index > 0) tokens.push([]);
        tokens.at(-1)?.push({ text, kind });
      }
    }
  }
  for (const node of highlighter.highlight(language, source, { prefix: "" }).children) visit(node);
  return tokens;
}

export function tokensAt(highlighter: Highlighter | undefined, chunk: Chunk, at: number): Token[] {
  if (highlighter) chunk.tokens ??= tokenise(highlighter, chunk);
  const [text = "", tokens] = [chunk.lines[at], chunk.tokens?.[at]];
  // Use the tokens only if they add up to the exact line, so that a bug in a grammar can't change what a reviewer
  // reads.
  return tokens && tokens.map((token) => token.text).join("") === text ? tokens : [{ text }];
}
