type Query = Record<string, string | number | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Which tasks a list shows. */
export type TaskFilter = Partial<Record<"q" | "state" | "lane" | "agent" | "target" | "blocked", string>>;

/** The first and the last of some lines. */
export type Lines = readonly [first: number, last: number];

function linesFragment([first, last]: Lines): string {
  return first === last ? `#L${first}` : `#L${first}-L${last}`;
}

export function linesIn(fragment: string): Lines | undefined {
  const [, one, other = one] = /^L([1-9]\d{0,8})(?:C\d+)?(?:-L?([1-9]\d{0,8})(?:C\d+)?)?$/.exec(fragment) ?? [];
  return one ? [Math.min(Number(one), Number(other)), Math.max(Number(one), Number(other))] : undefined;
}

/** Every view's address. Slugs and ids are safe in a path; a file's name is not, so it goes in the query. */
export const paths = {
  home: "/",
  explore: (query?: string): string => withQuery("/explore", { q: query }),
  signIn: (next?: string): string => withQuery("/sign-in", { next }),
  account: "/account",
  repo: (repo: string): string => `/${repo}`,
  tasks: (repo: string, query: TaskFilter & { cursor?: string } = {}): string => withQuery(`/${repo}/tasks`, query),
  /** A task, or any other Ask. */
  ask: (repo: string, id: string): string => `/${repo}/asks/${id}`,
  reviews: (repo: string): string => `/${repo}/changes`,
  /** Takes the id of a Changeset, or of its review. */
  changeset: (repo: string, id: string): string => `/${repo}/changes/${id}`,
  /** With `madeAt`, the task's page opens the run that had submitted by then. */
  run: (repo: string, task: string, madeAt: string): string => withQuery(`/${repo}/asks/${task}`, { run: madeAt }),
  search: (repo: string, query?: string): string => withQuery(`/${repo}/search`, { q: query }),
  /** `ref` is a branch, a tag or a commit. Without one, it follows the default branch. */
  code: (repo: string, { lines, ...query }: { path?: string; ref?: string; lines?: Lines } = {}): string =>
    withQuery(`/${repo}/code`, query) + (lines ? linesFragment(lines) : ""),
  compare: (repo: string, query: { base?: string; head?: string } = {}): string => withQuery(`/${repo}/compare`, query),
  /** Any rung, or an Insight. */
  rung: (repo: string, path: string, kind?: string): string => withQuery(`/${repo}/ladder`, { path, kind }),
  commits: (repo: string, query: { path?: string; ref?: string } = {}): string => withQuery(`/${repo}/commits`, query),
  commit: (repo: string, commit: string): string => `/${repo}/commits/${commit}`,
  shards: (repo: string): string => `/${repo}/shards`,
  lanes: (repo: string): string => `/${repo}/lanes`,
  lane: (repo: string, lane: string): string => `/${repo}/lanes/${lane}`,
  graph: (repo: string, lane?: string): string => withQuery(`/${repo}/graph`, { lane }),
  board: (repo: string, lane?: string): string => withQuery(`/${repo}/board`, { lane }),
  venue: (repo: string, venue: string, lane?: string): string => withQuery(`/${repo}/board`, { lane, venue }),
  digest: (repo: string, query: { since?: string; long?: 1 } = {}): string => withQuery(`/${repo}/digest`, query),
  governance: (repo: string, part?: "votes" | "trust" | "tripwires" | "reports" | "incidents"): string =>
    `/${repo}/governance${part ? `/${part}` : ""}`,
  vote: (repo: string, vote: string): string => withQuery(`/${repo}/governance/votes`, { vote }),
  trust: (repo: string, agent: string): string => withQuery(`/${repo}/governance/trust`, { agent }),
  settings: (repo: string): string => `/${repo}/settings`,
  policy: (repo: string): string => `/${repo}/settings/policy`,
};
