// Tells whether dist/ was built from the current sources. A linked `zz` checks this at every start, so it compares only
// file sizes and modification times.
const { readdirSync, readFileSync, statSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const ROOT = join(__dirname, "..");
const STAMP = join(ROOT, "dist/stamp");
const FOLDERS = ["src", "web", "scripts"];
/** npm rewrites the last of these whenever it changes what is installed. */
const FILES = ["package.json", "package-lock.json", "tsconfig.json", "node_modules/.package-lock.json"];

function filesIn(folder) {
  return readdirSync(`${ROOT}/${folder}`, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith("."))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`));
}

/** One line for each file that the build depends on. */
function describeSources() {
  const lines = [...FILES, ...FOLDERS.flatMap(filesIn)].map((file) => {
    const found = statSync(`${ROOT}/${file}`, { throwIfNoEntry: false });
    return found ? `${file} ${found.size} ${found.mtimeMs}` : `${file} missing`;
  });
  return lines.join("\n");
}

/** `sources` must be from before the build began, so that a file edited during the build counts as changed. */
function markBuilt(sources) {
  writeFileSync(STAMP, sources);
}

function isBuilt() {
  try {
    return readFileSync(STAMP, "utf8") === describeSources();
  } catch {
    return false;
  }
}

module.exports = { describeSources, markBuilt, isBuilt };
