import { Box } from "ink";
import type { ReactElement } from "react";
import type { Client } from "../../client/client.ts";
import type { Size } from "../../terminal/canvas.ts";
import { follow } from "../../terminal/follow.ts";
import { Bar, Lines } from "../../terminal/lines.tsx";
import { interrupt, openScreen } from "../../terminal/screen.tsx";
import { dim, yellow } from "../../terminal/text.ts";
import { headLine, panelLines, panelsOf, spendText, summaryLines } from "./panels.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

const TWO_COLUMNS_FROM = 140;

function Top({
  snapshot,
  connectionError,
  size,
}: {
  snapshot: Snapshot;
  connectionError?: string;
  size: Size;
}): ReactElement {
  const summary = summaryLines(snapshot);
  const height = Math.max(0, size.rows - summary.length - 2);
  const [doing, landing] = panelsOf(snapshot);
  const columns = size.columns >= TWO_COLUMNS_FROM ? { doing, landing } : { all: [...doing, ...landing] };
  return (
    <Box flexDirection="column" width={size.columns}>
      <Bar left={headLine(snapshot)} right={spendText(snapshot)} />
      <Lines lines={summary} />
      <Box height={height} columnGap={3}>
        {Object.entries(columns).map(([name, panels]) => (
          <Box key={name} flexDirection="column" flexGrow={1} flexBasis={0}>
            <Lines lines={panelLines(panels, height)} />
          </Box>
        ))}
      </Box>
      <Bar left={connectionError ? yellow(`Reconnecting. ${connectionError}`) : dim("Live")} right={dim("q quits")} />
    </Box>
  );
}

/** Shows the repo until `signal` is aborted. If the first read fails, it throws before taking over the terminal. */
export async function showLive(client: Client, repo: string, signal: AbortSignal): Promise<void> {
  let snapshot = await takeSnapshot(client, repo, signal);
  let connectionError: string | undefined;
  const screen = openScreen({
    view: (size) => <Top snapshot={snapshot} connectionError={connectionError} size={size} />,
    onKey(input) {
      if (input.toLowerCase() === "q") interrupt();
    },
  });
  try {
    await follow({
      client,
      repo,
      signal,
      async read(reading) {
        snapshot = await takeSnapshot(client, repo, reading);
        connectionError = undefined;
        screen.refresh();
        return snapshot.status.seq;
      },
      onConnectionError(reason) {
        connectionError = reason;
        screen.refresh();
      },
    });
  } finally {
    screen.close();
  }
}
