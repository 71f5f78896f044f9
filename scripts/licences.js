// Gathers the licences of the packages whose code is in a bundle.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE = /^(licen[cs]e|copying|notice)/i;

function noticeOf(folder) {
  const read = (file) => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license, author } = JSON.parse(read("package.json"));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && NOTICE.test(entry.name))
    .map((entry) => read(entry.name));
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, and states no licence.`);
  const by = author ? `, by ${author.name ?? author}` : "";
  return [`===== ${name} ${version} (${license ?? "see below"})${by}`, ...texts].join("\n\n");
}

/** Takes esbuild's results, and the folders of packages whose files are copied as they are. */
export function licencesOf(builds, copied) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set([...copied, ...inputs.flatMap((input) => PACKAGE.exec(input)?.[0] ?? [])]);
  const notices = new Set([...folders].map(noticeOf).sort());
  return `${["The files in this folder hold code from these packages.", ...notices].join("\n\n")}\n`;
}
