import { isOnboarding } from "../protocol/nouns/ask.ts";
import { conflict } from "../protocol/refusal.ts";
import { titleOf } from "../protocol/text.ts";
import { subjectOf } from "../protocol/words/ask.ts";
import { follow } from "../terminal/follow.ts";
import { bold, cyan, dim, type Text, yellow } from "../terminal/text.ts";
import { createClaimPicker } from "../worker/claim-picker.ts";
import { createClaimRunner } from "../worker/claim-runner.ts";
import type { Spend, WorkEvent } from "../worker/events.ts";
import type { Job } from "../worker/jobs/job.ts";
import { type Actor, openActors } from "../worker/roles.ts";
import { createRunLimiter } from "../worker/run-limiter.ts";
import type { WorkOptions } from "../worker/work.ts";
import type { AssistHost } from "./host.ts";
import { type Holding, helpLines, parseInput, type UserInput } from "./input.ts";
import { createSessionIo, type SessionIo } from "./io.ts";
import { type AssistModelOptions, openAssistModel } from "./model.ts";
import { listReadyAsks, type ReadyAsk } from "./ready-asks.ts";
import { giveVerdict, steerReview, steerTask } from "./steering.ts";

export type SessionOptions = WorkOptions & AssistModelOptions;

interface Held {
  ask: string;
  what: Exclude<Holding, "nothing">;
  title: string;
  release(): void;
}

export interface Session {
  readonly repo: string;
  readonly io: SessionIo;
  readonly spend: Spend;
  held?: Held;
  /** The Asks that the person could claim. Undefined until they have been read. */
  readyAsks?: ReadyAsk[];
  /** The id of the selected Ask, which Enter claims. */
  chosen?: string;
  /** The Changeset that was last submitted here, until it has a verdict. */
  submitted?: string;
  /** Whatever is holding work back, such as a HOLD. */
  alarms: Text[];
  /** Why zz can't be reached. */
  connectionError?: string;
  /** Handles a line from the person. Returns false if it was refused. */
  enter(line: string): boolean;
  choose(step: number): void;
  /** Handles input until `options.signal` is aborted. Any claim is released before it returns. */
  run(): Promise<void>;
}

interface SessionCallbacks {
  onChange(): void;
  /** Called with each event and its text, after the text has been added to the transcript. */
  onReport(event: WorkEvent, text: Text): void;
  quit(): void;
}

/**
 * The model writes drafts, so the managed agent claims tasks and submits them. The person gives verdicts, so reviews
 * are claimed in their own name, and the managed agent needs no maintainer's rights.
 */
async function stationsFor(options: SessionOptions): Promise<[worker: Actor, reviewer: Actor]> {
  const { client } = options;
  const [worker] = (await openActors({ ...options, roles: ["worker"] })) as [Actor];
  const { username: agent } = await client.call("whoami", {});
  return [worker, { role: "reviewer", agent, client, repo: await client.call("repo_get", { repo: options.repo }) }];
}

export async function openSession(
  host: AssistHost,
  options: SessionOptions,
  callbacks: SessionCallbacks,
): Promise<Session> {
  const { client, repo, lane } = options;
  const io = createSessionIo(callbacks.onChange);
  const { transcript } = io;
  const actors = await stationsFor(options);
  const picker = createClaimPicker(options);
  const limiter = createRunLimiter({ maxUsd: options.maxUsd, actors, picker, onEvent });
  const halt = new AbortController();
  const signal = AbortSignal.any([options.signal, halt.signal]);

  function onEvent(event: WorkEvent): void {
    if (event.type === "approved" || event.type === "denied") return;
    const text = host.eventText(event);
    transcript.add(event.type === "started" ? [cyan("Claimed "), event.ask, dim(` as ${event.agent}`)] : text);
    callbacks.onReport(event, text);
  }

  async function claim(id: string): Promise<void> {
    if (isOnboarding((await client.call("ask_get", { repo, ask: id })).kind))
      throw conflict(
        "wrong_role",
        `${id} asks for summaries, which are not steered.`,
        "Run `zz work` without --assist.",
      );
    const claimed = await picker.named(actors, id);
    const { ask, actor } = claimed;
    const released = new AbortController();
    const what = actor.role === "reviewer" ? "review" : "task";
    const title = titleOf(subjectOf(ask.payload));
    session.held = { ask: ask.id, what, title, release: () => released.abort() };
    session.submitted = undefined;
    const model = openAssistModel(options, io, limiter.spend);
    const steer = what === "review" ? steerReview : steerTask;
    const perform = (job: Job): ReturnType<typeof steer> => steer(job, { host, io, model });
    const workshop = { ...options, signal: AbortSignal.any([signal, released.signal]), onEvent, perform };
    try {
      const outcome = await createClaimRunner(actor.repo, workshop, limiter)(claimed);
      onEvent({ ...outcome, ask: ask.id, kind: ask.kind, agent: actor.agent });
      if (outcome.type !== "submitted") return;
      session.submitted = outcome.changeset;
      transcript.add(dim("To review it yourself: /approve, or /deny REASON."));
    } finally {
      session.held = undefined;
      io.dropAll();
    }
  }

  async function merge(): Promise<void> {
    const since = await host.followQueue();
    const queue = await io.runActivity({ label: "Landing approved changes", stopsOnInput: false }, signal, host.merge);
    transcript.addAll([...(await since()).lines, queue ? `${queue}.` : dim("Stopped waiting.")]);
  }

  async function handleInput(input: UserInput): Promise<void> {
    const { submitted } = session;
    if (input.name === "claim") return claim(input.text);
    if (input.name === "merge") return merge();
    if (!submitted) return transcript.add(yellow("No change is open here. Pick a review first."));
    if (input.name === "diff") {
      const changeset = await client.call("changeset_get", { repo, changeset: submitted });
      return transcript.addAll(await host.changesetLines(changeset));
    }
    await giveVerdict(
      { host, io },
      await client.call("changeset_get", { repo, changeset: submitted, analyse: false }),
      input,
    );
    session.submitted = undefined;
  }

  async function read(reading: AbortSignal): Promise<number> {
    const status = await client.call("repo_status", { repo }, { signal: reading });
    session.alarms = host.alarmLines(status);
    session.readyAsks = await listReadyAsks({ client, repo, lane, mayReview: host.mayReview, signal: reading });
    if (!session.readyAsks.some(({ id }) => id === session.chosen)) session.chosen = session.readyAsks[0]?.id;
    session.connectionError = undefined;
    callbacks.onChange();
    return status.seq;
  }

  function onConnectionError(reason: string): void {
    session.connectionError = reason;
    callbacks.onChange();
  }

  const session: Session = {
    repo,
    io,
    spend: limiter.spend,
    alarms: [],
    enter(line) {
      const { held, chosen } = session;
      const isBlank = line.trim() === "";
      // A stray Enter must neither interrupt nor queue up.
      if (isBlank && !(io.isWaiting && (held || chosen))) return true;
      const input = parseInput(isBlank && !held ? `/claim ${chosen}` : line, held?.what ?? "nothing");
      transcript.toEnd();
      if ("problem" in input) {
        transcript.add(yellow(input.problem));
        return false;
      }
      if (!isBlank) transcript.add("", bold(["> ", line]));
      if (input.name === "help") transcript.addAll(helpLines());
      else if (input.name === "quit") callbacks.quit();
      else if (input.name === "release") held?.release();
      else io.enqueue(input);
      return true;
    },
    choose(step) {
      const { readyAsks = [], chosen } = session;
      session.chosen = readyAsks[readyAsks.findIndex(({ id }) => id === chosen) + step]?.id ?? chosen;
    },
    async run() {
      const following = follow({ client, repo, signal, read, onConnectionError }).catch((error: unknown) =>
        halt.abort(error),
      );
      if (options.ask) io.enqueue({ name: "claim", text: options.ask });
      while (!signal.aborted)
        await io
          .take(signal)
          .then(handleInput)
          .catch((error: unknown) => {
            if (!signal.aborted) io.showError(error);
          });
      await following;
      halt.signal.throwIfAborted();
    },
  };
  return session;
}
