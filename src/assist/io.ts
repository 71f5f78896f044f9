import { Refusal } from "../protocol/refusal.ts";
import { dim, red, type Text } from "../terminal/text.ts";
import type { UserInput } from "./input.ts";
import { createTranscript, type Transcript } from "./transcript.ts";

/** An operation in progress, which `esc` stops. */
export interface Activity {
  label: string;
  /** If true, any new input from the person also stops it. This is set while the model is working. */
  stopsOnInput: boolean;
  stop(): void;
}

/** A session's input and output: a queue of what the person has typed, the current activity, and the transcript. */
export interface SessionIo {
  readonly transcript: Transcript;
  readonly activity: Activity | undefined;
  /** Whether the session is waiting for input. */
  readonly isWaiting: boolean;
  readonly hasInput: boolean;
  enqueue(input: UserInput): void;
  /** Waits for the next input. Rejects when `signal` is aborted. */
  take(signal: AbortSignal): Promise<UserInput>;
  /** Discards queued commands, so that one typed earlier can't answer a question that has only just been shown. */
  dropCommands(): void;
  dropAll(): void;
  /** Runs `work` as the current activity. Returns undefined if the person stopped it. */
  runActivity<T>(
    activity: Omit<Activity, "stop">,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T | undefined>;
  showError(error: unknown): void;
}

function failureLines(error: unknown): Text[] {
  return [
    red(error instanceof Error ? error.message : String(error)),
    ...(error instanceof Refusal ? [dim(error.hint)] : []),
  ];
}

export function createSessionIo(onChange: () => void): SessionIo {
  const transcript = createTranscript(onChange);
  let queued: UserInput[] = [];
  let activity: Activity | undefined;
  let wake: (() => void) | undefined;

  return {
    transcript,
    get activity() {
      return activity;
    },
    get isWaiting() {
      return wake !== undefined;
    },
    get hasInput() {
      return queued.length > 0;
    },
    enqueue(input) {
      const last = queued.at(-1);
      if (last?.name === "say" && input.name === "say") last.text += `\n\n${input.text}`;
      else queued.push(input);
      if (activity?.stopsOnInput) activity.stop();
      wake?.();
    },
    async take(signal) {
      for (;;) {
        signal.throwIfAborted();
        const input = queued.shift();
        if (input) return input;
        const { promise, resolve } = pending();
        wake = resolve;
        signal.addEventListener("abort", resolve);
        onChange();
        await promise;
        signal.removeEventListener("abort", resolve);
        wake = undefined;
      }
    },
    dropCommands() {
      queued = queued.filter(({ name }) => name === "say");
    },
    dropAll() {
      queued = [];
    },
    async runActivity(what, signal, work) {
      const stopped = new AbortController();
      activity = { ...what, stop: () => stopped.abort() };
      onChange();
      try {
        return await work(AbortSignal.any([signal, stopped.signal]));
      } catch (error) {
        if (signal.aborted || !stopped.signal.aborted) throw error;
        return undefined;
      } finally {
        activity = undefined;
        onChange();
      }
    },
    showError: (error) => transcript.addAll(failureLines(error)),
  };
}

function pending(): { promise: Promise<void>; resolve: () => void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
