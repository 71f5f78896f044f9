import { Box } from "ink";
import type { ReactElement } from "react";
import type { Session } from "../../assist/session.ts";
import { exactUsdText } from "../../protocol/words/plain.ts";
import type { Size } from "../../terminal/canvas.ts";
import { type Editor, firstCharacter } from "../../terminal/line-editor.ts";
import { Bar, Lines, Rows, rule, styled, wrapped } from "../../terminal/lines.tsx";
import { bold, cyan, dim, green, headline, type Text, table, yellow } from "../../terminal/text.ts";
import type { Spend } from "../../worker/events.ts";

const MAX_INPUT_ROWS = 5;
/** The heading, the status, and a rule for each. */
const FRAME_ROWS = 4;
const [INVERSE, NOT_INVERSE] = ["\x1b[7m", "\x1b[27m"];

export function costText({ cost_usd, unknown_costs }: Spend): string {
  if (unknown_costs === 0) return exactUsdText(cost_usd ?? 0);
  return cost_usd === null ? "unknown" : `at least ${exactUsdText(cost_usd)}`;
}

/** What is happening, and the keys that matter now. */
function statusOf({ io, held, submitted, chosen, connectionError }: Session): [state: Text, keys: string] {
  const { activity } = io;
  if (connectionError) return [yellow(`Reconnecting. ${connectionError}`), ""];
  if (activity) return [cyan(`${activity.label}…`), activity.stopsOnInput ? "esc pauses · type to steer" : "esc stops"];
  if (!io.isWaiting) return [cyan("One moment…"), held ? "/release" : ""];
  if (held) return [green("Your turn"), `${held.what === "task" ? "/submit" : "/approve /deny"} /diff /release /help`];
  const keys = submitted ? "/approve /deny /merge /help" : "/merge /help";
  return chosen ? [green("Pick one"), `↑↓ Enter · ${keys}`] : ["Waiting for work", keys];
}

function readyAskLines({ readyAsks, chosen }: Session, height: number): Text[] {
  if (!readyAsks) return [];
  if (readyAsks.length === 0) return ["", dim("Nothing is ready. What is posted will show here.")].slice(-height);
  const at = readyAsks.findIndex(({ id }) => id === chosen);
  const room = Math.max(1, height - 2);
  const first = Math.max(0, Math.min(at - Math.floor(room / 2), readyAsks.length - room));
  const rows = readyAsks
    .slice(first, first + room)
    .map(({ id, label, title }) => [
      id === chosen ? cyan("❯") : " ",
      label === "task" ? label : yellow(label),
      dim(id),
      id === chosen ? bold(headline(title)) : headline(title),
    ]);
  return ["", [bold("Ready"), dim(`  ${at + 1} of ${readyAsks.length}`)], ...table(rows)].slice(-height);
}

/** The rows of the input that are around its cursor. */
function inputRows({ before, after }: Editor, { columns, rows }: Size): string[] {
  const most = Math.max(1, Math.min(MAX_INPUT_ROWS, Math.floor(rows / 4)));
  const reach = most * columns;
  const under = firstCharacter(after).replace("\n", "");
  const cursor = INVERSE + styled(under || " ") + NOT_INVERSE;
  const all = wrapped(styled(before.slice(-reach)) + cursor + styled(after.slice(under.length, reach)), columns - 2);
  const first = Math.max(0, all.findIndex((row) => row.includes(INVERSE)) - most + 1);
  return all.slice(first, first + most).map((row, at) => (at === 0 ? styled(bold("> ")) : "  ") + row);
}

interface Props {
  session: Session;
  editor: Editor;
  model: string;
  size: Size;
}

export function Assist({ session, editor, model, size }: Props): ReactElement {
  const { held, io, alarms } = session;
  const input = inputRows(editor, size);
  const height = Math.max(1, size.rows - FRAME_ROWS - alarms.length - input.length);
  const readyAsks = held ? [] : readyAskLines(session, Math.ceil(height / 2));
  const { rows, isScrolled } = io.transcript.window(size.columns, height - readyAsks.length);
  const [state, keys] = statusOf(session);
  const heading = held ? [bold(held.ask), "  ", headline(held.title)] : bold(session.repo);
  return (
    <Box flexDirection="column" width={size.columns}>
      <Bar left={heading} right={[dim(size.columns >= 80 ? `${model}  ` : ""), `cost ${costText(session.spend)}`]} />
      <Lines lines={[...alarms, rule(size.columns)]} />
      <Box flexDirection="column" height={height}>
        <Rows rows={rows} />
        <Lines lines={readyAsks} />
      </Box>
      <Lines lines={[isScrolled ? yellow("↓ There is more below: PgDn") : rule(size.columns)]} />
      <Rows rows={input} />
      <Bar left={state} right={dim(size.columns >= 60 ? keys : "/help")} />
    </Box>
  );
}
