import { isUtf8 } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import type { Decide, RefMove } from "../../engine/ports/git.ts";
import { ZERO_OID } from "../../git-objects/ids.ts";
import { malformed, Refusal } from "../../protocol/refusal.ts";
import { explainStorage } from "../../protocol/storage.ts";
import { FLUSH, pktLine, pktSections } from "./pkt-line.ts";

const MAX_REASON_CHARACTERS = 2_000;
/** A command is `<old id> <new id> <ref>`. */
const REF_OFFSET = 82;

function parseUpdate(command: Buffer): RefMove {
  const [from = null, to = null] = command
    .toString("latin1", 0, REF_OFFSET)
    .split(" ", 2)
    .map((oid) => (oid === ZERO_OID ? null : oid));
  return { ref: command.toString("utf8", REF_OFFSET), from, to };
}

/**
 * Returns a reason for each refused command, and undefined for each accepted one. Only a Refusal's text is safe to show
 * the pusher.
 */
async function reasonsFor(commands: Buffer[], atomic: boolean, decide: Decide): Promise<(string | undefined)[]> {
  try {
    if (!commands.every((command) => isUtf8(command))) {
      throw malformed("bad_ref", "A ref's name must be UTF-8.", "Rename it with: git branch --move");
    }
    const updates = commands.map(parseUpdate);
    const refused = await decide(updates, { atomic });
    return updates.map(({ ref }) => refused.get(ref));
  } catch (thrown) {
    const error = explainStorage(thrown);
    const reason =
      error instanceof Refusal ? `${error.message} ${error.hint}` : "zz failed to take this push. Try again.";
    return commands.map(() => reason);
  }
}

function verdict(command: Buffer, reason: string | undefined): Buffer {
  const ref = command.subarray(REF_OFFSET);
  if (reason === undefined) return pktLine(Buffer.concat([Buffer.from("ok "), ref]));
  const oneLine = reason
    .replace(/\p{Cc}+/gu, " ")
    .trim()
    .slice(0, MAX_REASON_CHARACTERS);
  return pktLine(Buffer.concat([Buffer.from("ng "), ref, Buffer.from(` ${oneLine || "refused"}`)]));
}

function send(output: Writable, packets: Buffer[]): Promise<void> {
  return new Promise((resolve, reject) => {
    output.write(Buffer.concat([...packets, Buffer.from(FLUSH)]), (error) => (error ? reject(error) : resolve()));
  });
}

/**
 * Implements the hook's side of git's proc-receive protocol. If git disconnects early, `decide` is not called. Closes
 * neither stream.
 */
export async function answerProcReceive(input: Readable, output: Writable, decide: Decide): Promise<void> {
  const sections = pktSections(input);
  try {
    const greeting = await sections.next();
    if (greeting.done) return;
    const atomic = String(greeting.value[0]).split(/[\0 ]/).includes("atomic");
    await send(output, [pktLine("version=1\n")]);

    const { done, value: commands } = await sections.next();
    if (done) return;
    const reasons = await reasonsFor(commands, atomic, decide);
    const verdicts = commands.map((command, index) => verdict(command, reasons[index]));
    await send(output, verdicts);
  } finally {
    await sections.return();
  }
}
