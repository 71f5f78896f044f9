import { expect, test } from "vitest";
import { attentionText } from "../../src/protocol/words/ask.ts";
import { stillWaitsText } from "../../src/protocol/words/waits.ts";

test("what a change still needs reads as one sentence, even when it ends with a reason", () => {
  const waits = { needs: [{ kind: "person", paths: ["lib/view.js"] }], uncounted: [] };
  expect(stillWaitsText(waits)).toBe('It needs a person\'s approval, since it touches "lib/view.js".');
});

test("a task whose change was taken back says that it was reverted", () => {
  expect(attentionText("Its Changeset was rolled, and nothing follows it up.")).toBe(
    "Its Changeset was reverted, and nothing follows it up.",
  );
  expect(attentionText("It asks why it was rolled, and when.")).toBe("It asks why it was rolled, and when.");
});
