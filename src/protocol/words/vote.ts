import { type Motion, motionText, type Vote } from "../nouns/vote.ts";
import { changeText } from "./settings.ts";

/** The subject of a vote that was given none. */
export function motionTitle(motion: Motion): string | undefined {
  return motion.kind === "policy" ? `Change the Policy: ${changeText(motion.policy)}` : motionText(motion);
}

/** A vote's subject, in words even if it is the motion's exact text. */
export function voteTitle({ subject, motion }: Pick<Vote, "subject" | "motion">): string {
  return subject === motionText(motion) ? (motionTitle(motion) as string) : subject;
}
