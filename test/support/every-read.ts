import { REPO } from "./world.ts";

const WHOLE = ["repo_get", "repo_status", "policy_get", "tripwire_list", "budget_get", "board_read"];
const LISTS = [
  "target_list",
  "role_list",
  "history_list",
  "report_list",
  "insight_list",
  "findings_list",
  "secret_list",
];
const SEARCHES = ["slugify", "permalinks", "accents", "title"];

/** What a restore is right to change: the address, and the one entry that it adds. */
function lasting(operation, answer) {
  const before = (entries) => entries.filter(({ type }) => type !== "RESTORED");
  if (operation === "history_list") return before(answer);
  if (operation === "lane_get") return { ...answer, history: before(answer.history).slice(-99) };
  const { clone_url: _address, seq: _newest, ...rest } = answer;
  return operation === "repo_get" || operation === "repo_status" ? rest : answer;
}

/** One read's answer. A list is read to its end. */
export async function answerTo(client, { operation, input }) {
  if (!operation.endsWith("_list") || operation === "tripwire_list")
    return lasting(operation, await client.call(operation, { repo: REPO, ...input }));
  const items = [];
  for await (const item of client.list(operation, { repo: REPO, ...input })) items.push(item);
  return lasting(operation, items);
}

/** Every read of what a mirror carries, each with its answer. */
export async function readEverything(client) {
  const reads = [];
  async function read(operation, input = {}) {
    const answer = await answerTo(client, { operation, input });
    reads.push({ operation, input, answer });
    return answer;
  }
  for (const operation of [...WHOLE, ...LISTS]) await read(operation);
  await read("insight_list", { retired: true });
  for (const noun of ["lane", "ask", "task", "changeset", "vote", "cascade", "venue"]) {
    for (const { id } of await read(`${noun}_list`)) {
      await read(`${noun}_get`, { [noun]: id });
      if (noun === "changeset") await read("changeset_diff", { changeset: id });
    }
  }
  for (const seat of ["A", "B", "C"]) await read("seat_get", { seat });
  for (const { agent } of await read("trust_list")) await read("trust_get", { agent });
  for (const { decision } of reads.find(({ operation }) => operation === "history_list").answer) {
    if (!decision) continue;
    await read("decision_get", { commit: decision.commit });
    // The Ladder describes the default branch only.
    if ((decision.target ?? "main") === "main") await read("ladder_read", { path: decision.commit, kind: "changeset" });
  }
  for (const path of ["_repo", "src", "src/slug.js", "src/title.js", "notes.txt"]) await read("ladder_read", { path });
  for (const operation of ["file_read", "ladder_why", "graph_get"]) await read(operation, { path: "src/slug.js" });
  for (const query of SEARCHES) await read("ladder_search", { query });
  return reads;
}

/** Says which read an assertion is about. */
export const nameOf = ({ operation, input }) => `${operation} ${JSON.stringify(input)}`;
