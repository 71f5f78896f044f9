import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Crash, openMortalForge } from "../simulation/mortal-forge.ts";
import { ADA } from "../support/cli.ts";
import { checkGitFolders, tracesIn } from "../support/traces.ts";
import { createWorld, REPO } from "../support/world.ts";

const KEY = "zqxjvk7wplm4";

test.each(["text", "changeset"])(
  "a purge of a %s that is cut off at any write is not done, and can be repeated",
  async (kind) => {
    const world = await createWorld();
    const { sandbox, database } = world;
    await world.stop();
    let writesLeft = Infinity;
    const fate = { crashesAt: (point) => point.startsWith("after") && writesLeft-- === 0, pause: async () => {} };
    const open = () => openMortalForge({ home: sandbox.home, database, daemon: false }, fate);
    let forge = await open();
    const actor = await forge.localActor(ADA);
    const call = (operation, input = {}) => forge.invoke(operation, { repo: REPO, ...input }, { actor });
    const { head: base } = await call("repo_get");
    await call("purge", { text: "so that the Ladder has caught up", reason: "A drill" });
    let cuts = 0;
    for (let writes = 0; ; writes++) {
      const [secret, why] = [`${KEY}-${writes}-end`, `Try ${writes}`];
      const { id } = await call("changeset_submit", { base, message: secret, files: [{ path: "a", content: secret }] });
      await call("repo_export");
      const input = { ...(kind === "text" ? { text: secret } : { changeset: id }), reason: why };
      writesLeft = writes;
      const outcome = await call("purge", input).catch((error) => error);
      writesLeft = Infinity;
      await forge.close();
      forge = await open();
      const { items } = await call("history_list", { limit: 1_000 });
      const hasEntry = (wanted) => items.some(({ type, reason }) => type === wanted && reason === why);
      if (hasEntry("PURGE_END")) {
        expect(await tracesIn(world, KEY)).toEqual([]);
        break;
      }
      expect(outcome).toBeInstanceOf(Crash);
      await checkGitFolders(sandbox.home);
      if (hasEntry("PURGE")) {
        cuts++;
        expect((await call("repo_check")).findings.map(({ code }) => code)).toContain("purge_unfinished");
        expect(readFileSync(join(sandbox.home, "repos", REPO, "zz-purge.json"), "utf8")).not.toContain(KEY);
      }
      await call("purge", input);
      expect(await tracesIn(world, KEY)).toEqual([]);
      expect((await call("repo_check")).findings).toEqual([]);
    }
    await forge.close();
    expect(cuts).toBeGreaterThan(4);
  },
);
