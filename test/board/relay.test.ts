import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { openLocal } from "../../src/hosts/local/local.ts";
import { overStdio } from "../mcp/support.ts";
import { ADA, createSandbox, ZZ } from "../support/cli.ts";
import { onPostgres } from "../support/database.ts";
import { ROLE } from "../support/seats.ts";
import { sized } from "../support/size.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

vi.setConfig({ testTimeout: 300_000 });

const ITEMS = sized(60, 200);
/** Items in play at once, so that posts race with waits. */
const BATONS = 2;
const LETTERS = ["A", "B", "C"];

async function inLocalMode() {
  const sandbox = createSandbox();
  await sandbox.ok(["init"], { cwd: await sandbox.checkout() });
  const { client, close } = await openLocal({ home: sandbox.home, email: ADA, launcher: [process.execPath, ZZ] });
  onTestFinished(close);
  return { sandbox, client, env: {} };
}

async function overHttp() {
  const { sandbox, url, ada } = await createWorld();
  return { sandbox, client: ada.client, env: { ZZ_URL: url, ZZ_TOKEN: ada.token } };
}

const MODES = { ...(!onPostgres && { "in local mode": inLocalMode }), "over HTTP": overHttp };

test.each(Object.keys(MODES))("three processes relay items %s, and one is killed as it waits", async (mode) => {
  const { sandbox, client, env } = await MODES[mode]();
  const start = () => overStdio(sandbox, ["-R", REPO, "--tools", "board"], { env });
  const [A, B, C] = await Promise.all(LETTERS.map(start));
  const processes = { A, B, C };
  const call = (seat, name, input = {}) => processes[seat].call(name, { seat, ...input });
  for (const letter of LETTERS)
    expect(await processes[letter].call("seat_take", { concern: letter, role_document: ROLE })).toMatchObject({
      letter,
    });

  const board = () => client.call("board_read", { repo: REPO });
  const asleep = async () => (await board()).seats.filter(({ waiting }) => waiting).map(({ letter }) => letter);
  const due: string[] = [];
  const handled: string[] = [];
  let resume: (missed: string) => void;
  const resumed = new Promise<string>((resolve) => {
    resume = resolve;
  });
  let killed = false;

  /** Every tenth item is for both other seats. The one that it names sends the next. */
  async function send(seat, hop, next = LETTERS.filter((other) => other !== seat)[hop % 3 === 0 ? 0 : 1]) {
    const to = hop % 10 === 0 ? LETTERS.filter((other) => other !== seat) : [next];
    const { id } = await call(seat, "board_post", { to, all: true, kind: "judgement", text: `hop ${hop} ${next}` });
    due.push(...to.map((reader) => `${id} by ${reader}`));
    return id;
  }

  async function killC(hop) {
    await eventually(asleep).toEqual(["B", "C"]);
    killed = true;
    process.kill(processes.C.transport.pid, "SIGKILL");
    await eventually(asleep).toEqual(["B"]);
    resume(await send("A", hop, "C"));
  }

  async function wait(seat) {
    const reply = await processes[seat].attempt("board_wait", { seat, wait_seconds: 50 }).catch(async (error) => {
      if (!killed || seat !== "C") throw error;
      const missed = await resumed;
      processes.C = await start();
      const news = await call("C", "board_wait");
      expect(news.text).toContain(`AGENT ${missed} `);
      return news;
    });
    expect(reply.text).not.toBe("quiet");
    return reply;
  }

  /** Does what the board says that the seat owes, and leaves only when it is the last one awake. */
  async function sit(seat) {
    let reply = await call(seat, "board_read");
    while (!reply.error) {
      const [, item, hop, next] = /asks in (\S+) \(hop (\d+) (\w)\)/.exec(reply.owed ?? "") ?? [];
      if (!item) {
        reply = await wait(seat);
        continue;
      }
      await call(seat, "board_handle", { item });
      handled.push(`${item} by ${seat}`);
      const onward = Number(hop) + BATONS;
      if (next === seat && onward <= ITEMS)
        await (seat === "A" && onward > ITEMS / 2 && !killed ? killC(onward) : send(seat, onward));
      reply = await call(seat, "board_read");
    }
    expect(reply.error.code).toBe("last_seat_standing");
    expect((await board()).items).toEqual([]);
    expect(handled).toHaveLength(ITEMS + ITEMS / 10);
    await call(seat, "seat_leave");
  }

  /** Samples the board from outside while the relay runs. */
  async function watch() {
    while (handled.length < ITEMS) {
      expect(await asleep()).not.toEqual(LETTERS);
      await setTimeout(25);
    }
  }

  await send("A", 1);
  await send("B", 2);
  await Promise.all([...LETTERS.map(sit), watch()]);

  expect(killed).toBe(true);
  expect(handled.sort()).toEqual(due.sort());
  expect(await board()).toMatchObject({ seats: [], items: [] });
  const history = [];
  for await (const entry of client.list("history_list", { repo: REPO })) history.push(entry);
  const items = history.filter(({ type, kind }) => type === "ASK" && kind === "board_item");
  const hops = items.map(({ payload }) => Number(payload.text.split(" ")[1])).sort((one, other) => one - other);
  expect(hops).toEqual(Array.from({ length: ITEMS }, (_, index) => index + 1));
  const answered = history.filter(({ type }) => type === "ANSWER").map(({ ask }) => ask);
  expect(answered.sort()).toEqual(items.map(({ id }) => id).sort());
  expect(history.filter(({ type }) => type === "HANDLE")).toHaveLength((2 * ITEMS) / 10);
});
