import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const CHECK = fileURLToPath(new URL("../../scripts/check-imports.js", import.meta.url));

test("the import check names a cycle between folders, Node or SQL in the engine, and core importing a feature", () => {
  const cwd = mkdtempSync(join(tmpdir(), "zz-imports-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const files = {
    "web/main.ts": "",
    "src/engine/features/one/a.ts": 'import "../other/b.ts";',
    "src/engine/features/one/b.ts": "",
    "src/engine/features/other/a.ts": 'import "../one/b.ts";',
    "src/engine/features/other/b.ts": "",
    "src/engine/core/tasks/feature.ts": 'import "../../features/one/b.ts";',
    "src/engine/core/tasks/node.ts": 'import "node:fs";',
    "src/engine/core/tasks/sql.ts": `export const rest = "AND state = 'ready' LIMIT 1";`,
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { status, stdout } = spawnSync(process.execPath, [CHECK], { cwd, encoding: "utf8" });
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => line.split(":")[0])
      .sort(),
  ).toEqual(["core-tasks-imports-point-down", "folder-cycle", "imports-nothing-of-node", "sql-in-the-engine"]);
  expect(status).toBe(1);
});
