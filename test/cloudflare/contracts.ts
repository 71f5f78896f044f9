import { gitContract } from "../git/contract.ts";
import { storageContract } from "../store/contract.ts";

/** D1 has only copies of repos' rows. No engine writes a repo there, and no text in it is long. */
const NOT_FOR_D1 = [
  "writers of one repo take turns",
  "a repo's text of megabytes is kept whole, and counts in full towards a page",
];

/** Every test of each port's contract, by its adapter and its name. The Worker runs them, and Vitest asks for each in turn. */
export function contractTests({ expect, objectDatabase, d1, repositories } = {}) {
  const tests = new Map();
  const adding =
    (adapter, except = []) =>
    (name, run) =>
      except.includes(name) || tests.set(`${adapter}: ${name}`, run);
  storageContract({ test: adding("a Durable Object"), expect, openDatabase: objectDatabase });
  storageContract({ test: adding("D1", NOT_FOR_D1), expect, openDatabase: d1 });
  gitContract({ test: adding("the git service"), expect, openRepositories: repositories });
  return tests;
}
