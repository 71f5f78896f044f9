import { operations } from "../../src/protocol/operations/registry.ts";
import { onCloudflare } from "./database.ts";
import { QUESTION, sit } from "./seats.ts";
import { createWorld, eventually, lines } from "./world.ts";

const FILES = {
  "README.md": "# Text tools\n",
  "notes.txt": lines(20),
  "package.json": '{ "name": "text-tools" }\n',
  "src/slug.js": "/** Makes a URL-safe name. */\nexport function slugify(text) {\n  return text.toLowerCase();\n}\n",
};
export const BACKLOG = {
  source: "TODO.md",
  tasks: [
    { key: "trim", description: "Trim spaces" },
    { key: "pad", description: "Pad columns", after: ["trim"] },
  ],
};
const reason = "For the record";

async function tasks({ ada, bo, inSeconds, advance, drain }) {
  const task = await ada.post("Transliterate accents");
  await ada.call("ask_edit", { ask: task, priority: 2, not_before: inSeconds(60) });
  advance(61);
  await drain();
  await eventually(async () => (await ada.ask(task)).state).toBe("ready");
  const { claim } = await bo.claim(task);
  await bo.call("cost_report", { ask: task, usd: 0.25 });
  await bo.call("ask_release", { ask: task, failed: true, reason: "The model is down" });
  await bo.call("runner_pause", { cause: "outage", reason, seconds: 1, excuse: [{ ask: task, claim: claim.id }] });
  await bo.claim(task);
  await ada.call("hold", { ask: task, reason });
  await ada.call("resume", { ask: task });
  await bo.call("ask_release", { ask: task, question: "Which alphabets?" });
  await ada.call("ask_retry", { ask: task, note: "Latin" });
  await ada.call("ask_cancel", { ask: await ada.post("Not needed"), reason });
}

async function reviews({ ada, bo, mia, land, drain, policy, inSeconds }) {
  const request = (kind, { id }, more) => ada.call("ask_post", { kind, payload: { changeset: id, reason }, ...more });
  const title = 'import { slugify } from "./slug.js";\nexport const title = slugify("A title");\n';
  const twice = await bo.submit({ "src/title.js": title }, { ask: await ada.post("Add a title") });
  await ada.answer((await request("review_request", twice)).id, "grant");
  const lazy = await request("change_request", twice, { deadline: inSeconds(3_600) });
  await mia.call("vote_cast", { vote: lazy.id, value: "-1", reason });
  await ada.answer(lazy.id, "deny", { reason });
  await mia.approve(twice);
  await land(twice);

  await ada.deny(await bo.submit({ "denied.txt": "no\n" }, { ask: await ada.post("Be denied") }));
  await mia.call("veto", { ask: (await bo.submit({ "vetoed.txt": "no\n" })).review_ask, reason });
  await land(
    await bo.submit({ "notes.txt": lines(20, { 3: "Bo's" }) }),
    await mia.submit({ "notes.txt": lines(20, { 3: "Mia's" }) }, { ask: await ada.post("Collide") }),
  );

  await policy({ auto_merge: { on_approval: false } });
  const cleared = await bo.submit({ "src/cleared.txt": "cleared\n" });
  await ada.approve(cleared);
  await ada.answer(cleared.submit_ask, "complete");
  await policy({ auto_merge: { on_approval: true }, checks: [{ name: "test", run: "false" }] });
  await land(await bo.submit({ "src/patient.txt": "patient\n" }));
  await policy({ checks: [] });
  await drain();
}

async function shortcuts({ ada, bo, mia, drain, policy, sandbox }) {
  await policy({ auto_merge: { occ_fast_path: true, min_trust_for_fast_path: 0.4 } });
  await bo.submit({ "src/fast.txt": "fast\n" });
  await drain();
  await policy({ auto_merge: { occ_fast_path: false } });

  const cwd = await ada.clone();
  await sandbox.commit(cwd, { "pushed.txt": "pushed\n" });
  await sandbox.git(["push", "--quiet"], { cwd });
  const granted = { "granted.txt": "granted\n" };
  await mia.call("merge_grant_issue", { changeset: (await bo.submit(granted)).id });
  await sandbox.commit(cwd, granted);
  await sandbox.git(["push", "--quiet", bo.gitUrl(), "HEAD:main"], { cwd });
}

async function targetsAndStacks({ ada, bo, land, drain, policy, sandbox }) {
  await policy({ targets: ["release-*"] });
  await sandbox.git(["push", "--quiet", "origin", "HEAD:refs/heads/release-1"], { cwd: await ada.clone() });
  const lower = await ada.changeset(await bo.submit({ "src/lower.txt": "first\n" }));
  const upper = await bo.submit({ "src/upper.txt": "upper\n" }, { base: lower.head });
  await ada.approve(upper);
  const revised = await bo.submit({ "src/lower.txt": "second\n" }, { revises: lower.id, base: lower.base });
  await eventually(async () => (await ada.changeset(upper)).state).toBe("moved");
  await land(revised);
  await drain();
  await land(await bo.call("backport", { id: revised.id, to: "release-1" }));
}

async function additionsThatConflict({ ada, bo, land }) {
  await land(await ada.submit({ NEWS: "start\n" }));
  const { head: withNews } = await ada.call("repo_get");
  await land(await ada.submit({ NEWS: "start\nfirst\n" }));
  for (const word of ["one", "two", "three"]) await bo.submit({ NEWS: `start\n${word}\n` }, { base: withNews });
}

async function lanes({ ada, bo, land, drain }) {
  const lane = "parser";
  await ada.call("lane_create", { id: lane, name: "Parser", objective: "Parse", review_gate: "end_of_lane" });
  await bo.submit({ "parser/lex.txt": "lex\n" }, { ask: await ada.post("Lex", { lane }) });
  await drain();
  await land(...(await ada.call("changeset_list", { lane, state: "in_review" })).items);

  await ada.call("lane_create", { id: "docs", name: "Docs", objective: "Explain", budget: { cap_usd: 1 } });
  await ada.call("lane_create", { id: "guide", name: "Guide", objective: "Teach", origin: "docs" });
  await ada.call("tripwire_set", {
    tripwire: { id: "spend", lane: "docs", when: { budget_exceeded: true }, action: "review" },
  });
  await ada.call("cost_report", { ask: await ada.post("Write the guide", { lane: "guide" }), usd: 2 });
  await ada.call("lane_update", { lane: "docs", budget: { cap_usd: 5 } });
}

async function decomposition({ ada, bo, land }) {
  const ask = await ada.post("Add plurals");
  await ada.claim(ask);
  const { parts } = await ada.call("ask_decompose", {
    ask,
    parts: [
      { id: "rules", description: "Write the rules" },
      { description: "List the exceptions", after: ["rules"] },
    ],
  });
  await land(await bo.submit({ "plurals/rules.txt": "rules\n" }, { ask: parts[0].id }));
}

async function incident({ ada, bo, mia, agent, land, drain }) {
  const rogue = await agent(ada, "rogue");
  const bad = await rogue.submit({ "bad.txt": "bad\n" }, { ask: await ada.post("Do no harm") });
  await land(bad);
  const lane = "extras";
  await ada.call("lane_create", { id: lane, name: "Extras", objective: "Add more", review_gate: "end_of_lane" });
  const [good, sly] = [await ada.post("Be good", { lane }), await ada.post("Be sly", { lane })];
  await bo.submit({ "good.txt": "good\n" }, { ask: good });
  await rogue.submit({ "sly.txt": "sly\n" }, { ask: sly });
  await drain();
  await land(...(await ada.call("changeset_list", { lane, state: "in_review" })).items);
  await rogue.submit({ "worse.txt": "worse\n" });
  await rogue.claim(await ada.post("Be dropped"));
  const report = await bo.call("report_file", { kind: "tainted", changeset: bad.id, reason });
  await mia.call("report_judge", { report: report.id, verdict: "uphold" });
  for (const verb of ["stop", "drop", "roll"]) await ada.call(verb, { agent: rogue.username, reason });
  await drain();
}

async function cascade({ ada }) {
  const { slug: repo } = await ada.call("repo_create", { name: "app", visibility: "public" });
  async function landDownstream(content, more) {
    const { head: base } = await ada.call("repo_get", { repo });
    const change = { repo, base, message: "Use text-tools", files: [{ path: "package.json", content }], ...more };
    await ada.call("ask_answer", {
      repo,
      ask: (await ada.call("changeset_submit", change)).review_ask,
      action: "grant",
    });
    await ada.call("queue_drain", { repo });
  }
  await landDownstream('{ "dependencies": { "text-tools": "1" } }\n');
  const { id } = await ada.call("cascade_start", { description: "Take text-tools 2", confirm: [repo] });
  const state = async () => (await ada.call("cascade_get", { cascade: id })).targets[0].state;
  await eventually(state).toBe("active");
  const { items } = await ada.call("ask_list", { repo, lane: id, kind: "work" });
  await landDownstream('{ "dependencies": { "text-tools": "2" } }\n', { ask: items[0].id });
  await eventually(async () => (await ada.call("lane_get", { lane: id })).status).toBe("merged");
}

async function knowledge({ ada, mia }) {
  await ada.call("insight_post", { kind: "trap", text: "slugify keeps accents", paths: ["src/slug.js"] });
  const outdated = await ada.call("insight_post", { kind: "norm", text: "Use tabs in slugify" });
  await ada.call("insight_retire", { insight: outdated.id, reason });
  for (const digit of "01") await ada.call("secret_allow", { fingerprint: digit.repeat(16), reason });
  await ada.call("secret_disallow", { fingerprint: "0".repeat(16) });
  await ada.call("ladder_build");
  await ada.call("ladder_edit", { path: "src/slug.js", summary: "Turns titles into permalinks." });
  const vote = await ada.call("vote_open", { subject: "Adopt the guide" });
  for (const voter of [ada, mia]) await voter.call("vote_cast", { vote: vote.id, value: "+1" });
  await ada.call("repo_update", { description: "Text tools" });
}

async function board({ ada, bo, mia, land }) {
  const [a, b, c] = [await sit(bo, "slugs", { owns: ["slugs/**"] }), await sit(mia, "tests"), await sit(ada, "docs")];
  await a.call("seat_update", { status: "Reading" });
  const { id: item } = await a.post(["B", "C"], "Are dashes right?", { all: true });
  for (const reader of [b, c]) await reader.call("board_handle", { item });
  await b.call("blocker_clear", { blocker: (await b.call("blocker_raise", { text: "The tests hang" })).id });
  const { id: question } = await a.call("question_post", { to: "C", questions: [QUESTION] });
  await c.call("question_decline", { question, to: "B" });
  await b.call("question_answer", { question, answers: [1] });
  await c.call("seat_leave");

  const { id: venue } = await a.call("venue_open", { subject: "Separators" });
  await b.call("venue_say", { venue, text: "Dashes" });
  await a.call("venue_conclude", { venue, outcome: "Use dashes" });
  await b.call("venue_sign", { venue });
  const [{ ask }] = (await a.call("venue_plan", { venue, checklist: [{ text: "Use dashes", owner: "A" }] })).checklist;
  await bo.claim(ask);
  await bo.call("findings_post", { ask, assumptions: ["Titles are short"] });
  await land(await bo.submit({ "slugs/separator.txt": "-\n" }, { ask }));
  await a.call("venue_absorb", { venue });

  await a.post(["B"], "A fixture, please", { kind: "artifact", expects: "file:src/lines.txt" });
  await a.call("question_post", { questions: [QUESTION] });
}

async function purges({ ada, bo }) {
  const text = "hunter2-is-the-password";
  await bo.submit({ "login.txt": `${text}\n` }, { ask: await ada.post(`Log in with ${text}`) });
  await ada.call("purge", { text, reason });
  await ada.call("purge", { changeset: (await bo.submit({ "customers.csv": "private\n" })).id, reason });
}

/** Work that is under way in every manner but a claim, which a restore would release. */
async function unfinished({ ada, bo, drain }) {
  await ada.call("ask_import", BACKLOG);
  const task = await ada.post("Count words");
  const after = await ada.post("Count lines", { depends_on: [task] });
  const change = await bo.submit({ "src/words.txt": "words\n" }, { ask: task });
  const lane = "printer";
  await ada.call("lane_create", { id: lane, name: "Printer", objective: "Print", review_gate: "end_of_lane" });
  const [begun, rest] = [await ada.post("Indent", { lane }), await ada.post("Wrap", { lane })];
  await bo.submit({ "printer/indent.txt": "indent\n" }, { ask: begun });
  const vote = (await ada.call("vote_open", { subject: "Rename the repo" })).id;
  await ada.call("vote_cast", { vote, value: "+1" });
  await ada.call("hold", { lane: "docs", reason });
  await drain();
  return { after, change, lane, rest, vote };
}

async function leaveOfAbsence({ ada, account }) {
  const { username } = await account("al", "viewer");
  await ada.call("account_disable", { username });
  await ada.call("account_enable", { username });
  await ada.call("role_revoke", { principal: username });
}

/** A record is then rewritten only if its own entries are noticed, and never by luck along with another's. */
function checkpointAfterCommands(client) {
  const { call } = client;
  client.call = async (name, input, options) => {
    const result = await call(name, input, options);
    if (operations[name].writes && input.repo) await call("repo_export", { repo: input.repo });
    return result;
  };
}

/** A world whose repo has used every verb, and the work that is still `open` in it. */
export async function playEveryVerb({ checkpointEachStep = false } = {}) {
  const world = await createWorld({ files: FILES, checks: "always" });
  let skewSeconds = 0;
  const stage = {
    ...world,
    bo: await world.account("bo", "contributor"),
    mia: await world.account("mia", "maintainer"),
    policy: (policy) => world.ada.call("policy_set", { policy }),
    inSeconds: (seconds) => new Date(Date.now() + (skewSeconds + seconds) * 1_000).toISOString(),
    advance(seconds) {
      skewSeconds += seconds;
      world.advance(seconds);
    },
  };
  if (checkpointEachStep) for (const { client } of [stage.ada, stage.bo, stage.mia]) checkpointAfterCommands(client);
  for (const act of [
    tasks,
    reviews,
    shortcuts,
    targetsAndStacks,
    additionsThatConflict,
    lanes,
    decomposition,
    incident,
    cascade,
    knowledge,
    board,
    ...(onCloudflare ? [] : [purges]),
    leaveOfAbsence,
  ]) {
    await act(stage);
  }
  const open = await unfinished(stage);
  await world.ada.call("repo_export");
  return { ...stage, open };
}
