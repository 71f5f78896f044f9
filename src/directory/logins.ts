import { signedIn } from "../engine/core/repo/admit.ts";
import type { SignInRow } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Call, SomeHandlers } from "../engine/runtime/call.ts";
import type { Login } from "../protocol/operations/sign-in.ts";
import { conflict, missing, quote, Refusal } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { siteUrl } from "./links.ts";
import { hashOf, newSecret } from "./secrets.ts";
import { waitForTokenChange, withTokenChange } from "./token-changes.ts";
import { newToken } from "./tokens.ts";
import { commit } from "./writing.ts";

const MINUTES = 10;
const LIFE_MS = MINUTES * 60_000;
/** The alphabet of login codes. It has no vowels, so codes spell no words, and no digits, which look like letters. */
const LETTERS = "BCDFGHJKLMNPQRSTVWXZ";
const CODE_LETTERS = 8;

/** Rate limits for each period of `MINUTES`. The counts are in the database, so all servers share them. */
const RATE_LIMITS = {
  login: { most: 30, of: "logins have been started from this address" },
  wrong_code: { most: 10, of: "wrong codes have been tried by this account" },
};

type LoginRow = SignInRow<Pick<Login, "machine" | "state">>;

function viewOf({ name, payer, expires_ms, doc }: LoginRow): Login {
  return {
    code: `${name.slice(0, CODE_LETTERS / 2)}-${name.slice(CODE_LETTERS / 2)}`,
    address: payer,
    created_at: timeOf(expires_ms - LIFE_MS),
    expires_at: timeOf(expires_ms),
    ...doc,
  };
}

async function checkRateLimit(
  db: Session,
  nowMs: number,
  kind: keyof typeof RATE_LIMITS,
  payer: string,
): Promise<void> {
  const { most, of } = RATE_LIMITS[kind];
  if ((await db.signIns.find(nowMs, [kind], "payer", payer)).length < most) return;
  throw new Refusal(
    "too_fast",
    "too_many_codes",
    `${most} ${of} in ${MINUTES} minutes.`,
    `Wait ${MINUTES} minutes, or use a token: \`zz login --token\`.`,
  );
}

async function findLogin(
  db: Session,
  nowMs: number,
  by: "hash" | "name",
  value: string,
): Promise<LoginRow | undefined> {
  return (await db.signIns.find<LoginRow["doc"]>(nowMs, ["login"], by, value))[0];
}

async function unusedCode(db: Session, nowMs: number): Promise<string> {
  const numbers = crypto.getRandomValues(new Uint32Array(CODE_LETTERS));
  const code = Array.from(numbers, (number) => LETTERS[number % LETTERS.length]).join("");
  return (await findLogin(db, nowMs, "name", code)) ? unusedCode(db, nowMs) : code;
}

function noSuchLogin(message: string): Refusal {
  return missing("login_not_found", message, `A code lasts ${MINUTES} minutes. Run \`zz login\` for another.`);
}

/**
 * Finds a login by the code that someone typed. A wrong code is counted in a separate write, which is not rolled back.
 */
async function findLoginByCode(call: Call, typed: string): Promise<LoginRow> {
  const payer = signedIn(call).username;
  const login = await call.engine.store.storage.write(async (db) => {
    const nowMs = call.engine.clock();
    await checkRateLimit(db, nowMs, "wrong_code", payer);
    const found = await findLogin(db, nowMs, "name", typed.toUpperCase().replace(/[^A-Z]/g, ""));
    const tally = { hash: hashOf(newSecret()), name: "", payer, expires_ms: nowMs + LIFE_MS, doc: {} };
    if (!found) await db.signIns.put(nowMs, { ...tally, kind: "wrong_code" });
    return found;
  });
  if (!login) throw noSuchLogin(`No login has the code ${quote(typed)}.`);
  return login;
}

/**
 * The client gets its token when the login starts, and approval activates that token. So the database never holds a
 * secret that is waiting to be collected, and the client can safely ask again if a reply is lost.
 */
export const loginHandlers = {
  login_start: (call, { machine }) =>
    commit(call, async (db) => {
      const [token, nowMs, payer] = [newSecret(), call.engine.clock(), call.address ?? "local"];
      await checkRateLimit(db, nowMs, "login", payer);
      const row: LoginRow = {
        hash: hashOf(token),
        kind: "login",
        name: await unusedCode(db, nowMs),
        payer,
        expires_ms: nowMs + LIFE_MS,
        doc: { machine, state: "waiting" },
      };
      await db.signIns.put(nowMs, row);
      const login = viewOf(row);
      return { ...login, token, url: `${await siteUrl(call, db)}/login?code=${login.code}` };
    }),

  login_wait(call, { token, wait_seconds }) {
    const { engine } = call;
    async function look(): Promise<Login> {
      const login = await engine.store.storage.read((db) => findLogin(db, engine.clock(), "hash", hashOf(token)));
      if (!login) throw noSuchLogin("This login has expired.");
      return viewOf(login);
    }
    return wait_seconds === 0
      ? look()
      : waitForTokenChange(call, wait_seconds, look, ({ state }) => state !== "waiting");
  },

  login_get: async (call, { code }) => viewOf(await findLoginByCode(call, code)),

  async login_answer(call, { code, approve }) {
    const { engine } = call;
    const { hash } = await findLoginByCode(call, code);
    return withTokenChange(engine, (announce) =>
      commit(call, async (db) => {
        const login = await findLogin(db, engine.clock(), "hash", hash);
        if (login?.doc.state !== "waiting")
          throw conflict("login_answered", "This login is no longer waiting.", "Run `zz login` for another code.");
        const { machine } = login.doc;
        const answered: LoginRow = { ...login, doc: { machine, state: approve ? "approved" : "denied" } };
        await db.signIns.put(engine.clock(), answered);
        if (approve) await db.tokens.insert(newToken(engine, signedIn(call).username, `zz login on ${machine}`), hash);
        announce(db);
        return viewOf(answered);
      }),
    );
  },
} satisfies SomeHandlers;
