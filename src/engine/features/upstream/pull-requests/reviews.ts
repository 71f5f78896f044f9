import { startOf } from "../../../../protocol/text.ts";
import type { HostPull, HostReview } from "../../../ports/code-host.ts";
import type { TrackedPull } from "./tracked.ts";

const REQUEST_CHARACTERS = 20_000;

export interface ReviewsRead {
  /** Someone with write access has approved the tip, and nobody with it still asks for changes. */
  isApproved: boolean;
  /** The requests that no agent has been given yet, as one text. Empty if there are none. */
  request: string;
  /** The ids of the reviews that have been read, with these. */
  heard: number[];
}

async function textOf(pull: TrackedPull, remote: HostPull, review: HostReview): Promise<string> {
  const { session } = pull;
  const comments = (await session.api.lineComments(remote, review)).filter(({ author }) => author === review.author);
  if (review.verdict === "comment") {
    // A remark is a request only if it names zz's account, or comes from that account, which can't ask for changes.
    const mention = `@${remote.author.replace(/\[bot\]$/, "")}`.toLowerCase();
    const words = [review.body, ...comments.map(({ text }) => text)].flatMap(
      (text) => text.toLowerCase().match(/@[\w-]+/g) ?? [],
    );
    const isOwn = review.author === remote.author && (review.body !== "" || comments.some(({ isReply }) => !isReply));
    if (!isOwn && !words.includes(mention)) return "";
  }
  const lines = comments.map(({ path, line, text }) => `${path}${line ? `:${line}` : ""}: ${text}`);
  const said = [review.body.trim(), ...lines].filter(Boolean).join("\n\n") || "They gave no reason.";
  return `${review.author} asks for changes in ${remote.url}:\n\n${said}`;
}

/** Reads a pull request's reviews. Only those of people with write access count, since their words instruct an agent. */
export async function readReviews(pull: TrackedPull, remote: HostPull, tip: string): Promise<ReviewsRead> {
  const { session } = pull;
  const reviews: HostReview[] = [];
  for (const review of await session.api.reviews(remote))
    if (await session.mayWrite(review.author)) reviews.push(review);
  const verdicts = [
    ...new Map(reviews.flatMap((each) => (each.verdict === "comment" ? [] : [[each.author, each]]))).values(),
  ];

  const { heard = [] } = pull.progress;
  const requests: string[] = [];
  const fresh = reviews.filter(({ id, verdict }) => verdict !== "approve" && !heard.includes(id));
  for (const review of fresh) {
    const later = reviews.slice(reviews.indexOf(review));
    const isWithdrawn = later.some(({ author, verdict }) => author === review.author && verdict === "approve");
    if (!isWithdrawn) requests.push(await textOf(pull, remote, review));
  }
  const request = await session.engine.secrets.withoutKeys(requests.filter(Boolean).join("\n\n"));
  return {
    isApproved: verdicts.every(({ verdict }) => verdict === "approve") && verdicts.some(({ commit }) => commit === tip),
    request: startOf(request, REQUEST_CHARACTERS),
    heard: [...heard, ...fresh.map(({ id }) => id)],
  };
}
