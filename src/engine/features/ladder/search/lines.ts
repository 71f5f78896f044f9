import type { Output } from "../../../../protocol/operations/registry.ts";
import { textAt } from "../../../core/repo/file-text.ts";
import { headOf } from "../../../core/repo/git.ts";
import type { SearchHit } from "../../../ports/storage.ts";
import type { Engine } from "../../../runtime/engine.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import { bestLines } from "../../../search/best-lines.ts";
import { filePath } from "../places.ts";

type CodeMatch = Output<"code_search">["items"][number];

const LARGEST_READ_BYTES = 1024 * 1024;
const FILES_GREPPED = 30;

interface Candidates {
  query: string;
  /** What the index ranked best. The caller may read their repos. */
  files: readonly SearchHit[];
  /** The one repo that is searched, if it is only one. */
  repo: RepoRow | undefined;
}

async function matchIn(engine: Engine, repo: RepoRow, path: string, query: string): Promise<CodeMatch | undefined> {
  const [git, head] = [engine.git(repo), await headOf(engine, repo)];
  const text = head ? await textAt(git, head, path, LARGEST_READ_BYTES) : undefined;
  if (text === undefined) return undefined;
  return { repo: repo.slug, path, lines: null, snippet: "", exact: false, ...bestLines(text, query) };
}

/** The index knows only words, so git looks for the text itself. That reads every file, and is done in one repo only. */
async function filesWithText(engine: Engine, repo: RepoRow, query: string): Promise<string[]> {
  const head = await headOf(engine, repo);
  return head ? engine.git(repo).log.filesWith(head, query.trim(), FILES_GREPPED) : [];
}

export async function matchingLines(engine: Engine, { query, files, repo }: Candidates): Promise<CodeMatch[]> {
  const places = files.map(({ repo: slug, path }) => ({ slug, path: filePath(path) }));
  if (repo) for (const path of await filesWithText(engine, repo, query)) places.push({ slug: repo.slug, path });
  const matches: CodeMatch[] = [];
  for (const { slug, path } of new Map(places.map((place) => [`${place.slug} ${place.path}`, place])).values()) {
    const holder = repo ?? (await engine.store.storage.read((db) => db.repos.withSlug(slug)))?.repo;
    const match = holder && (await matchIn(engine, holder, path, query));
    if (match) matches.push(match);
  }
  return matches.sort((one, other) => Number(other.exact) - Number(one.exact));
}
