import { assert } from "../../engine/assert.ts";
import type { CodeReader } from "../../engine/ports/code.ts";
import type { Git } from "../../engine/ports/git.ts";
import { WITHOUT_PARSER } from "../code/without-parser.ts";
import type { GitServiceCalls } from "./calls.ts";
import { ServedGit } from "./git.ts";
import { together } from "./together.ts";

function folderOf(git: Git): string {
  assert(git instanceof ServedGit, "the service parses only the repos that it has");
  return git.folder;
}

/** Has the git service do the parsing. What names no repo goes to the instance that has `repoId`. */
export function servedCodeReader(service: GitServiceCalls, repoId: string): CodeReader {
  return {
    ...WITHOUT_PARSER,
    describeFiles: (files) => service.describeFiles(repoId, files),
    keepBothAdditions: (file) => service.keepBothAdditions(repoId, file),
    footprintOf: (git, base, head) => service.footprintOf(folderOf(git), base, head),
    nodesAt: (git, commit) => together((paths: string[]) => service.nodesAt(folderOf(git), commit, paths)),
  };
}
