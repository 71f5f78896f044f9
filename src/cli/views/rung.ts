import { isEmbedded, type Rung } from "../../protocol/nouns/rung.ts";
import { bold, dim, headline, indented, pathText, shortCommit, type Text, table, yellow } from "../../terminal/text.ts";

const CHILDREN_SHOWN = 200;

function writerOf({ written_by, stale }: Rung): Text {
  const who = written_by?.name ?? "the parser";
  return [dim(`by ${who}`), stale ? yellow("  (the code has changed since)") : ""];
}

function section(title: string, rows: Text[][]): Text[] {
  return rows.length === 0 ? [] : ["", bold(title), ...table(rows).map((line) => ["  ", line])];
}

function childRow(parent: Rung, child: Rung["children"][number]): Text[] {
  const path = isEmbedded(child) ? child.path : child.ref;
  const name = pathText(path.startsWith(parent.path) ? path.slice(parent.path.length + 1) : path);
  if (!isEmbedded(child)) return [name];
  return [name, dim(child.lines?.join("–") ?? ""), [headline(child.summary), child.stale ? yellow(" (stale)") : ""]];
}

export function rungLines(rung: Rung): Text[] {
  const more = rung.children.length - CHILDREN_SHOWN;
  return [
    [bold(pathText(rung.path)), `  ${rung.kind}  `, writerOf(rung)],
    ...(rung.signature ? indented(rung.signature) : []),
    ...indented(rung.summary),
    ...section("Holds", [
      ...rung.children.slice(0, CHILDREN_SHOWN).map((child) => childRow(rung, child)),
      ...(more > 0 ? [[dim(`and ${more} more`)]] : []),
    ]),
    ...section(
      "Sources",
      rung.sources.map(({ kind, ref, title = "", author = "" }) => [
        kind === "commit" ? shortCommit(ref) : `${kind} ${ref}`,
        headline(title),
        dim(author),
      ]),
    ),
  ];
}
