import { type Key, render, useInput } from "ink";
import type { ReactElement, ReactNode } from "react";
import { openCanvas, type Size, terminalSize } from "./canvas.ts";

const FRAME_MS = 33;
/** The screen is redrawn this often even if nothing happens, to keep times such as "5s ago" current. */
const CLOCK_MS = 1_000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const CTRL_C = "\x03";

export interface Screen {
  /** Schedules a redraw. Calls in quick succession cause only one. */
  refresh(): void;
  /** Restores the terminal. */
  close(): void;
}

interface ScreenOptions {
  view(size: Size): ReactNode;
  onKey(input: string, key: Key): void;
}

/** In raw mode Ctrl-C arrives as a key. This raises SIGINT for it, so that there is only one way to shut down. */
export function interrupt(): void {
  process.kill(process.pid, "SIGINT");
}

function Keys({ onKey, children }: Pick<ScreenOptions, "onKey"> & { children: ReactNode }): ReactNode {
  useInput(onKey);
  return children;
}

/** Takes over the terminal. Use it within `untilInterrupted`: it closes itself on Ctrl-C or a signal. */
export function openScreen({ view, onKey }: ScreenOptions): Screen {
  const canvas = openCanvas();
  let pending: NodeJS.Timeout | undefined;
  let isOpen = true;

  function handleKey(input: string, key: Key): void {
    if ((key.ctrl && input === "c") || input.includes(CTRL_C)) interrupt();
    else onKey(input, key);
    refresh();
  }

  const tree = (): ReactElement => <Keys onKey={handleKey}>{view(terminalSize())}</Keys>;

  function refresh(): void {
    if (pending) return;
    pending = setTimeout(() => {
      pending = undefined;
      if (isOpen) ink.rerender(tree());
    }, FRAME_MS);
  }

  function onResize(): void {
    canvas.forget();
    ink.rerender(tree());
  }

  function onSignal(signal: NodeJS.Signals): void {
    close();
    if (signal !== "SIGHUP") return;
    // The shell and the kernel may each send a SIGHUP, and the second must not kill the process.
    process.on("SIGHUP", () => {});
    interrupt();
  }

  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    clearInterval(clock);
    process.stdout.off("resize", onResize);
    canvas.close();
    ink.unmount();
    // The listeners are removed later, because ink ends the process on a signal that has no other listener.
    setImmediate(() => {
      for (const signal of SIGNALS) process.off(signal, onSignal);
    });
  }

  // A closed terminal causes errors on standard input. They are ignored, because there may still be a claim to release.
  process.stdin.on("error", () => {});
  for (const signal of SIGNALS) process.on(signal, onSignal);
  process.stdout.on("resize", onResize);
  // With `debug`, ink writes each frame whole and leaves the cursor alone, which is what the canvas needs.
  const ink = render(tree(), { stdout: canvas.stream, debug: true, exitOnCtrlC: false, patchConsole: false });
  const clock = setInterval(refresh, CLOCK_MS);
  return { refresh, close };
}
