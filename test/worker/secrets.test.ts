import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { BY_DEFAULT } from "../support/confinement.ts";
import { fingerprintIn, githubToken, madeUp } from "../support/made-up-keys.ts";
import { createProject, REPO } from "./project.ts";

const [apiKey, password, login] = [madeUp("api"), "s3cr3t pw!", madeUp("login")];

/** What the database, the repos and the shards hold, as text. */
async function stored({ sandbox }) {
  const script =
    'cat state/zz.db*; for repo in repos/*/*; do git --git-dir "$repo" cat-file --batch-all-objects --batch; done';
  return (await sandbox.run("sh", ["-c", `(${script}) | tr -cd '[:print:]'`], { cwd: sandbox.home })).stdout;
}

test("nothing that a run was handed is stored, whichever way it comes out", async () => {
  const run = 'echo "check: $SERVICE_KEY"; cat .env; exit 1';
  const project = await createProject({
    confine: true,
    files: { ".gitignore": ".env\n" },
    // The check fails on the head too, and the coordinator waits for the head to be tried four more times.
    limits: { red_head_pause_seconds: 0.05 },
  });
  const { sandbox, call, post } = project;
  await call("policy_set", {
    policy: { setup: "cat .env || true", checks: [{ name: "test", run, env: ["SERVICE_KEY"] }] },
  });
  const cwd = sandbox.path("mine");
  await sandbox.ok(["repo", "clone", REPO, cwd], project.server());
  writeFileSync(`${cwd}/.env`, `PORT=3000\nDEBUG=true\nDB_PASSWORD="${password}"\n`);
  mkdirSync(sandbox.path("codex"));
  writeFileSync(sandbox.path("codex/auth.json"), JSON.stringify({ tokens: { access_token: login } }));
  const script = `#!/bin/sh
printf %s "$SERVICE_KEY" | cut -c1-9 | tr -d '\\n'; sleep 0.1; printf %s "$SERVICE_KEY" | cut -c10-
base64 .env; cat "$CODEX_HOME/auth.json"; echo; echo ${githubToken()} >&2
echo work >> work.txt; git add work.txt; git commit -qm "Use $SERVICE_KEY"
echo '{"insights": ["Try '$SERVICE_KEY'"], "findings": [{"text": "'$SERVICE_KEY'", "evidence": "e", "place": "p"}]}' > "$ZZ_RESULT"`;
  writeFileSync(sandbox.path("codex-wrapper"), script, { mode: 0o755 });
  const ask = await post("Work");
  await project.server().client.call("agent_create", { name: "coordinator" });
  await call("role_grant", { principal: "coordinator", role: "maintainer" });
  const env = { ...project.server().env, ...BY_DEFAULT, SERVICE_KEY: apiKey, CODEX_HOME: sandbox.path("codex") };
  const flags = ["--once", "--agent", sandbox.path("codex-wrapper"), "--copy", ".env", "--env", "SERVICE_KEY"];
  await sandbox.ok(["work", ...flags], { cwd, env });

  const log = (await call("ask_log", { ask, limit: 1_000 })).items.map(({ text }) => text).join("");
  expect(log).toContain('PORT=3000\nDEBUG=true\nDB_PASSWORD="[secret: DB_PASSWORD]"');
  for (const name of ["SERVICE_KEY", "access_token", "GitHub Token"]) expect(log).toContain(`[secret: ${name}]`);
  const changeset = await project.changeset(ask);
  expect(changeset.message).toContain("Use [secret: SERVICE_KEY]");
  expect(changeset.own_checks.failure.output).toContain("check: [secret: SERVICE_KEY]");
  expect((await call("insight_list")).items).toMatchObject([{ text: "Try [secret: SERVICE_KEY]" }]);

  await call("ask_answer", { ask: changeset.review_ask, action: "grant" });
  await sandbox.zz(["work", "--role", "coordinator", "--until-idle", "--env", "SERVICE_KEY"], { cwd, env });
  expect(JSON.stringify(await call("history_list", { limit: 1_000 }))).toMatch(/"(RED_HEAD|failed_checks)"/);
  const everything = await stored(project);
  expect(everything).toContain("[secret: SERVICE_KEY]");
  for (const secret of [apiKey, apiKey.slice(9), password, login, githubToken()])
    expect(everything).not.toContain(secret);
});

test("a change with a handed value goes back to the agent, and then to the task, with no attempt spent", async () => {
  const project = await createProject();
  const { post, work, task, call, read } = project;
  const env = { SERVICE_KEY: apiKey };
  const leak = 'echo fine > fine.txt; printf "one\\nkey = $SERVICE_KEY\\n" > config.txt';
  const mended = await post("Mended");
  await work(
    `if grep -q '"config.txt:2" (SERVICE_KEY' "$ZZ_BRIEF"; then echo env > config.txt; else ${leak}; fi`,
    ["--once"],
    env,
  );
  expect(await read("config.txt", { changeset: (await task(mended)).changeset })).toBe("env\n");

  const ask = await post("Stubborn");
  expect(await work(leak, ["--once"], env)).toContain("sent back, with no attempt spent");
  const { feedback, draft, ...sentBack } = await task(ask);
  expect(sentBack).toMatchObject({ state: "open", attempts: 0, changeset: null });
  expect(feedback).toMatchObject([{ kind: "secret", text: expect.stringContaining('"config.txt:2"') }]);
  expect((await call("changeset_get", { changeset: draft })).write_set).toEqual(["fine.txt"]);
  await work(leak, ["--until-idle"], env);
  expect(await task(ask)).toMatchObject({ state: "needs_attention", attempts: 0 });
  expect(await stored(project)).not.toContain(apiKey);

  const zz = (...args) => project.sandbox.ok([...args, "-R", REPO], project.server());
  await zz("secret", "allow", fingerprintIn(feedback[0].text), "--reason", "A public test key");
  expect(await zz("secret", "list")).toContain("A public test key");
  await zz("ask", "retry", ask);
  expect(await work(leak, ["--once"], env)).toContain("submitted");
});

test("a question, and the draft that is kept with it, have no secret", async () => {
  const project = await createProject();
  const ask = await project.post("Ask");
  const agent = `echo fine > fine.txt; echo $SERVICE_KEY >> log.txt; echo '{"question": "Is '$SERVICE_KEY' right?"}' > "$ZZ_RESULT"`;
  await project.work(agent, ["--once"], { SERVICE_KEY: apiKey });
  const { attention, draft } = await project.task(ask);
  expect(attention).toContain("Is [secret: SERVICE_KEY] right?");
  expect((await project.call("changeset_get", { changeset: draft })).write_set).toEqual(["fine.txt"]);
  expect(await stored(project)).not.toContain(apiKey);
});
