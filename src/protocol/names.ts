import * as z from "zod";

const EMAIL = "[a-z0-9_][a-z0-9_.+='-]{0,63}@[a-z0-9][a-z0-9.-]{0,99}";
const WORD = "[a-z0-9][a-z0-9_.-]{0,63}";
const AGENT = `${EMAIL}(?:\\[${WORD}\\])?`;
const REPO = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}";

export const ROOT_LANE = "_repo";
export const META_BRANCH = "zz-meta";

export const Username = z
  .string()
  .toLowerCase()
  .regex(new RegExp(`^${EMAIL}$`), "must be an email address");

/** The part of a managed agent's name between the brackets. */
export const ShortName = z
  .string()
  .toLowerCase()
  .regex(new RegExp(`^${WORD}$`), "must be up to 64 letters, digits, dots, dashes or underscores");

export const AgentName = z
  .string()
  .toLowerCase()
  .regex(new RegExp(`^${AGENT}$`), "must be an email address, or a managed agent such as ada@example.com[bot]");

/** An Agent in full, or the short name of one of the caller's own managed agents. See `fullName`. */
export const Principal = z
  .string()
  .toLowerCase()
  .regex(
    new RegExp(`^(?:${AGENT}|${WORD})$`),
    "must be an email address, or a managed agent such as ada@example.com[bot]",
  );

export const RepoName = z
  .string()
  .regex(
    new RegExp(`^${REPO}$`),
    "must be up to 100 letters, digits, dots, dashes or underscores, and not start with a dot or dash",
  )
  .refine((name) => !/\.git$/i.test(name), "must not end in .git");

export const Slug = z
  .string()
  .max(2_000)
  .overwrite((slug) => slug.replace(/^[^/]*/, (owner) => owner.toLowerCase()))
  .regex(new RegExp(`^${AGENT}/${REPO}(?:\\[${WORD}\\])*$`), "must be a slug such as ada@example.com/hello");

export const LaneId = z
  .string()
  .regex(
    /^(?:_repo|[A-Za-z0-9][A-Za-z0-9_.-]{0,63})$/,
    "must be up to 64 letters, digits, dots, dashes or underscores",
  );

/** An id, or any prefix of one that is unique in its repo. */
export const Id = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9-]{0,63}$/, "must be an id, such as ask-7c01d94be2, or the start of one");

export const CommitId = z
  .string()
  .toLowerCase()
  .regex(/^[0-9a-f]{40}$/, "must be a full commit id of 40 hex digits");

export const Time = z.iso.datetime({ offset: true, error: "must be an RFC 3339 time, such as 2026-12-01T09:00:00Z" });

/** What `git check-ref-format` allows. */
export function isRefName(name: string): boolean {
  if (name === "@" || name.endsWith(".") || /[\p{Cc} ~^:?*[\\]|\.\.|@\{/u.test(name)) return false;
  return name.split("/").every((part) => part !== "" && !part.startsWith(".") && !part.endsWith(".lock"));
}

export const BranchName = z
  .string()
  .max(200)
  .refine(
    (name) => isRefName(name) && !name.startsWith("-") && name !== "HEAD",
    "must be a name that git allows for a branch",
  )
  .refine((name) => name.split("/")[0] !== META_BRANCH, `must not be ${META_BRANCH}, which holds the repo's settings`);

/** Every spelling that some file system opens as `.git`: letter case, NTFS's aliases, HFS+'s invisible marks. */
function isDotGit(part: string): boolean {
  const visible = part.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
  return visible.split("\\").some((piece) => /^(?:\.git|git~1)[ .]*(?::.*)?$/is.test(piece));
}

/** Why a file can't have this path in a repo, if it can't. */
export function pathProblem(path: string): string | undefined {
  if (path.includes("\0") || /\p{Cs}/u.test(path)) return "must be valid text without NUL";
  if (path.startsWith("/")) return "must be relative to the repo's root";
  const parts = path.split("/");
  if (parts.includes("")) return "must not be empty, end in a slash or have two in a row";
  if (parts.includes(".") || parts.includes("..")) return 'must not contain "." or ".."';
  if (parts.some(isDotGit)) return "must not be inside .git";
  if (parts.some((part) => part.length * 3 > 255 && new TextEncoder().encode(part).length > 255))
    return "must not have a name longer than 255 bytes";
  return undefined;
}

export const FilePath = z
  .string()
  .max(4_000)
  .superRefine((path, context) => {
    const message = pathProblem(path);
    if (message) context.addIssue({ code: "custom", message });
  });

export const Glob = z.string().min(1).max(1_000);

export function isManaged(agent: string): boolean {
  return agent.endsWith("]");
}

export function accountOf(agent: string): string {
  return isManaged(agent) ? agent.slice(0, agent.indexOf("[")) : agent;
}

export function shortNameOf(agent: string): string {
  return agent.slice(agent.indexOf("[") + 1, -1);
}

export function managedAgent(account: string, name: string): string {
  return `${account}[${name}]`;
}

/** Expands a `Principal`, so that nobody has to type brackets in a shell. */
export function fullName(principal: string, caller: string): string {
  return principal.includes("@") ? principal : managedAgent(accountOf(caller), principal);
}

/** Whether `caller` may act for `agent`: it is that Agent, or the account that manages it. */
export function mayActAs(caller: string, agent: string): boolean {
  return caller === agent || caller === accountOf(agent);
}

export function splitSlug(slug: string): { owner: string; name: string } {
  const slash = slug.indexOf("/");
  return { owner: slug.slice(0, slash), name: slug.slice(slash + 1) };
}

export function isShardSlug(slug: string): boolean {
  return slug.endsWith("]");
}

export function branchRef(branch: string): string {
  return `refs/heads/${branch}`;
}

/** Undefined for a ref that is no branch. */
export function branchOfRef(ref: string): string | undefined {
  return ref.startsWith(branchRef("")) ? ref.slice(branchRef("").length) : undefined;
}

/**
 * The ref of a Lane's branch under `end_of_lane`. Dots become `+`, since git refuses some names with dots, and no Lane
 * id contains a `+`.
 */
export function laneRef(id: string): string {
  return `refs/zz/lanes/${id.replaceAll(".", "+")}`;
}

export function changesetRef(id: string): string {
  return `refs/zz/changesets/${id}`;
}
