import { describe, expect, test } from "vitest";
import { operations } from "../../src/protocol/operations/registry.ts";
import { onCloudflare, onPostgres } from "../support/database.ts";
import { IN_REPO, OUTSIDE, STANDINGS } from "../support/every-operation.ts";
import { refsIn } from "../support/refs.ts";
import { sized } from "../support/size.ts";
import { createWorld, REPO } from "../support/world.ts";

const ROLES = ["viewer", "contributor", "maintainer", "owner"];
const NEVER_MADE = REPO.replace("hello", "never");

const outcomeOf = (attempt) =>
  attempt.then(
    () => ({ status: 200 }),
    (error) => ({ status: error.status, code: error.code, message: error.message, hint: error.hint }),
  );

function expectedStatus(who, least, visibility) {
  const role = who === "stranger" && visibility === "public" ? "viewer" : who;
  if (role === "stranger") return 404;
  if (role !== "anonymous" && least === "admin") return 403;
  if (role !== "anonymous") return ROLES.indexOf(role) >= ROLES.indexOf(least) ? 200 : 403;
  if (least !== "reader") return 401;
  return visibility === "public" ? 200 : 404;
}

test("every operation has a row in the access tables", () => {
  expect([...Object.keys(IN_REPO), ...Object.keys(OUTSIDE)].sort()).toEqual(Object.keys(operations).sort());
});

/** On PostgreSQL the point is that every operation runs, which one repo shows. */
const VISIBILITIES = onPostgres ? sized(["private"], ["private", "public"]) : ["private", "public"];

describe.each(VISIBILITIES)("in a %s repo", (visibility) => {
  test("each operation admits exactly its Roles, a refusal changes nothing, and what is hidden reads as never made", {
    timeout: 300_000,
  }, async () => {
    const files = { "README.md": "# Hello\n", "package.json": '{"dependencies": {"lib": "1"}}' };
    const world = await createWorld({ files, repo: { visibility } });
    const { ada, account, forge, sandbox } = world;
    await account("other");
    const scene = { ...world, change: await ada.submit({ "a.txt": "a\n" }) };
    const callers = { anonymous: world.anonymous, stranger: await account("stranger") };
    for (const role of ROLES) callers[role] = await account(role, role);
    // The test looks at the repo thousands of times between its requests, so it asks the forge directly.
    const actor = await forge.authenticate(ada.token);
    const look = (name) => forge.invoke(name, { repo: REPO }, { actor });
    const dir = `${sandbox.home}/repos/${REPO}`;
    const state = async () => [
      (await look("repo_status")).seq,
      await look("shard_list"),
      await Promise.resolve(world.beforeUseOf?.(dir)).then(() => refsIn(dir, /^refs\/(heads\/main$|zz\/)/)),
    ];

    expect(Object.keys((await state())[2])).toContain("refs/heads/main");

    for (const [name, [least, inputFor = () => ({})]] of Object.entries(IN_REPO)) {
      for (const [who, caller] of Object.entries(callers)) {
        const usual = expectedStatus(who, least, visibility);
        const expected = onCloudflare && name === "purge" && usual === 200 ? 409 : usual;
        const input = await inputFor(scene, caller);
        const before = expected !== 200 && operations[name].writes && (await state());
        const outcome = await outcomeOf(caller.call(name, input));
        expect.soft(outcome.status, `${name} as ${who}: ${outcome.message}`).toBe(expected);
        if (before) expect(await state(), `${name} as ${who}`).toEqual(before);
        if (visibility === "private" && !ROLES.includes(who)) {
          const absent = await outcomeOf(caller.call(name, { ...input, repo: NEVER_MADE }));
          expect.soft(JSON.stringify(outcome)).toBe(JSON.stringify(absent).replaceAll(NEVER_MADE, REPO));
        }
        // A viewer has few claims to spare.
        if (name !== "repo_delete" && operations[name].access === "viewer")
          for (const { ask } of (await look("repo_status")).claims) await ada.call("ask_release", { ask });
      }
    }
  });

  test("git and the repo list follow the same Roles", async () => {
    const { anonymous, account, url, ada } = await createWorld({ repo: { visibility } });
    const callers = { anonymous, stranger: await account("stranger") };
    for (const role of ROLES) callers[role] = await account(role, role);
    const shard = (await ada.shard()).slug;
    async function advertise({ token }, slug, service) {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const response = await fetch(`${url}/${slug}.git/info/refs?service=git-${service}`, { headers });
      return { status: response.status, text: (await response.text()).replaceAll(slug, "SLUG") };
    }
    for (const [who, caller] of Object.entries(callers)) {
      const reads = expectedStatus(who, "reader", visibility) === 200;
      expect((await caller.call("repo_list")).items.map(({ slug }) => slug)).toEqual(reads ? [REPO] : []);
      const [fetching, pushing] = [
        await advertise(caller, REPO, "upload-pack"),
        await advertise(caller, REPO, "receive-pack"),
      ];
      // Git offers its credentials only after a 401.
      expect(fetching.status, who).toBe(reads ? 200 : who === "anonymous" ? 401 : 404);
      expect(pushing.status, who).toBe(expectedStatus(who, "maintainer", visibility));
      if (reads) continue;
      expect(fetching).toEqual(await advertise(caller, NEVER_MADE, "upload-pack"));
      expect(pushing).toEqual(await advertise(caller, NEVER_MADE, "receive-pack"));
      expect(await advertise(caller, shard, "upload-pack")).toEqual(
        await advertise(caller, `${NEVER_MADE}[x]`, "upload-pack"),
      );
    }
  });
});

test("outside a repo, each operation admits exactly the callers that it should", async () => {
  const world = await createWorld({ files: null });
  const { ada, anonymous, account, agent } = world;
  const callers = [anonymous, await agent(ada, "bot"), await account("bob"), ada];
  for (const [name, [least, inputFor = () => ({})]] of Object.entries(OUTSIDE)) {
    for (const [rank, caller] of callers.entries()) {
      const expected = rank >= STANDINGS.indexOf(least) ? 200 : caller === anonymous ? 401 : 403;
      const { status, message } = await outcomeOf(caller.call(name, await inputFor(world, caller)));
      expect.soft(status, `${name} as ${STANDINGS[rank]}: ${message}`).toBe(expected);
    }
  }
});
