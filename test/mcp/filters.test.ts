import { expect, test } from "vitest";
import { installLfs, largeFile, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO } from "../support/world.ts";
import { overStdio } from "./support.ts";

test("a viewer submits LFS files from its checkout, and no file under another filter gets past that filter", async () => {
  const attributes = `${TRACK_BIN[".gitattributes"]}*.key filter=rot\n`;
  const { sandbox, url, ada, account, head, land, read } = await createWorld({
    files: { ".gitattributes": attributes },
  });
  const [vic, logo] = [await account("vic", "viewer"), largeFile("logo")];
  const env = { ZZ_URL: url, ZZ_TOKEN: vic.token };
  await installLfs(sandbox);
  await sandbox.ok(["repo", "clone", REPO, "work"], { env });
  const agent = await overStdio(sandbox, [], { cwd: "work", env });
  const ask = await ada.post("Add a logo and a key");
  await agent.call("ask_claim", { ask });
  const submit = (change) => ["changeset_submit", { ask, message: "Add", ...change }];

  const files = [{ path: "a.key", content: "secret\n" }];
  expect(await agent.refusal(...submit({ base: await head(), files, filtered: ["a.key"] }))).toBe("filter_not_run");
  sandbox.write({ "a.key": "secret\n", "logo.bin": logo.bytes }, "work");
  expect(await agent.refusal(...submit({ checkout: ["."] }))).toBe("filter_not_run");
  await sandbox.git(["config", "filter.rot.clean", "false"], { cwd: "work" });
  expect(await agent.refusal(...submit({ checkout: ["."] }))).toBe("filter_failed");
  await sandbox.git(["config", "filter.rot.clean", "tr a-z n-za-m"], { cwd: "work" });
  await land(await ada.changeset(await agent.call(...submit({ checkout: ["."] }))));
  expect([await read("a.key"), await read("logo.bin")]).toEqual(["frperg\n", logo.pointer]);

  const edits = [{ path: "logo.bin", old: "3000", new: "3001" }];
  expect(await agent.refusal(...submit({ base: await head(), edits }))).toBe("not_text");
});
