import { isFolder } from "../../../git-objects/tree.ts";
import { pathOfSymbol, symbolAt } from "../../../protocol/nouns/footprint.ts";
import { MAX_USERS_LISTED } from "../../../protocol/operations/graph.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { conflict, missing, quote } from "../../../protocol/refusal.ts";
import type { CodeReader } from "../../ports/code.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { GraphNode } from "../../schema/working-tables.ts";
import { graphKey, NO_SYMBOL } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { followGraph, GRAPH_CURSOR, pathsWith } from "./follow.ts";

const BUILD_WAIT_MS = 30_000;

type Uses = GraphNode["uses"][number];

function catchUp({ engine, repo }: RepoCall): Promise<void> {
  return new Promise((resolve, reject) => {
    let fail: (error: unknown) => void = reject;
    const timer = setTimeout(() => {
      fail = (error) => void (engine.closing.aborted || engine.onError(error));
      const message = `The dependency graph of ${repo.slug} is still being built.`;
      reject(conflict("graph_building", message, "Ask again. It goes on from where it has got to."));
    }, BUILD_WAIT_MS);
    followGraph(engine, repo)
      .then(resolve, (error: unknown) => fail(error))
      .finally(() => clearTimeout(timer));
  });
}

function targetsOf({ paths, symbols }: Uses): string[] {
  const partly = new Set(symbols.map(pathOfSymbol));
  return [...symbols, ...paths.filter((path) => !partly.has(path))];
}

async function usersOf(
  state: RepoState,
  code: CodeReader,
  file: string,
  symbol: string | undefined,
): Promise<string[]> {
  const users: string[] = [];
  for (const path of await pathsWith(state, code.fileClue(file))) {
    if (symbol === undefined && path === file) continue;
    for (const uses of (await state.rows("graphNodes").get(graphKey(path)))?.uses ?? []) {
      if (!uses.paths.includes(file)) continue;
      if (symbol === undefined || targetsOf(uses).some((to) => to === file || to === symbolAt(file, symbol)))
        users.push(uses.symbol === NO_SYMBOL ? path : symbolAt(path, uses.symbol));
    }
  }
  return users.sort();
}

export async function readGraph(call: RepoCall, given: string): Promise<Output<"graph_get">> {
  await catchUp(call);
  const commit = (await call.read((state) => state.rows("cursors").get(GRAPH_CURSOR)))?.at;
  const isFile = async (path: string): Promise<boolean> => {
    const entry = commit ? await call.git.entryAt(commit, path) : null;
    return entry !== null && !isFolder(entry);
  };
  const file = given.includes("#") && !(await isFile(given)) ? pathOfSymbol(given) : given;
  if (!commit || !(await isFile(file)))
    throw missing(
      "file_not_found",
      `${call.repo.slug} has no file ${quote(file)}.`,
      "Give a file's path from the repo's root. Look around with: zz ladder show",
    );
  const symbol = file === given ? undefined : given.slice(file.length + 1);
  const code = await call.engine.code();
  return call.read(async (state) => {
    const { uses = [], unanalysed = null } = (await state.rows("graphNodes").get(graphKey(file))) ?? {};
    const symbols = uses.map((one) => one.symbol).filter((name) => name !== NO_SYMBOL);
    if (symbol !== undefined && !symbols.includes(symbol))
      throw missing(
        "symbol_not_found",
        `${quote(file)} has no top-level declaration ${quote(symbol)}.`,
        "List those that it has with: zz ladder deps FILE",
      );
    const isOutside = (to: string): boolean => to !== file && !to.startsWith(`${file}#`);
    const targets =
      symbol === undefined
        ? uses.flatMap(targetsOf).filter(isOutside)
        : uses.filter((one) => one.symbol === symbol).flatMap(targetsOf);
    const users = await usersOf(state, code, file, symbol);
    return {
      path: given,
      commit,
      symbols,
      uses: [...new Set(targets)].sort(),
      used_by: users.slice(0, MAX_USERS_LISTED),
      used_by_total: users.length,
      unanalysed,
    };
  });
}
