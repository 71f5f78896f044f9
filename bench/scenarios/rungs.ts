import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { withSyntaxTree } from "../../src/code/parse.ts";
import type { Rung } from "../../src/protocol/nouns/rung.ts";
import { host, readRung } from "../hosted-repo.ts";
import { compared, rateOf, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { peakMemoryMib } from "../usage.ts";
import type { Files } from "../workload.ts";

const FILES = 5_000;
const MAX_MEMORY_MIB = 1024;

/** Real code: zz's own source, over and over. Each copy gains a function, so that no two files are alike. */
function copiesOfSource(): Files {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .sort()
    .map((path) => ({ path, text: readFileSync(join("src", path), "utf8") }));
  return new Map(
    Array.from({ length: FILES }, (_, at) => {
      const { path, text } = sources[at % sources.length] as (typeof sources)[number];
      const own = `/** Marks ${basename(path)}. */\nexport function mark${at}(): void {}\n`;
      return [`copy-${Math.floor(at / sources.length)}/${path}`, `${text}\n${own}`];
    }),
  );
}

/** Files a second for tree-sitter alone, on one thread, with its grammar already loaded. */
async function bareRate(files: Files): Promise<number> {
  const parse = (text: string): Promise<void> => withSyntaxTree("typescript", text, () => {});
  await parse("");
  return rateOf(files.size, async () => {
    for (const text of files.values()) await parse(text);
  });
}

export const rungs: Scenario = {
  name: "rungs",
  work: "Code rungs for 5,000 files",
  async run(dir) {
    const files = copiesOfSource();
    const bare = await bareRate(files);
    return withServer(dir, [], async (server) => {
      const { repo } = await host(server, "rungs", files);
      const read = (path: string): Promise<Rung> => readRung(server, repo, path);
      const rate = await rateOf(FILES, () => read("_repo"));
      const memoryMib = peakMemoryMib(server.pid);
      for (const [at, path] of [...files.keys()].entries())
        if (at % 50 === 49) assert.equal((await read(`${path}#mark${at}`)).summary, `Marks ${basename(path)}.`);
      const result = compared(rate, { name: "parsing alone", rate: bare, times: 0.5 });
      return {
        ...result,
        measured: `${result.measured}, ${memoryMib} MiB`,
        target: `${result.target}, ${MAX_MEMORY_MIB} MiB`,
        met: result.met && memoryMib < MAX_MEMORY_MIB,
      };
    });
  },
};
