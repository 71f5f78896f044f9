import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { checkCommit } from "../../src/folders/check.ts";
import { changeSaved, NO_ALLOWANCES, repoKey } from "../../src/sandbox/allowances.ts";
import { confined } from "../support/confinement.ts";
import { createUser } from "./support.ts";

/** `app` has `vendor/lib`, which has `inner`. The repo `lib` has gone on to a second commit. */
async function withSubmodules() {
  const user = await createUser();
  const { sh, commit } = user;
  await sh("git config --global protocol.file.allow always; git init -q inner; git init -q lib", ".");
  await commit("echo deep > deep.txt", "inner");
  await commit("echo v1 > lib.txt; echo build > .gitignore; git submodule -q add ../inner", "lib");
  await commit('git submodule -q add "$ROOT/lib" vendor/lib');
  return { ...user, second: await commit("echo v2 > lib.txt", "lib") };
}

test("submodules are filled in at any depth, run after run, and the usual setup finds them ready", async () => {
  const user = await withSubmodules();
  for (let round = 0; round < 2; round++) {
    const setup = "git submodule -q update --init --recursive; touch vendor/lib/generated";
    const { run, change, folder } = await user.open({ setup });
    expect(await run("cat vendor/lib/lib.txt vendor/lib/inner/deep.txt")).toBe("v1\ndeep");
    expect(await change("echo x > new; touch vendor/lib/build vendor/lib/lib.txt")).toEqual({ new: "x" });
    folder.release();
  }
});

test("work inside a submodule fails the whole change, by name", async () => {
  const user = await withSubmodules();
  for (const [script, problem] of [
    ["echo v3 > vendor/lib/lib.txt", /"vendor\/lib\/lib.txt", inside the submodule "vendor\/lib"/],
    ["touch vendor/lib/new", /"vendor\/lib\/new", inside/],
    ["rm vendor/lib/inner/deep.txt", /deep.txt", inside/],
    [
      "git -C vendor/lib commit -q --allow-empty -m Mine",
      /"vendor\/lib" can't land, since its commit \w+ can't be fetched.*no such commit/,
    ],
    [`git -C vendor/lib checkout -q ${user.second}; touch vendor/lib/new`, /"vendor\/lib\/new", inside/],
    [`git update-index --cacheinfo 160000,${"1".repeat(40)},vendor/lib`, /can't be fetched/],
  ])
    await expect(user.change(`echo more >> README.md; ${script}`)).rejects.toThrow(problem);
});

test("a submodule can be moved to a published commit, removed, or turned into plain files", async () => {
  const user = await withSubmodules();
  const moved = { "vendor/lib": `160000 ${user.second}` };
  expect(await user.change(`git -C vendor/lib checkout -q ${user.second}`)).toEqual(moved);
  expect(await user.change(`git update-index --cacheinfo 160000,${user.second},vendor/lib`)).toEqual(moved);
  expect(await user.change("rm -rf vendor .gitmodules")).toEqual({ "vendor/lib": null, ".gitmodules": null });
  expect(await user.change("rm .gitmodules vendor/lib/.gitmodules")).toEqual({
    ".gitmodules": null,
    "vendor/lib": null,
    "vendor/lib/.gitignore": "build",
    "vendor/lib/lib.txt": "v1",
    "vendor/lib/inner/deep.txt": "deep",
  });
});

confined("a new submodule lands if the sandbox allows its address", async () => {
  const user = await withSubmodules();
  const adding = 'git -c protocol.file.allow=always submodule -q add "$ROOT/inner" extra';
  const { machine } = await user.place();
  const commit = await user.sh("git rev-parse HEAD", "inner");
  const declaring = `printf '[submodule "x"]\\npath = extra\\nurl = %s\\n' "$ROOT/inner" >> .gitmodules; mkdir extra
    git update-index --add --cacheinfo 160000,${commit},extra`;
  await expect(user.change(declaring)).rejects.toThrow(/"extra" can't land.*the sandbox does not allow that address/);

  const key = repoKey((await user.place()).repo);
  changeSaved(machine.home, ({ repos }) => {
    repos[key] = { ...NO_ALLOWANCES, readable: [user.sandbox.path("inner")] };
  });
  expect(await user.change(adding)).toMatchObject({ extra: `160000 ${commit}` });
});

test("the user's credentials go only to an address that they have accepted", async () => {
  const sent = [];
  const server = createServer((request, response) => {
    sent.push(request.headers.authorization);
    response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const user = await createUser();
  await user.sh(`printf '[submodule "lib"]\\npath = lib\\nurl = http://127.0.0.1:${server.address().port}/lib.git\\n' > .gitmodules
    git add .gitmodules; git update-index --add --cacheinfo 160000,${"1".repeat(40)},lib; git commit -qm Lib
    git config --global credential.helper '!f() { echo username=ada; echo password=secret; }; f'
    echo 'default login ada password secret' > ~/.netrc`);

  const { folder, change } = await user.open();
  expect(sent).toEqual([undefined]);
  expect(folder.contents.gaps).toEqual([expect.stringMatching(/"lib" is empty.*git submodule init/)]);
  await expect(change("touch lib/new")).rejects.toThrow(/"lib\/new", inside the submodule/);

  await user.sh("git submodule -q init");
  await user.open();
  expect(sent).toContain(`Basic ${btoa("ada:secret")}`);
});

test("the queue fails a change that points a submodule at a commit that nobody can fetch", async () => {
  const user = await withSubmodules();
  const base = await user.sh("git rev-parse HEAD; git switch -qc change");
  const commit = await user.sh(
    `git update-index --cacheinfo 160000,${"1".repeat(40)},vendor/lib; git commit -qm Move; git rev-parse HEAD`,
  );
  const suite = { setup: null, keep: [], checks: [{ name: "test", run: "true" }] };
  const { failure } = await checkCommit({ ...(await user.place()), purpose: "queue", commit, base, suite });
  expect(failure).toMatchObject({ check: "checkout", reason: 'could not fetch the submodule "vendor/lib"' });
});
