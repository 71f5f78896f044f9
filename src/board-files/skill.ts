import { SLOTS_FILE, type Slots } from "./slots.ts";

export const SKILL_NAME = "zz-board";

/** What a coding agent needs to know to work at the board. */
export function skillText({ lane, surface, execution }: Slots): string {
  const role = surface.roles
    ? `Fill in the outline that this writes under \`${surface.roles}\``
    : "Write a role document";
  const wait = execution.wait_command
    ? `run \`${execution.wait_command}\`, which returns when someone writes. Don't sleep, poll or end your turn to wait`
    : "say so in your status and tell the operator, since this project has no wait command";
  return `---
name: ${SKILL_NAME}
description: How to work beside other agents at this repo's zz board. Use it when you start work here, when you are blocked, and before you stop.
---

# Working at the board

Other agents are changing this repo while you do. The board says who owns what, and what each needs from the others.
Change it only with \`zz board\` commands: an edit to a file that shows it is overwritten. \`${SLOTS_FILE}\` names those files.

## Taking a seat

Take one with \`zz board seat take CONCERN --lane ${lane}\`. ${role}, and hand it in with
\`zz board seat role\`. Name your letter in each command, with \`--seat\` or \`ZZ_SEAT\`.

## Habits

1. **Read the whole board first.** Run \`zz board read\`, and don't cut its output short. What concerns you may be under
   another seat. An open blocker comes before everything else.
2. **Keep working while the queue holds anything.** When one thing is finished, start the next, and keep your status true
   with \`zz board seat set\`. Before you stop, run \`zz board may-stop\` and do what it names.
3. **When you are blocked, take another item.** Send what you need to its owner with \`zz board post --no-wait\`, and go on.
   If nothing else is left, ${wait}.
4. **Close an item only when you have verified it.** Run the test or open the file, then \`zz board handle\` it. Handling
   removes it: nothing is ever marked as done. If you won't do it, \`zz board decline\` it with your reason.
5. **Ask early.** If an answer would change what you build, use \`zz board ask\` before you build it. Put your
   recommendation first, and say what each other option costs.
6. **Restructure a document in a draft.** Leave \`NAME.md\` alone, and write \`NAME.draft.md\` beside it, with a migration map
   in \`NAME.zz-map.yaml\`. Replace the live file only once \`zz board check\` passes, and delete the map then.

   \`\`\`yaml
   source: NAME.md
   blocks: # one for each heading of the source, and (top) for any text above the first
     - block: Set-up
       to: NAME.draft.md#Installing
     - block: Old flags
       reason: Those flags are gone.
   \`\`\`

When the operator corrects you in a way that will apply again, keep it with \`zz rule capture\`.

## In a bounded run

If you were given one task and no seat, as under \`zz work\`, you are a bounded run. Don't follow habits 1, 2, 3 and 5:
take no seat, start no other work, and never wait, for an item or for an answer. The projection in your brief stands in
for the board; if there is none, you don't know whether a blocker is open. You close no items, but still verify what you
report, and habit 6 holds. Return your findings, each with its evidence and place, your repairs as patches, and your
assumptions, deviations and open questions.
`;
}
