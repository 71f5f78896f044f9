import * as z from "zod";
import { meaningOf } from "./fields.ts";
import { badLine, commentText, keyOf, NOT_NEGATED, paragraphs, type Remarks, type Row } from "./item.ts";
import { type JsonRecord, OptionalText, parseRecord } from "./json-records.ts";
import { priorityOfLabel } from "./priority.ts";

const ISSUE_EXPORT = "gh issue list --limit 1000 --json number,title,body,state,labels,url,comments,blockedBy,parent";
/** `gh issue list` gives no more comments of an issue than this. */
const GH_MOST_COMMENTS = 100;

const Link = z.object({ number: z.int(), url: OptionalText, state: OptionalText });
const Links = z.union([z.array(Link), z.object({ nodes: z.array(Link) }).transform(({ nodes }) => nodes)]).nullish();
const Person = z.object({ login: OptionalText }).nullish();
const Comment = z.object({ author: Person, user: Person, body: OptionalText, isMinimized: z.boolean().nullish() });
/** As `gh` prints it, or as GitHub's REST API gives it. */
const Issue = z.object({
  number: z.int().min(1).nullish(),
  title: z.string().trim().min(1),
  body: OptionalText,
  url: OptionalText,
  html_url: OptionalText,
  state: OptionalText,
  closed: z.boolean().nullish(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).nullish(),
  comments: z.union([z.array(Comment), z.number()]).nullish(),
  blockedby: Links,
  blocking: Links,
  parent: Link.nullish(),
});
type Issue = z.infer<typeof Issue>;

const ADDRESS = /^(.*)\/(issues|pulls?)\/(\d+)\/?(?:[#?].*)?$/;
const REFERENCE = String.raw`https?://[^\s<>()[\]]+/issues/\d+|(?:[\w.-]+/[\w.-]+)?#\d+`;
/** The issues may be in a list on the lines below, or be the addresses of links. */
const WAITS = new RegExp(
  String.raw`\b${NOT_NEGATED}(?:depends on|blocked by)((?:(?:[\s:,*_<>()&-]|and\b|\[[^\]\n]*\]){0,20}(?:${REFERENCE}))+)`,
  "gi",
);
const PRIORITY_PREFIX = /^prio(?:rity)?\W+/i;
const PULL_FIELDS = ["pull_request", "headRefName", "isDraft", "merged_at", "mergedAt"];

export function isIssue({ fields }: JsonRecord): boolean {
  const isPlain = (name: string): boolean => ["after", "priority"].includes(meaningOf(name)?.field ?? "");
  if (Object.keys(fields).some((name) => name !== "blockedBy" && isPlain(name))) return false;
  return typeof fields.number === "number" || ADDRESS.test(String(fields.url));
}

function addressOf({ url, html_url }: Pick<Issue, "url" | "html_url">): {
  repoUrl?: string;
  section?: string;
  digits?: string;
} {
  const [, repoUrl, section, digits] = ADDRESS.exec(html_url ?? url ?? "") ?? [];
  return { repoUrl: repoUrl?.toLowerCase(), section, digits };
}

/**
 * Returns an issue's URL if the reference names a repo, and otherwise its number. If `home` is unknown, every reference
 * is assumed to be to this repo.
 */
function nameOf(reference: string, repoUrl: string | undefined): string {
  const [, repo, digits] = /^(.*?)(?:#|\/issues\/)(\d+)$/.exec(reference.toLowerCase()) ?? [];
  if (!repoUrl || !repo) return digits as string;
  return `${repo.includes("://") ? repo : repoUrl.replace(/[^/]+\/[^/]+$/, repo)}/issues/${digits}`;
}

function commentsOf({ comments }: Issue): Pick<Row, "warnings"> & { texts: string[] } {
  if (!Array.isArray(comments))
    return { texts: [], warnings: comments ? ["the export has only the number of its comments"] : [] };
  const shown = comments.filter(({ isMinimized }) => !isMinimized);
  return {
    texts: shown.map(({ author, user, body }) => commentText((author ?? user)?.login, body)),
    warnings: comments.length === GH_MOST_COMMENTS ? [`gh gives only its first ${GH_MOST_COMMENTS} comments`] : [],
  };
}

function whySkipped(issue: Issue, { fields }: JsonRecord): Pick<Row, "skip" | "done"> {
  const state = issue.closed ? "closed" : issue.state?.toLowerCase();
  if (state === "closed" || state === "merged") return { skip: `its status is ${state}`, done: true };
  const isPull =
    addressOf(issue).section?.startsWith("pull") || PULL_FIELDS.some((name) => (fields[name] ?? null) !== null);
  return isPull ? { skip: "it is a pull request" } : {};
}

function readIssue(record: JsonRecord, name: string): Row {
  const issue = parseRecord(Issue, record, name);
  const { repoUrl, digits } = addressOf(issue);
  const key = String(issue.number ?? digits ?? "");
  const { line } = record;
  if (key === "")
    throw badLine({ name, line }, "the issue has neither a number nor a url.", `Make the file with: ${ISSUE_EXPORT}`);
  const nameOfLink = ({ number, url }: z.infer<typeof Link>): string =>
    url && ADDRESS.test(url) ? nameOf(url.replace(/\/$/, ""), repoUrl) : String(number);
  const openLinks = (links: Issue["blockedby"]): string[] =>
    (links ?? []).filter(({ state }) => state?.toLowerCase() !== "closed").map(nameOfLink);
  const mentioned = [...(issue.body ?? "").replace(/<!--.*?-->|~~[^~\n]+~~/gs, "").matchAll(WAITS)].flatMap(
    ([, list = ""]) => list.replace(/\[[^\]\n]*\](?=\()/g, "").match(new RegExp(REFERENCE, "g")) ?? [],
  );
  // Any of these may name an issue that is not in the file, but was imported before under its number.
  const local = (other: string): string =>
    repoUrl && other.startsWith(`${repoUrl}/issues/`) ? other.replace(/.*\//, "") : other;
  const priorities = (issue.labels ?? []).flatMap(
    (label) => priorityOfLabel(label.replace(PRIORITY_PREFIX, "").replace(/\W+priority$/i, "")) ?? [],
  );
  const { texts, warnings } = commentsOf(issue);
  return {
    key,
    id: `#${key}`,
    description: paragraphs(issue.title, issue.body, ...texts, issue.html_url ?? issue.url),
    after: [...openLinks(issue.blockedby), ...mentioned.map((reference) => nameOf(reference, repoUrl))]
      .map(local)
      .filter((other) => other !== key),
    blocks: openLinks(issue.blocking).map(local),
    parent: issue.parent ? local(nameOfLink(issue.parent)) : undefined,
    labels: repoUrl ? [keyOf(`${repoUrl}/issues/${key}`)] : [],
    priority: priorities.length > 0 ? Math.max(...priorities) : undefined,
    line,
    warnings,
    ...whySkipped(issue, record),
  };
}

/** Uses URLs as keys, because issues from different repos may have the same number. */
function byAddress(rows: Row[]): Row[] {
  return rows.map((row) => {
    const [address = row.key] = row.labels ?? [];
    const full = (name: string): string => (/^\d+$/.test(name) ? address.replace(/\d+$/, name) : name);
    const formerly = [
      { key: row.key, source: address.replace(/\/\d+$/, "") },
      { key: row.key, title: row.description.split("\n", 1)[0] },
    ];
    return {
      ...row,
      key: address,
      id: address,
      formerly,
      after: row.after.map(full),
      blocks: row.blocks?.map(full),
      parent: row.parent && full(row.parent),
    };
  });
}

export function readIssues(records: JsonRecord[], name: string, remarks: Remarks): Row[] {
  const rows = records.map((record) => readIssue(record, name));
  if (rows.some(({ skip }) => !skip) && !records.some(({ fields }) => "blockedBy" in fields))
    remarks.warnings.add(
      `The export has no blockedBy, so a blocked issue may come in as ready. Make it with: ${ISSUE_EXPORT}`,
    );
  const repoUrls = new Set(rows.flatMap(({ labels = [] }) => labels.map((address) => address.replace(/\d+$/, ""))));
  if (repoUrls.size > 1) return byAddress(rows);
  // An earlier export may have had several repos in it.
  return rows.map((row) => ({ ...row, formerly: row.labels?.map((address) => ({ key: address, source: "github" })) }));
}
