// The committed command and the scripts that decide when to build, around a build that takes no time. The trials in
// install.trial.ts run them with the real one.
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { createSandbox } from "../support/cli.ts";

const QUICK_BUILD = `import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { describeSources, markBuilt } from "./build-stamp.cjs";
process.chdir(import.meta.dirname + "/..");
const sources = describeSources();
appendFileSync("builds", "x");
console.log("noise from the build");
if (readFileSync("src/zz.js", "utf8") === "broken") throw new Error("src/zz.js does not parse");
cpSync("src", "dist", { recursive: true });
writeFileSync("dist/package.json", "{}");
markBuilt(sources);
`;

function createCheckout() {
  const box = createSandbox();
  for (const folder of ["bin", "scripts"]) cpSync(folder, box.path("zz", folder), { recursive: true });
  box.write(
    {
      "package.json": JSON.stringify({ type: "module", engines: manifest.engines }),
      "package-lock.json": JSON.stringify({ packages: {} }),
      "scripts/build.js": QUICK_BUILD,
      "src/zz.js": 'console.log("first", ...process.argv.slice(1), require("node:fs").readFileSync(0, "utf8"));',
      "web/index.html": "",
    },
    "zz",
  );
  return {
    ...box,
    zz: (...words: string[]) => box.run(process.execPath, [box.path("zz/bin/zz.cjs"), ...words], { input: "typed" }),
    builds: () => readFileSync(box.path("zz/builds"), "utf8").length,
  };
}

test("commands that start together in an unbuilt checkout build it once, and keep their input and output", async () => {
  const checkout = createCheckout();
  const expected = { code: 0, stdout: `first ${checkout.path("zz/dist/zz.js")} status typed\n` };
  for (const result of await Promise.all([1, 2, 3].map(() => checkout.zz("status")))) {
    expect(result).toMatchObject(expected);
  }
  expect(await checkout.zz("status")).toEqual({ ...expected, stderr: "" });
  expect(checkout.builds()).toBe(1);
});

test("a changed source is built again, and one that does not build never runs the old build", async () => {
  const checkout = createCheckout();
  await checkout.zz();
  checkout.write({ "zz/src/zz.js": "broken" });
  const stderr = expect.stringMatching(/does not parse.*could not be built/s);
  expect(await checkout.zz()).toEqual({ code: 1, stdout: "", stderr });
  checkout.write({ "zz/src/zz.js": 'console.log("second");' });
  expect(await checkout.zz()).toMatchObject({ code: 0, stdout: "second\n" });
});

test("the lock of a build that was killed does not stop the next", async () => {
  const checkout = createCheckout();
  checkout.write({ "zz/build.lock": (await checkout.run("sh", ["-c", "echo $$"])).stdout });
  expect(await checkout.zz()).toMatchObject({ code: 0 });
  expect(existsSync(checkout.path("zz/build.lock"))).toBe(false);
});

test("a package that was packed with its scripts ignored says how to install it", async () => {
  const checkout = createCheckout();
  rmSync(checkout.path("zz/scripts"), { recursive: true });
  const stderr = expect.stringMatching(/never built.*\n.*--ignore-scripts=false/);
  expect(await checkout.zz()).toEqual({ code: 1, stdout: "", stderr });
});
