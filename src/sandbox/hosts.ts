import { isIP } from "node:net";
import { malformed, quote } from "../protocol/refusal.ts";

const WEB_PORTS = [80, 443];
/** A sandboxed command has no privileges, so it can't listen below this port. */
const LOWEST_LISTENING_PORT = 1_024;
const HIGHEST_PORT = 65_535;
const HOST = /^(\[[\da-f:.]+\]|(?:\*\.)?[\w-]+(?:\.[\w-]+)*)\.?(?::(\d{1,5}))?$/;

export interface Address {
  /** A name, `*.DOMAIN` or an IP address, which is in brackets if it is IPv6. */
  name: string;
  port: number;
}

export function isLoopback(name: string): boolean {
  return name === "localhost" || name === "[::1]" || (isIP(name) === 4 && name.startsWith("127."));
}

/** The host and port of a URL, as `--allow-host` takes them. Undefined if it is not a URL of a host. */
export function hostOfUrl(text: string): string | undefined {
  return (URL.canParse(text) && new URL(text).host) || undefined;
}

/** Returns the addresses that `HOST`, `HOST:PORT` or `*.DOMAIN` allows, or an empty list for any other text. */
export function addressesOf(host: string): Address[] {
  const [, name, port] = HOST.exec(host.toLowerCase()) ?? [];
  if (name === undefined || Number(port) > HIGHEST_PORT) return [];
  return (port === undefined ? WEB_PORTS : [Number(port)]).map((each) => ({ name, port: each }));
}

/** Reads a host as a person gives it, which may be as a whole URL. */
export function parseHost(text: string): string {
  const host = (text.includes("://") ? (hostOfUrl(text) ?? text) : text).toLowerCase();
  const [address] = addressesOf(host);
  if (!address) {
    throw malformed(
      "bad_host",
      `${quote(text)} is not a host.`,
      "Give HOST, HOST:PORT or *.DOMAIN, as in `--allow-host github.com` or `--allow-host localhost:5432`.",
    );
  }
  if (isLoopback(address.name) && address.port < LOWEST_LISTENING_PORT) {
    throw malformed(
      "bad_host",
      `${quote(text)} needs a port of ${LOWEST_LISTENING_PORT} or more: this machine is let into the sandbox one port at a time.`,
      "Name the port, as in `--allow-host localhost:5432`.",
    );
  }
  return host;
}

export function allows(allowed: readonly Address[], { name, port }: Address): boolean {
  const wanted = name.toLowerCase().replace(/\.$/, "");
  return allowed.some(
    (each) =>
      each.port === port &&
      (each.name === wanted || (each.name.startsWith("*.") && wanted.endsWith(each.name.slice(1)))),
  );
}

/** Database clients and the like ignore proxy settings, so these addresses are also reachable without the proxy. */
export function directAddresses(allowed: readonly Address[]): Address[] {
  const isNamed = (name: string): boolean => !isIP(name) && !/^[*[]/.test(name);
  const direct = allowed.filter(
    ({ name, port }) => port >= LOWEST_LISTENING_PORT && (isLoopback(name) || isNamed(name)),
  );
  return [...new Map(direct.map((address) => [`${address.name}:${address.port}`, address])).values()];
}

/** Says that a host was refused, and how to allow it. Undefined for a name that no flag could allow. */
export function refusedHostText({ name, port }: Address): string | undefined {
  const host = WEB_PORTS.includes(port) ? name : `${name}:${port}`;
  if (addressesOf(host).length === 0) return undefined;
  return `the sandbox refused a connection to ${host}. To allow it: zz sandbox save --allow-host ${host}`;
}

/** How Node, libpq, Go, curl and Python say that a connection failed. A name that can't be found comes with no port. */
const FAILED_CONNECTIONS = [
  /ECONNREFUSED (?<name>127\.0\.0\.1|::1):(?<port>\d+)/,
  /server at "(?<name>[\w.-]+)"(?: \([\w.:]+\))?, port (?<port>\d+) failed/,
  /dial tcp (?<name>127\.0\.0\.1):(?<port>\d+): connect/,
  /Failed to connect to (?<name>localhost|127\.0\.0\.1) port (?<port>\d+)/,
  /host='(?<name>localhost|127\.0\.0\.1)', port=(?<port>\d+)\): Max retries/,
  /(?:getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |translate host name "|dial tcp: lookup |resolve hostname )(?<name>[\w.-]+)/,
];

/**
 * Searches a command's output for a failed connection, and returns a hint. zz can't otherwise see the failures of a
 * program that ignores the proxy.
 */
export function unreachableHostText(output: string, allowed: readonly Address[]): string | undefined {
  const { name, port } = FAILED_CONNECTIONS.map((pattern) => pattern.exec(output)).find(Boolean)?.groups ?? {};
  if (name === undefined) return undefined;
  const shown = name === "::1" || isLoopback(name) ? "localhost" : name;
  if (allowed.some((each) => each.port === Number(port) && (isLoopback(each.name) ? "localhost" : each.name) === shown))
    return undefined;
  const host = `${shown}:${port ?? "PORT"}`;
  return `the sandbox has a network of its own. If ${host} is outside it, allow it: zz sandbox save --allow-host ${host}`;
}
