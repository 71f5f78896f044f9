import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import type pg from "pg";
import { malformed, quote, type Refusal } from "../../protocol/refusal.ts";

// Reads a URL as psql does. The driver's own parser verifies certificates where psql would not, never falls back from
// TLS, takes a plus sign for a space, and knows only one host.

type Settings = Record<string, string | undefined>;

/** An @ after the host means that the password has a / or a ?. Parts of it would then appear in messages. */
const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^:@/?#]*)(?::([^/?#]*))?@)?([^/?#@]*)(?:\/([^?#@]*))?(?:\?([^#@]*))?$/;

const VARIABLES = {
  host: "PGHOST",
  port: "PGPORT",
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  channel_binding: "PGCHANNELBINDING",
  connect_timeout: "PGCONNECT_TIMEOUT",
};

/** For each mode, whether each attempt uses TLS. */
const ATTEMPTS = new Map([
  ["disable", [false]],
  ["allow", [false, true]],
  ["prefer", [true, false]],
  ["require", [true]],
  ["verify-ca", [true]],
  ["verify-full", [true]],
]);

const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT = 5432;

function bad(
  cause: string,
  hint = "Write it as postgres://USER:PASSWORD@HOST:5432/NAME, and percent-encode any @ / ? # or % inside a part.",
): Refusal {
  return malformed("bad_database_url", `The database's address ${cause}.`, hint);
}

function decoded(part: string | undefined): string | undefined {
  try {
    return part ? decodeURIComponent(part) : undefined;
  } catch {
    throw bad("has a % that starts no escape");
  }
}

/** What the query says, or else the rest of the URL, or else the environment. */
function settingsOf(url: string, env: NodeJS.ProcessEnv): Settings {
  const [isUrl, user, password, hosts = "", dbname, query = ""] = URL_PARTS.exec(url.trim()) ?? [];
  if (!isUrl) throw bad("is not a PostgreSQL URL");
  const places = hosts.split(",").map((host) => /^(?:\[(.*)\]|([^:]*))(?::(.*))?$/.exec(host) as RegExpExecArray);
  const [host, port] = [places.map(([, six, name]) => six ?? name).join(), places.map((place) => place[3]).join()];
  const pairs = [
    ...Object.entries({ user, password, host, port, dbname }),
    ...query.split("&").map((pair) => pair.split(/=(.*)/s)),
  ];
  const settings: Settings = Object.fromEntries(
    Object.entries(VARIABLES).map(([name, variable]) => [name, env[variable] || undefined]),
  );
  for (const [name = "", value] of pairs) {
    if (name === "ssl" && value === "true") settings.sslmode = "require";
    else settings[name] = decoded(value) ?? settings[name];
  }
  return settings;
}

/** Reads a file that the URL names, or else psql's usual one if it is there. */
function fileOf(named: string | undefined, usual: string): Buffer | undefined {
  const path = named ?? join(homedir(), ".postgresql", usual);
  try {
    return named || existsSync(path) ? readFileSync(path) : undefined;
  } catch {
    throw bad(`names the file ${path}, which can't be read`, "Check its path, and who may read it.");
  }
}

/** As in psql, a root certificate makes every mode check the server's. Without one, the verifying modes trust Node's. */
function tlsOf(mode: string, { sslrootcert, sslcert, sslkey, sslpassword }: Settings): ConnectionOptions {
  const ca = sslrootcert === "system" ? undefined : fileOf(sslrootcert, "root.crt");
  if (!ca && (mode === "verify-ca" || (sslrootcert === "system" && mode !== "verify-full")))
    throw bad(
      `has sslmode=${mode}, which anyone's public certificate would pass`,
      "Add sslrootcert=FILE, or use sslmode=verify-full.",
    );
  const cert = fileOf(sslcert, "postgresql.crt");
  return {
    ca,
    ...(cert && { cert, key: fileOf(sslkey, "postgresql.key"), passphrase: sslpassword }),
    rejectUnauthorized: ca !== undefined || mode === "verify-full",
    ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
}

/** Each host, with and without TLS as `sslmode` allows, in the order in which psql would try them. */
export function parseUrl(url: string, env: NodeJS.ProcessEnv): pg.ClientConfig[] {
  const settings = settingsOf(url, env);
  const { user, password, dbname: database, application_name, options, connect_timeout, channel_binding } = settings;
  const mode = settings.sslmode ?? (settings.sslrootcert === "system" ? "verify-full" : "prefer");
  const attempts = ATTEMPTS.get(mode);
  if (!attempts) throw bad(`has the sslmode ${quote(mode)}`, `Use one of: ${[...ATTEMPTS.keys()].join(", ")}.`);
  const common = {
    ...{ user, password, database, application_name, options },
    enableChannelBinding: channel_binding !== "disable",
    ...(Number(connect_timeout) > 0 && { connectionTimeoutMillis: Number(connect_timeout) * 1_000 }),
  };
  const ports = (settings.port ?? "").split(",");
  return (settings.host ?? "").split(",").flatMap((named, at) => {
    const port = Number(ports[ports.length > 1 ? at : 0] || DEFAULT_PORT);
    if (!Number.isInteger(port) || port < 1 || port > 65_535) throw bad("has a port that is no number up to 65535");
    const host = named || SOCKET_FOLDERS.find((folder) => existsSync(join(folder, `.s.PGSQL.${port}`))) || "localhost";
    const allowed = attempts.filter((usesTls) => usesTls || channel_binding !== "require");
    if (allowed.length === 0) throw bad("asks for channel binding, which needs TLS", "Take sslmode=disable out.");
    return (host.startsWith("/") ? [false] : allowed).map((usesTls) => ({
      ...common,
      host,
      port,
      ssl: usesTls && tlsOf(mode, settings),
    }));
  });
}
