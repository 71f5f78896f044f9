import type { AskKind, AskRecord, Payload } from "../../../protocol/nouns/ask.ts";
import { isEmbedded } from "../../../protocol/nouns/rung.ts";
import { type Brief, HOW_TO_FINISH } from "../../../protocol/operations/asks.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import { subjectOf } from "../../../protocol/rules/onboarding.ts";
import { headOf } from "../../core/repo/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { clipped } from "./commit-rungs.ts";
import { findRung } from "./places.ts";

const CHILDREN_SHOWN = 100;
const SEE_DIFF = "`git show --first-parent HEAD` shows the change.";

const GOALS: Partial<Record<AskKind, string>> = {
  ingest_repo: "Say what this repo is for and how it is laid out. Add a `directory` rung for each of its main folders.",
  analyze_changeset: `Say what this commit changes, and why. ${SEE_DIFF}`,
  add_filechange: `Say what this commit changes in the one file that is named below, and why. ${SEE_DIFF}`,
  summarize_changeset: `Say what this commit does as a whole, and why. Others have summarised its main files. ${SEE_DIFF}`,
};

const HOW = `The folder is at the commit above. Change nothing in it. Write a few plain sentences, for someone who has not seen the code, to the file $ZZ_RESULT:

    {"summary": "…"}

You may add \`"rungs": [{"path": "…", "kind": "…", "summary": "…"}]\` for its parts. A \`directory\` or \`file\` goes by its path from the root, and a \`filechange\` by \`<commit>/<file>\`.`;

/** Refuses an onboarding Ask about a commit that is not on the default branch, where no worker could fetch it. */
export async function checkSubject({ engine, repo, git }: RepoCall, kind: AskKind, payload: Payload): Promise<void> {
  const [{ commit }, head] = [subjectOf(kind, payload), await headOf(engine, repo)];
  if (head && (await git.isAncestor(commit, head))) return;
  throw missing(
    "commit_not_found",
    `The default branch of ${repo.slug} has no commit ${quote(commit)}.`,
    "Name one that it has, or run: zz ladder build --distribute",
  );
}

/** The text is indented, so that nothing in it can be mistaken for a heading of the brief. */
function section(title: string, texts: string[]): string[] {
  return texts.length > 0 ? [`## ${title}`, texts.join("\n").replace(/^/gm, "    ")] : [];
}

export async function onboardingBrief(call: RepoCall, ask: AskRecord): Promise<Brief> {
  const { git } = call;
  const { path, kind, ...subject } = subjectOf(ask.kind, ask.payload);
  const head = (await headOf(call.engine, call.repo)) as string;
  // The repo's rung is about the code as it is now, however long the Ask has waited.
  const commit = kind === "repo" ? head : subject.commit;
  const [rung, { message }] = await Promise.all([findRung(git, head, path, kind), git.log.of(commit)]);
  const earlier = await call.read((state) => Promise.all(ask.depends_on.map((id) => state.asks.need(id))));
  const found = earlier.flatMap(({ payload, answer }) =>
    answer?.payload.summary ? [`${payload.path ?? payload.commit}: ${answer.payload.summary}`] : [],
  );
  const parts = (rung?.children ?? [])
    .slice(0, CHILDREN_SHOWN)
    .map((child) => (isEmbedded(child) ? child.summary : child.ref));
  const text = [
    "# Write a summary for the Ladder",
    GOALS[ask.kind],
    ...section("The rung", [`${kind} ${path}`]),
    ...section(`The commit ${commit}`, [clipped(message)]),
    ...section("Its parts", parts),
    ...section("What others found", found),
    `## ${HOW_TO_FINISH}`,
    HOW,
  ];
  return {
    ask: ask.id,
    kind: ask.kind,
    task: typeof ask.payload.description === "string" ? ask.payload.description : `Summarise ${path}`,
    target: call.repo.default_branch,
    text: `${text.join("\n\n")}\n`,
    draft: null,
    start_from_draft: false,
    subject: { commit, path, kind, ...(kind === "repo" && { written_for: (await git.readCommit(commit)).tree }) },
  };
}
