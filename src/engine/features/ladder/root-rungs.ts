import type { Manifest } from "../../../code/manifests.ts";
import type { Rung } from "../../../protocol/nouns/rung.ts";
import { counted, some, titleOf } from "../../../protocol/text.ts";
import type { CodeReader } from "../../ports/code.ts";
import type { Git } from "../../ports/git.ts";
import type { Tag } from "../../ports/git-log.ts";
import { clipped, commitSource, parserRung } from "./commit-rungs.ts";
import { manifestsAt } from "./manifests.ts";

const COMMITS_NAMED = 5;
const DEPENDENCIES_NAMED = 100;

export function releaseRung(tag: Tag): Rung {
  const { name, commit, message, author, at } = tag;
  return parserRung("release", name, clipped(`Release ${name}, of ${at.slice(0, 10)}.\n${message}`.trim()), {
    sources: [
      { kind: "tag", ref: name, title: titleOf(message), author, at },
      { kind: "commit", ref: commit },
    ],
  });
}

export async function contributorRungs(git: Git, head: string): Promise<Rung[]> {
  return (await git.log.authors(head, COMMITS_NAMED)).map(({ name, commits, firstAt, lastAt, newest }) => {
    const [first, last] = [firstAt.slice(0, 10), lastAt.slice(0, 10)];
    const summary = `${name} wrote ${counted(commits, "commit")}, ${first === last ? `on ${first}` : `from ${first} to ${last}`}.`;
    return parserRung("contributor", name, summary, { commits, sources: newest.map(commitSource) });
  });
}

function manifestRungs(path: string, file: string, manifest: Manifest): Rung[] {
  const { ecosystem, version, description, dependencies } = manifest;
  const sources = [{ kind: "file", ref: file }];
  const needs = (dev: boolean, purpose: string): string[] => {
    const names = dependencies.filter((item) => item.dev === dev).map(({ name, range }) => `${name} ${range}`);
    return names.length > 0 ? [`${purpose} ${some(names, DEPENDENCIES_NAMED)}.`] : [];
  };
  const needed = [...needs(false, "It needs"), ...needs(true, "For development, it needs")];
  const about = `The ${ecosystem} package ${path}${version ? `, at version ${version}` : ""}.`;
  const list = `${path}/dependencies`;
  return [
    parserRung("package", path, clipped([description, about].filter(Boolean).join("\n")), {
      ecosystem,
      version,
      sources,
      children: [{ ref: list }],
    }),
    parserRung("dependencies", list, needed.join("\n") || "It needs no other package.", { dependencies, sources }),
  ];
}

/**
 * A package's rung is named after the package. If it has no name, or the name is taken, the manifest's path is used.
 */
export async function packageRungs(code: CodeReader, git: Git, head: string): Promise<Rung[]> {
  const packages = new Map<string, Rung[]>();
  for (const { file, manifest } of await manifestsAt(code, git, head)) {
    const { name } = manifest;
    const path = name && name === titleOf(name) && !/\p{Cc}/u.test(name) && !packages.has(name) ? name : file;
    packages.set(path, manifestRungs(path, file, manifest));
  }
  return [...packages.values()].flat();
}
