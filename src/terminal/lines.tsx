import { stripVTControlCharacters } from "node:util";
import { Box, Text as InkText } from "ink";
import type { ReactElement } from "react";
import wrapAnsi from "wrap-ansi";
import { dim, render, type Text } from "./text.ts";

/** Wrapping is slow on a very long line, such as one of a minified file. */
const MAX_WRAPPED = 5_000;

/** Every string on a screen goes through this function, which escapes its control characters. */
export function styled(text: Text): string {
  return render(text, !process.env.NO_COLOR).replaceAll("\t", "    ");
}

/** Wraps the output of `styled` into rows of this width. */
export function wrapped(text: string, columns: number): string[] {
  const cut = `${stripVTControlCharacters(text).slice(0, MAX_WRAPPED)} [The rest of this line is not shown.]`;
  return wrapAnsi(text.length > 2 * MAX_WRAPPED ? cut : text, Math.max(1, columns), { hard: true, trim: false }).split(
    "\n",
  );
}

/** One row of output from `styled` or `wrapped`, truncated to fit. */
function Row({ children }: { children: string }): ReactElement {
  return (
    <Box height={1} flexShrink={0}>
      <InkText wrap="truncate-end">{children}</InkText>
    </Box>
  );
}

export function Rows({ rows }: { rows: readonly string[] }): ReactElement {
  return (
    <>
      {rows.map((row, at) => (
        <Row key={at}>{row}</Row>
      ))}
    </>
  );
}

/** A row for each text. */
export function Lines({ lines }: { lines: readonly Text[] }): ReactElement {
  return <Rows rows={lines.map((line) => styled(line).replaceAll("\n", " "))} />;
}

/** A row with `right` at the right margin. If there is too little room, `left` is truncated. */
export function Bar({ left, right }: { left: Text; right: Text }): ReactElement {
  return (
    <Box height={1} flexShrink={0} columnGap={2}>
      <Box flexDirection="column" flexGrow={1} flexBasis={0}>
        <Lines lines={[left]} />
      </Box>
      <Lines lines={[right]} />
    </Box>
  );
}

export function rule(columns: number): Text {
  return dim("─".repeat(columns));
}
