import { clip } from "./clip.ts";

/** One thing that was said or done in a conversation. */
export interface Step {
  by: "user" | "model" | "tool";
  text: string;
}

const LABELS = { user: "The user said", model: "You", tool: "The tool answered" };
/** This many of the newest steps are kept nearly in full, since the model is still working on them. */
const RECENT = 4;
const OLD_CHARACTERS = 300;

/**
 * Condenses a conversation into one message of about `budget` characters: the user's messages, then as much of the rest
 * as fits, preferring the newest. It calls no model, so it works even when the provider rejects the original as too
 * long.
 */
export function digest(steps: readonly Step[], budget: number): string {
  const fromUser = steps.filter(({ by }) => by === "user");
  const userLength = fromUser.reduce((sum, { text }) => sum + text.length, 0);
  const userShare = userLength <= 0.7 * budget ? userLength : (0.7 * budget) / fromUser.length;
  let room = budget - Math.min(userLength, 0.7 * budget);
  const recentShare = Math.max(OLD_CHARACTERS, room / (2 * RECENT));
  const kept = steps.toReversed().flatMap(({ by, text }, age) => {
    if (by === "user") return `${LABELS.user}:\n${clip(text, userShare)}`;
    const line = `${LABELS[by]}: ${clip(text, age < RECENT ? recentShare : OLD_CHARACTERS)}`;
    room -= line.length;
    return room < 0 ? [] : line;
  });
  return [
    "This conversation grew too long, so here is a shortened record of it. What your tools did still stands.",
    ...kept.reverse(),
    "Carry on from there. Look again at whatever you need that was left out.",
  ].join("\n\n");
}
