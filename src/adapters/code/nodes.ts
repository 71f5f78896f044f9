import type { Snapshot, Unit } from "../../code/facts.ts";
import { Reads } from "../../code/graph/reads.ts";
import { JobFailure } from "../../code/pool.ts";
import type { GraphNode } from "../../engine/schema/working-tables.ts";
import { graphKey, NO_SYMBOL } from "../../engine/schema/working-tables.ts";
import { addToGroup } from "../../protocol/groups.ts";
import { quote } from "../../protocol/refusal.ts";
import { fileClue, folderClue, nameClue } from "./clues.ts";
import { OverBudget } from "./snapshot.ts";

function recordingReads(files: Snapshot): { files: Snapshot; clues(): string[] } {
  const [paths, folders, names] = [new Set<string>(), new Set<string>(), new Set<string>()];
  function recording<T>(asked: Set<string>, ask: (key: string) => T): (key: string) => T {
    return (key) => {
      asked.add(key);
      return ask(key);
    };
  }
  return {
    files: {
      has: recording(paths, files.has),
      text: recording(paths, files.text),
      facts: recording(paths, files.facts),
      list: recording(folders, files.list),
      named: recording(names, files.named),
    },
    clues: () => [
      ...new Set([[...paths].map(fileClue), [...folders].map(folderClue), [...names].map(nameClue)].flat()),
    ],
  };
}

async function usesOf(files: Snapshot, path: string): Promise<Pick<GraphNode, "uses" | "unanalysed">> {
  const facts = await files.facts(path);
  if (!facts) return { uses: [], unanalysed: `${quote(path)} is too large to parse.` };
  const bySymbol = new Map<string, Unit[]>([[NO_SYMBOL, []]]);
  for (const unit of facts.units) {
    for (const name of unit.names.length > 0 ? unit.names : [NO_SYMBOL]) addToGroup(bySymbol, name, unit);
  }
  // An import that no declaration uses, such as a re-export, belongs to the file as a whole.
  const mentioned = new Set(facts.units.flatMap(({ mentions }) => mentions.map((one) => one.split(".")[0])));
  const unused = facts.imports.filter(({ as }) => !mentioned.has(as));
  const uses: GraphNode["uses"] = [];
  let doubt = facts.broken ? `${quote(path)} does not parse.` : undefined;
  for (const [symbol, units] of bySymbol) {
    const reads = new Reads(files);
    await reads.add(path, units, symbol === NO_SYMBOL ? unused : []);
    uses.push({ symbol, paths: reads.area.paths(), symbols: reads.area.symbols() });
    doubt ??= reads.doubt;
  }
  return { uses, unanalysed: doubt ?? null };
}

/** What each declaration of a source file uses. Undefined if there is no such file. */
export async function nodeOf(snapshot: Snapshot, path: string): Promise<GraphNode | undefined> {
  if (!(await snapshot.has(path))) return undefined;
  const { files, clues } = recordingReads(snapshot);
  const found = await usesOf(files, path).catch((error: unknown) => {
    if (error instanceof JobFailure || error instanceof OverBudget) return { uses: [], unanalysed: error.message };
    throw error;
  });
  return { key: graphKey(path), path, ...found, clues: clues() };
}
