import { expect, test, vi } from "vitest";
import { likelyFiles } from "../../src/engine/features/briefs/related.ts";
import { searchWork } from "../../src/engine/features/ladder/search/find.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const FILES = {
  "README.md": "# Hello\n\nBindings for C++, and a café. 日本語の説明. Привет, мир.\n",
  "lib/math.js": "export function add(a, b) {\n  return a + b; // An unclosed bracket is an error.\n}\n",
  "lib/address.js": "export function parseUrl(text) {\n  return new URL(text);\n}\n",
  "tools/read_config.py": "def load_settings():\n    return 'c'\n",
  "logo.png": "\0binarystuff",
};

async function found(who, query, more) {
  return (await who.call("ladder_search", { query, kinds: ["file"], ...more })).items.map(({ path }) => path);
}

test("any text is a query, and identifiers, paths and stems are understood", async () => {
  const { ada } = await createWorld({ files: FILES });
  const firsts = {
    "math.js": "lib/math.js",
    "c++": "README.md",
    '"unclosed': "lib/math.js",
    parseUrl: "lib/address.js",
    parse_url: "lib/address.js",
    "url parse": "lib/address.js",
    "parsing URLs": "lib/address.js",
    loadSettings: "tools/read_config.py",
    "tools/read_config.py": "tools/read_config.py",
    brack: "lib/math.js",
    "\0bracket' OR (NEAR*": "lib/math.js",
    CAFE: "README.md",
    説明: "README.md",
    привет: "README.md",
    binarystuff: undefined,
    "": undefined,
    "\0": undefined,
    "*%_\ud800": undefined,
    ["x".repeat(100_000)]: undefined,
  };
  for (const [query, first] of Object.entries(firsts)) expect.soft((await found(ada, query))[0], query).toBe(first);
});

test("pages join up into the whole list, and a function follows its file", async () => {
  const { ada } = await createWorld({ files: FILES });
  const query = "parseUrl lib";
  const { items } = await ada.call("ladder_search", { query });
  const paged = [];
  for await (const item of ada.client.list("ladder_search", { repo: REPO, query, limit: 1 })) paged.push(item);
  expect(items.length).toBeGreaterThan(2);
  expect(paged).toEqual(items);
  expect(await found(ada, "url parse", { kinds: ["file", "function"] })).toEqual([
    "lib/address.js",
    "lib/address.js#parseUrl",
  ]);
  expect(await found(ada, "url parse", { kinds: ["function"] })).toEqual(["lib/address.js#parseUrl"]);
});

test("a file's name finds it first, however many other files and Insights use that name", async () => {
  const callers = Array.from({ length: 40 }, (_, at) => [
    `app/url_ts_${at}.ts`,
    `// ${"src/net/url.ts ".repeat(30)}\n`,
  ]);
  const files = { ...Object.fromEntries(callers), "src/net/url.ts": "\n", "docs/README.md": "# README.md\n" };
  const { ada } = await createWorld({ files: { ...files, "README.md": "\n", "my notes.txt": "\n", _: "\n" } });
  await ada.call("insight_post", { kind: "trap", text: "url.ts ".repeat(30) });
  const firsts = {
    "url.ts": "src/net/url.ts",
    "URL.TS": "src/net/url.ts",
    url: "src/net/url.ts",
    "net/url.ts": "src/net/url.ts",
    "./src/net/url.ts": "src/net/url.ts",
    "README.md": "README.md",
    "docs/README.md": "docs/README.md",
    "my notes.txt": "my notes.txt",
    _: "_",
  };
  // On Cloudflare, the index of every repo follows a repo's own by a moment.
  await eventually(() => found(ada, "_", { repo: undefined })).toEqual(await found(ada, "_"));
  for (const [query, first] of Object.entries(firsts)) {
    expect.soft((await found(ada, query, { kinds: undefined }))[0], query).toBe(first);
    expect.soft((await found(ada, query, { repo: undefined }))[0], query).toBe(first);
  }
  const all = await found(ada, "url.ts", { limit: 100 });
  expect([all.length, new Set(all).size]).toEqual([41, 41]);
});

test("the words of earlier commits find a file, as it lands, moves and goes", async () => {
  const { ada, land, start, member } = await createWorld({ files: FILES });
  const change = async (message, files) => land(await ada.submit(files, { message }));
  const query = "Overflow on huge numbers";
  expect(await found(ada, query)).toEqual([]);
  // The index has only the titles of commits, so these words are known to the history alone.
  await change("Mend\n\nHuge numbers would overflow.", { "lib/math.js": "// Mended\n" });
  expect(await found(ada, query)).toEqual(["lib/math.js"]);
  expect(await found(ada, "overflow")).toEqual([]);
  await change("Move", { "lib/math.js": null, "lib/sums.js": "// Mended\n" });
  expect(await found(ada, query)).toEqual(["lib/sums.js"]);
  expect(await found(member(ada, (await start()).url), query)).toEqual(["lib/sums.js"]);
  await change("Remove", { "lib/sums.js": null });
  expect(await found(ada, query)).toEqual([]);
});

test("a brief has the files that usually change with the task's own", async () => {
  const { ada, land } = await createWorld({ files: FILES });
  for (const text of ["// One\n", "// Two\n"]) await land(await ada.submit({ "lib/math.js": text, "README.md": text }));
  const payload = { description: "Support quaternions", paths: ["README.md"] };
  const { id: ask } = await ada.call("ask_post", { kind: "work", payload });
  const { text } = await ada.call("ask_brief", { ask });
  expect(text).toContain("lib/math.js");
  expect(text).not.toMatch(/address\.js|read_config/);
});

test("a task's likely files are only files, best first, and none if nothing matches", async () => {
  const { ada } = await createWorld({ files: FILES });
  // A forge doesn't give out its engine, so take it from a search.
  const searches = vi.spyOn(searchWork, "run");
  await found(ada, "anything");
  const [engine, { repo }] = searches.mock.lastCall;
  const likely = (text, limit) => likelyFiles(engine, repo, text, limit);
  expect(await likely("Let parseUrl take a bracket", 5)).toEqual(["lib/address.js", "lib/math.js"]);
  expect(await likely("Let parseUrl take a bracket", 1)).toEqual(["lib/address.js"]);
  expect([await likely("Support quaternions", 5), await likely("", 5)]).toEqual([[], []]);
});

test("a search covers exactly the repos that the caller may read", async () => {
  const { ada, account, anonymous, seed } = await createWorld({ files: FILES });
  const { slug: open } = await ada.call("repo_create", { name: "open", visibility: "public" });
  await ada.push(seed, "HEAD:refs/heads/main", open);
  const [bob, eve] = [await account("bob", "viewer"), await account("eve")];
  const repos = async (who) =>
    (await who.call("ladder_search", { repo: undefined, query: "bracket", kinds: ["file"] })).items
      .map(({ repo }) => repo)
      .sort();
  await eventually(() => repos(bob)).toEqual([REPO, open]);
  expect([await repos(eve), await repos(anonymous)]).toEqual([[open], [open]]);
  await ada.call("role_revoke", { principal: bob.username });
  await ada.call("repo_delete", { repo: open });
  expect(await repos(bob)).toEqual([]);
});

test("the index follows edits, deletions and written summaries, and is what a reindex makes", async () => {
  const { ada, land, sandbox } = await createWorld({ files: FILES });
  await ada.call("ladder_edit", { path: "lib/math.js", summary: "Arithmetic" });
  expect([await found(ada, "arithmetic"), await found(ada, "bracket")]).toEqual([["lib/math.js"], ["lib/math.js"]]);
  await land(await ada.submit({ "lib/math.js": "// Quaternions\n", "tools/read_config.py": null }));
  await ada.call("insight_post", { kind: "trap", text: "Quaternions do not commute" });
  const search = async (query) =>
    (await ada.call("ladder_search", { query, kinds: ["file", "directory", "insight"] })).items;
  const state = () => Promise.all(["bracket", "config", "arithmetic", "quaternion", "lib url"].map(search));
  const before = await state();
  expect(before.slice(0, 3)).toEqual([
    [],
    [],
    [{ repo: REPO, path: "lib/math.js", kind: "file", summary: "Arithmetic", stale: true }],
  ]);
  expect(await ada.call("ladder_reindex")).toMatchObject({ insights: 1 });
  expect(await state()).toEqual(before);

  const cwd = await ada.clone();
  const note = JSON.stringify({ path: "README.md", kind: "file", summary: "Salutations" });
  await sandbox.git(["fetch", "--quiet", "origin", "refs/notes/*:refs/notes/*"], { cwd });
  await sandbox.git(["notes", "--ref=zz/ladder/code", "add", "-f", "-m", note, "HEAD:README.md"], { cwd });
  await ada.push(cwd, "refs/notes/zz/ladder/code");
  await ada.call("ladder_reindex");
  expect(await found(ada, "salutation")).toEqual(["README.md"]);
});

test("an Insight is posted once, found, and retired only by its author or a coordinator", async () => {
  const { ada, account } = await createWorld();
  const [bob, eve] = [await account("bob", "contributor"), await account("eve", "contributor")];
  const given = { kind: "trap", text: "The clock is frozen in tests", paths: ["test/**"] };
  const { id } = await bob.call("insight_post", given);
  expect((await eve.call("insight_post", given)).id).toBe(id);
  expect((await ada.history()).filter(({ type }) => type === "INSIGHT")).toMatchObject([{ id, ...given }]);
  expect(await found(eve, "frozen clocks", { kinds: undefined })).toEqual([id]);
  await refused(bob.call("insight_post", { kind: "trap", text: "x", lane: "nowhere" }), 404, "lane_not_found");

  await refused(eve.call("insight_retire", { insight: id }), 403, "not_your_insight");
  await bob.call("insight_retire", { insight: id, reason: "Thawed" });
  await refused(ada.call("insight_retire", { insight: id }), 409, "insight_retired");
  await refused(ada.call("insight_retire", { insight: "insight-none" }), 404, "insight_not_found");
  await ada.call("insight_retire", { insight: (await eve.call("insight_post", given)).id });
  expect(await found(eve, "frozen clocks", { kinds: undefined })).toEqual([]);
  expect((await eve.call("insight_list")).items).toEqual([]);
  expect((await eve.call("insight_list", { retired: true })).items).toMatchObject([
    { id, retired: { by: bob.username, reason: "Thawed" } },
    { retired: { by: ada.username } },
  ]);
  expect((await ada.call("repo_check")).findings).toEqual([]);
});

test("a brief carries this repo's related rungs and Insights, under a budget", async () => {
  const { ada, land } = await createWorld({ files: FILES });
  await ada.call("ladder_edit", { path: "lib/address.js", summary: "Reads ``` addresses" });
  await land(await ada.submit({ "lib/address.js": `${FILES["lib/address.js"]}// Later\n` }));
  const { slug: other } = await ada.call("repo_create", { name: "other" });
  await ada.call("lane_create", { id: "side", name: "Side", objective: "" });
  const insight = (text, more) => ada.call("insight_post", { kind: "norm", text, ...more });
  await insight("GENERAL");
  await insight("BY-PATH", { paths: ["tools"] });
  await insight("BY-FOUND-FILE", { paths: ["lib/address.js"] });
  await insight("BY-WORDS: ports in a URL", { lane: "side" });
  await insight("UNRELATED-PATH", { paths: ["docs/**"] });
  await insight("UNRELATED-LANE", { lane: "side" });
  await insight("UNRELATED-REPO: ports in a URL", { repo: other });
  await ada.call("insight_retire", { insight: (await insight("UNRELATED-RETIRED")).id });
  const payload = { description: "Let parseUrl take a port", paths: ["tools/read_config.py"] };
  const { id: ask } = await ada.call("ask_post", { kind: "work", payload });
  const { text } = await ada.call("ask_brief", { ask });
  expect(text).toMatch(/````\ntools\/read_config.py\n/);
  expect(text).toContain("lib/address.js (stale: the code has changed since)\n  Reads ``` addresses");
  for (const mark of ["GENERAL", "BY-PATH", "BY-FOUND-FILE", "BY-WORDS"]) expect(text).toContain(mark);
  expect(text).not.toMatch(/UNRELATED|math\.js/);

  const change = await ada.submit({ "tools/new.py": "pass\n" });
  const review = (await ada.call("ask_brief", { ask: change.review_ask })).text;
  expect(review).toMatch(/\+pass[\s\S]*BY-PATH/);
  expect(review).not.toMatch(/Related code|BY-FOUND-FILE/);

  for (let number = 0; number < 20; number++) await insight(`${number} ${"words ".repeat(300)}`);
  const crowded = (await ada.call("ask_brief", { ask })).text;
  expect(crowded).toContain("BY-PATH");
  expect(crowded.length).toBeLessThan(text.length + 6_000);
});
