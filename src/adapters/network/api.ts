import { setTimeout as sleep } from "node:timers/promises";
import { Octokit } from "@octokit/core";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { HostDown, rateLimited } from "../../engine/ports/code-host.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { HostAddress } from "../../protocol/rules/host-address.ts";
import { sureFetch } from "../../protocol/sure-fetch.ts";
import { startOf } from "../../protocol/text.ts";
import { SIGN_IN_HINT } from "../../protocol/upstream-sign-in.ts";

const REQUEST_MS = 30_000;
const MOST_PAGES = 200;
const REMEMBERED_CHARACTERS = 16_000_000;
const LOG_CHARACTERS = 200_000;
const MESSAGE_CHARACTERS = 500;
/** GitHub asks for a second between writes when there are many. This many in a minute go at once. */
const UNPACED_WRITES = 10;
const MINUTE_MS = 60_000;
const LONGEST_PAUSE_MS = 65 * MINUTE_MS;

export interface Surroundings {
  signal: AbortSignal;
  clock(): number;
}

export interface Credentials {
  token(): Promise<string>;
  /** Called when the host has refused the token. */
  forget?(): void;
}

type Parameters = Record<string, unknown>;

interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

/** The host has refused one request. Others may still succeed. */
export class RequestRefused extends Refusal {
  readonly httpStatus: number;

  constructor(httpStatus: number, message: string) {
    super(
      "conflict",
      "upstream_refused",
      message,
      "See that zz's account may do that there, and that --host is right. To change the token: zz repo mirror URL",
    );
    this.httpStatus = httpStatus;
  }
}

/** Returns undefined if the host refuses with one of these statuses. */
export function unless<T>(statuses: readonly number[], attempt: Promise<T>): Promise<T | undefined> {
  return attempt.catch((error: unknown) => {
    if (error instanceof RequestRefused && statuses.includes(error.httpStatus)) return undefined;
    throw error;
  });
}

const GraphqlReply = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).optional(),
});

/** One repo's API on GitHub or Gitea. It makes its reads conditional, and keeps to the host's rate limits. */
export class Api {
  readonly address: HostAddress;
  readonly credentials: Credentials;
  readonly #surroundings: Surroundings;
  readonly #octokit: Octokit;
  readonly #remembered = new LRUCache<string, Reply>({
    maxSize: REMEMBERED_CHARACTERS,
    sizeCalculation: ({ data }) => JSON.stringify(data).length,
  });
  #writesMs: number[] = [];
  #spentUntilMs = 0;

  constructor(address: HostAddress, credentials: Credentials, surroundings: Surroundings) {
    this.address = address;
    this.credentials = credentials;
    this.#surroundings = surroundings;
    this.#octokit = new Octokit({
      baseUrl: address.api,
      userAgent: "zz",
      request: { fetch: sureFetch, log: { warn() {} } },
    });
  }

  /** `route` is such as "GET /repos/{owner}/{repo}/pulls". The owner and the repo are filled in. */
  async call<T>(route: string, parameters: Parameters, schema: z.ZodType<T>): Promise<T> {
    return this.#parse(route, schema, (await this.#send(route, parameters)).data);
  }

  async write(route: string, parameters: Parameters): Promise<void> {
    await this.#send(route, parameters);
  }

  find<T>(route: string, parameters: Parameters, schema: z.ZodType<T>): Promise<T | undefined> {
    return unless([404, 410], this.call(route, parameters, schema));
  }

  /**
   * Reads every page. It does not go by the Link header: Gitea leaves that out of some lists, and a remembered page's would
   * be out of date. `field` names the list, where a page is an object.
   */
  async list<T>(route: string, parameters: Parameters, item: z.ZodType<T>, field?: string): Promise<T[]> {
    const isGitHub = this.address.kind === "github";
    const size = isGitHub ? { per_page: 100 } : { limit: 50 };
    const all: T[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const { data, headers } = await this.#send(route, { ...parameters, ...size, page });
      const list = field ? (this.#parse(route, z.record(z.string(), z.unknown()), data)[field] ?? []) : data;
      const items = this.#parse(route, z.array(item), list);
      all.push(...items);
      // A Gitea's admin chooses the size of its pages, so a short page need not be the last.
      const isLast = isGitHub
        ? items.length < 100
        : items.length === 0 || all.length >= Number(headers["x-total-count"]);
      if (isLast) return all;
    }
    throw new RequestRefused(0, `${this.address.page} has over ${MOST_PAGES} pages of ${route}.`);
  }

  async graphql<T>(query: string, variables: Parameters, schema: z.ZodType<T>): Promise<T> {
    const route = `POST ${this.address.api.replace(/\/v3$/, "")}/graphql`;
    const reply = await this.#send(route, { query, variables }, { isRead: query.startsWith("query") });
    const { data, errors: [error] = [] } = this.#parse(route, GraphqlReply, reply.data);
    if (error?.type === "RATE_LIMITED") throw this.#paused(reply);
    if (error)
      throw new RequestRefused(
        reply.status,
        `${this.address.page} refused: ${startOf(error.message, MESSAGE_CHARACTERS)}`,
      );
    return this.#parse(route, schema, data);
  }

  /** The end of a log, however long that is. Empty if the host gives none. */
  async endOf(route: string, parameters: Parameters): Promise<string> {
    const { data, headers } = await this.#send(route, parameters, { isStream: true });
    // A host may answer with its page for signing in.
    if (String(headers["content-type"]).startsWith("text/html"))
      return (data as ReadableStream).cancel().then(() => "");
    let end = "";
    try {
      for await (const text of (data as ReadableStream).pipeThrough(
        new TextDecoderStream(),
      ) as unknown as AsyncIterable<string>)
        end = (end + text).slice(-LOG_CHARACTERS);
    } catch {
      this.#surroundings.signal.throwIfAborted();
      return "The log could not be read to its end.";
    }
    return end.replaceAll(await this.credentials.token(), "***");
  }

  #parse<T>(route: string, schema: z.ZodType<T>, data: unknown): T {
    const { data: parsed, error } = schema.safeParse(data);
    if (!error) return parsed;
    const where = error.issues[0]?.path.join(".");
    throw new HostDown(
      "upstream_unexpected",
      `${this.address.api} did not answer ${route} as ${this.address.kind} does${where ? `, at ${where}` : ""}.`,
      "Check the address, and the kind of host: zz repo mirror URL --host github|gitea",
    );
  }

  #paused({ headers }: Pick<Reply, "headers">): HostDown {
    const nowMs = this.#surroundings.clock();
    const asked = Number(headers["retry-after"]) * 1_000 || resetOf(headers) - nowMs;
    const untilMs = nowMs + Math.min(asked > 0 ? asked : MINUTE_MS, LONGEST_PAUSE_MS);
    return rateLimited(this.address.page, untilMs);
  }

  async #pace(): Promise<void> {
    const { clock, signal } = this.#surroundings;
    this.#writesMs = this.#writesMs.filter((ms) => ms > clock() - MINUTE_MS);
    if (this.#writesMs.length >= UNPACED_WRITES) await sleep(1_000, undefined, { signal });
    this.#writesMs.push(clock());
  }

  async #send(
    route: string,
    given: Parameters,
    { isRead = route.startsWith("GET "), isStream = false } = {},
  ): Promise<Reply> {
    const { owner, repo, kind, page } = this.address;
    const { signal, clock } = this.#surroundings;
    if (this.#spentUntilMs > clock()) throw rateLimited(page, this.#spentUntilMs);
    if (!isRead && kind === "github") await this.#pace();
    const parameters = route.includes("{owner}") ? { owner, repo, ...given } : given;
    const key = route.startsWith("GET ") && !isStream ? JSON.stringify([route, parameters]) : undefined;
    const known = key ? this.#remembered.get(key) : undefined;
    const token = await this.credentials.token();
    const late = AbortSignal.timeout(REQUEST_MS);
    const reply: Reply = await this.#octokit
      .request(route, {
        ...parameters,
        headers: {
          authorization: `Bearer ${token}`,
          ...(kind === "github" && { "x-github-api-version": "2022-11-28" }),
          ...(known && { "if-none-match": String(known.headers.etag) }),
        },
        request: { signal: AbortSignal.any([signal, late]), parseSuccessResponseBody: !isStream },
      })
      .catch((error: Error & { response?: Reply }) => {
        signal.throwIfAborted();
        if (known && error.response?.status === 304) return known;
        const said = late.aborted ? `no answer in ${REQUEST_MS / 1_000} s` : error.message.replaceAll(token, "***");
        throw this.#explain(route, startOf(said, MESSAGE_CHARACTERS), error.response);
      });
    if (reply === known) return reply;
    if (key && reply.headers.etag) this.#remembered.set(key, reply);
    this.#spentUntilMs = Math.min(resetOf(reply.headers), clock() + LONGEST_PAUSE_MS);
    return reply;
  }

  #explain(route: string, said: string, response: Reply | undefined): Refusal {
    const { page, owner, repo } = this.address;
    if (!response || response.status > 500) {
      const why = response ? `it answered ${response.status}` : said;
      return new HostDown(
        "upstream_unreachable",
        `zz could not reach ${page}: ${why}.`,
        "It goes on where it left off: zz repo mirror",
      );
    }
    const { status, headers } = response;
    if (status === 429 || (status === 403 && (headers["retry-after"] || resetOf(headers) || /rate limit/i.test(said))))
      return this.#paused(response);
    const request = route.replace("{owner}/{repo}", () => `${owner}/${repo}`);
    if (status !== 401) return new RequestRefused(status, `${page} refused ${request} with ${status}: ${said}`);
    this.credentials.forget?.();
    return new HostDown("upstream_not_signed_in", `${page} does not accept zz's credentials: ${said}`, SIGN_IN_HINT);
  }
}

/** When the allowance of requests is renewed, if it is used up. Otherwise 0. */
function resetOf(headers: Reply["headers"]): number {
  return headers["x-ratelimit-remaining"] === "0" ? Number(headers["x-ratelimit-reset"]) * 1_000 || 0 : 0;
}
