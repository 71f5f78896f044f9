import { expect, test } from "vitest";
import { checkCommit } from "../../src/folders/check.ts";
import { commitTree } from "../../src/folders/conflicts.ts";
import { findProgram } from "../../src/sandbox/programs.ts";
import { createUser } from "./support.ts";

const SECRET = "s3cr3tHunter99";

/** Prints every git object and all LFS content that the folder's `.git` can reach. */
const PRINT_OBJECTS = `git cat-file --batch-all-objects --batch | tr -cd '[:print:]'
while read -r objects; do find "$objects/../lfs/objects" -type f -exec cat {} +; done < .git/objects/info/alternates`;

const kinds = [["an ordinary file", "conf.txt"]];
if (findProgram("git-lfs", process.env.PATH)) kinds.push(["a file in Git LFS", "conf.bin"]);
const PROJECT = "echo '*.bin filter=lfs -text' > .gitattributes";

test.for(kinds)("what one run stored in %s can't be read by another, during it or after it", async ([, file]) => {
  const user = await createUser(PROJECT);
  const first = await user.open();
  await first.change(`echo ${SECRET} > ${file}`);
  expect(await first.run(PRINT_OBJECTS)).toContain(SECRET);
  expect(await (await user.open()).run(PRINT_OBJECTS)).not.toContain(SECRET);

  // This frees the slot and cleans nothing up, as when a worker is killed.
  first.folder.release();
  const next = await user.open();
  expect(next.folder.code).toBe(first.folder.code);
  expect(await next.run(PRINT_OBJECTS)).not.toContain(SECRET);
});

test.for(kinds)("a run's check gets the change to %s, and nothing that the run stored before", async ([, file]) => {
  const user = await createUser(PROJECT);
  const { folder, change, snapshot } = await user.open();
  await change(`echo ${SECRET} > ${file}`);
  await change(`echo mended > ${file}`);
  const { base } = folder.contents.view;
  const { tree } = await snapshot();
  const commit = await commitTree(folder.store.gitDir, { tree, base, message: "Mend", author: "agent" });
  const suite = { setup: null, keep: [], checks: [{ name: "test", run: `cat ${file}; ${PRINT_OBJECTS}; exit 1` }] };
  const place = await user.place();
  const { failure } = await checkCommit({ ...place, purpose: "task-check", source: folder, commit, base, suite });
  expect(failure.output).toMatch(/^mended\n/);
  expect(failure.output).not.toContain(SECRET);
});
