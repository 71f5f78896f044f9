import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { chooseSystemSandbox } from "../../src/sandbox/choose.ts";
import { seatbeltArguments } from "../../src/sandbox/seatbelt.ts";
import { createUser } from "../folders/support.ts";
import { createSandbox } from "../support/cli.ts";
import { confined } from "../support/confinement.ts";

const onLinux = test.runIf(process.platform === "linux");

onLinux("where no sandbox works, the refusal has the flag and the fix", async () => {
  const { home, path, write } = createSandbox();
  const env = { PATH: path("bin") };
  await expect(chooseSystemSandbox({ home, env })).rejects.toMatchObject({
    code: "sandbox_unavailable",
    hint: expect.stringMatching(/apt install bubblewrap.*--no-sandbox.*ZZ_SANDBOX=off/),
  });
  write({ "bin/bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
  chmodSync(path("bin/bwrap"), 0o755);
  await expect(chooseSystemSandbox({ home, env })).rejects.toMatchObject({
    message: expect.stringContaining("uid map"),
    hint: expect.stringMatching(/AppArmor.*apparmor_restrict_unprivileged_userns=0/),
  });
  expect(await chooseSystemSandbox({ home, env, wanted: false })).toBeUndefined();
  expect(await chooseSystemSandbox({ home, env: { ...env, ZZ_SANDBOX: "off" } })).toBeUndefined();
  await expect(chooseSystemSandbox({ home, env: { ZZ_SANDBOX: "of" } })).rejects.toThrow('ZZ_SANDBOX is "of"');
});

onLinux("a terminal is asked until it agrees, and then never again, unless the sandbox is insisted on", async () => {
  const { home, path } = createSandbox();
  const choice = { home, env: { PATH: path("bin") } };
  const confirm = vi.fn().mockResolvedValueOnce(false).mockResolvedValueOnce(true);
  const refusal = { code: "sandbox_unavailable" };
  await expect(chooseSystemSandbox({ ...choice, confirm })).rejects.toMatchObject(refusal);
  for (let time = 0; time < 2; time++) expect(await chooseSystemSandbox({ ...choice, confirm })).toBeUndefined();
  await expect(chooseSystemSandbox({ ...choice, confirm, wanted: true })).rejects.toMatchObject(refusal);
  expect(confirm).toHaveBeenCalledTimes(2);
});

confined(
  "having agreed to go without counts for nothing once a sandbox has worked, even if it breaks again",
  async () => {
    const { home, path } = createSandbox();
    const broken = { home, env: { PATH: path("bin") } };
    if (process.platform !== "linux") return;
    await chooseSystemSandbox({ ...broken, confirm: async () => true });
    const onUnconfined = vi.fn();
    await chooseSystemSandbox({ ...broken, onUnconfined });
    expect(onUnconfined).toHaveBeenCalledWith(expect.stringContaining("zz sandbox forget"));
    expect(await chooseSystemSandbox({ home, env: { PATH: process.env.PATH } })).toHaveProperty("name");
    await expect(chooseSystemSandbox(broken)).rejects.toMatchObject({ code: "sandbox_unavailable" });
  },
);

confined(
  "a login that a tool replaces by renaming is saved, and a link left in the home is never followed",
  async () => {
    const { sandbox, open } = await createUser();
    const { path, write } = sandbox;
    write({ "home/.tool/auth.json": "old", "precious/auth.json": "mine", "precious/state.json": "mine" });
    const files = { [path("home/.tool/state.json")]: "seeded" };
    const agent = {
      needs: { readable: [], writable: [path("home/.tool/auth.json")], files, variables: [], hosts: [] },
    };
    const { run } = await open();
    expect(await run("cat ~/.tool/*; printf new > ~/.tool/draft; mv ~/.tool/draft ~/.tool/auth.json", agent)).toBe(
      "oldseeded",
    );
    await run('rm -r ~/.tool; ln -s "$ROOT/precious" ~/.tool', agent);
    expect(await run("cat ~/.tool/*", agent)).toBe("newseeded");
    expect(["auth", "state"].map((name) => readFileSync(path(`precious/${name}.json`), "utf8"))).toEqual([
      "mine",
      "mine",
    ]);
  },
);

test("macOS's profile denies by default, lets the deepest path decide, and has no path in its text", () => {
  const { path } = createSandbox();
  const odd = path('home/work/") (allow default');
  mkdirSync(odd, { recursive: true });
  const mounts = [
    { path: odd, as: "writable" },
    { path: path("home"), as: "hidden" },
  ];
  const [, profile, ...parameters] = seatbeltArguments(mounts, false);
  expect(parameters).toEqual([`-DPATH_0=${path("home")}`, `-DPATH_1=${odd}`, "--"]);
  expect(profile).toMatch(
    /^\(version 1\)\n\(deny default\).*\(deny file-read-data[^\n]*PATH_0.*\(allow file-read\* file-write\*[^\n]*PATH_1/s,
  );
  expect(profile).not.toMatch(/allow default|localhost/);
});
