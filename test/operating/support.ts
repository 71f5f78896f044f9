import { join } from "node:path";
import { openHomeDatabase } from "../../src/adapters/home/database.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { REPO } from "../support/world.ts";

export const dirOf = ({ sandbox }, folder = REPO) => join(sandbox.home, "repos", folder);

/** Git in zz's own copy, behind its back. */
export const gitIn = (world, ...args) => world.sandbox.git(args, { cwd: dirOf(world) });

export async function sql({ sandbox }, statement, ...values) {
  const database = await openHomeDatabase(openHome(sandbox.home));
  return database.write((each) => each.run(statement, ...values)).finally(() => database.close());
}

/** Lands changes, pushes, changes settings, and makes and deletes shards and repos, until the result is called. */
export function keepBusy(world) {
  const { ada, sandbox, seed } = world;
  let [going, count] = [true, 0];
  const repeat = async (step) => {
    while (going) await step(++count);
  };
  const land = async (n) => ada.approve(await ada.submit({ [`file-${n}`]: `${n}\n` }));
  const loops = Promise.all([
    repeat(land),
    repeat(land),
    repeat((n) => ada.call("repo_update", { description: `Take ${n}` })),
    repeat(async (n) => {
      const { slug, ask } = await ada.shard();
      await sandbox.commit(seed, { pushed: `${n}\n` });
      await sandbox.git(["push", "-q", "--force", ada.gitUrl(slug), "main"], { cwd: seed });
      await sandbox.git(["push", "-q", ada.gitUrl(), "main:refs/heads/side"], { cwd: seed });
      await ada.call("repo_delete", { repo: slug });
      await ada.call("ask_release", { ask });
      await ada.call("repo_delete", { repo: (await ada.call("repo_create", { name: "brief" })).slug });
    }),
  ]);
  return () => {
    going = false;
    return loops;
  };
}
