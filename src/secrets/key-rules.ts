// These are secretlint's rules, called directly. Its engine is not used, because it keeps a record of every scan until
// the process ends, obeys comments that disable it, and is asynchronous.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { Found } from "./found.ts";
import { passwordsInUrls } from "./secret-like.ts";

type Key = Omit<Found, "fingerprint">;

/** What a rule says when it finds something. `data` holds the key, under a name that differs from rule to rule. */
interface RuleMessage {
  messageId: string;
  message: string;
  data: Record<string, string>;
}

/**
 * The GCP rule tests whole files, and the private key rule finds the same keys. `filter-comments` would let a comment
 * disable the scan.
 */
const UNUSED_RULES = /-(?:gcp|filter-comments)$/;
/** These grant no access to anything of value, and many repos contain one. */
const HARMLESS = /^(?:AWSAccountID|STRIPE_\w+_TEST)$/;
const PLACEHOLDER = /x{8}|0{16}|example|placeholder|redacted|your[-_]?(?:own|api|key|token|secret)|1234567890/i;
const LOCAL_HOST = /@(?:localhost|127\.[\d.]+|[\w-]+|[\w.-]+\.(?:local|test|invalid|internal))(?![\w.-])/;
const SHORTEST_URL_PASSWORD = 12;

/** zz's own tokens, and the keys of model providers that secretlint has no rule for. */
const OWN_RULES: [kind: string, pattern: RegExp][] = [
  ["zz token", /\bzz_[\da-f]{64}\b/g],
  ["Anthropic token", /\bsk-ant-(?:oat|ort|admin)\d\d-[\w-]{80,200}/g],
  ["OpenRouter API key", /\bsk-or-v1-[\da-f]{64}\b/g],
];

/** Filters out matches that only look like a key, which would otherwise get good changes refused. */
function isLikelyReal(messageId: string, key: string): boolean {
  if (HARMLESS.test(messageId)) return false;
  if (messageId === "PrivateKey") return true;
  if (PLACEHOLDER.test(key)) return false;
  // The other prefixes name a user or a role.
  if (messageId === "AWSAccessKeyID") return /^A[KS]IA.*\d|^AKIA/.test(key);
  if (messageId === "SLACK_TOKEN") return /-\d{8,}-/.test(key);
  if (messageId !== "BasicAuth" && !messageId.endsWith("Connection")) return true;
  const [password = ""] = passwordsInUrls(key);
  return !LOCAL_HOST.test(key) && password.length >= SHORTEST_URL_PASSWORD && /\d/.test(password);
}

let scan = { text: "", keys: [] as Key[] };

const context = {
  createTranslator:
    (messages: Record<string, { en(data: object): string }>) =>
    (messageId: string, data: RuleMessage["data"]): RuleMessage => ({
      messageId,
      data,
      message: `${messages[messageId]?.en(data)}`,
    }),
  report({
    message: { messageId, message, data },
    range: [from],
  }: {
    message: RuleMessage;
    range: [number, number];
  }): void {
    const { KEY, TOKEN, ID, URL, URI, CREDENTIAL } = data;
    const key = KEY ?? TOKEN ?? ID ?? URL ?? URI ?? CREDENTIAL ?? "";
    // The range of an AWS key starts at its name, and ends too soon.
    const start = scan.text.indexOf(key, from);
    const kind = /^found ([\w -]+)/.exec(message)?.[1] ?? "key";
    if (isLikelyReal(messageId, key)) scan.keys.push({ kind, start, end: start + key.length });
  },
} as unknown as SecretLintRuleContext;

const scanners = rules
  .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

export function keysIn(text: string): Key[] {
  const keys: Key[] = [];
  scan = { text, keys };
  const source = { content: text, filePath: "text", ext: "" } as SecretLintSourceCode;
  for (const scanner of scanners) void scanner.file?.(source);
  scan = { text: "", keys: [] };
  for (const [kind, pattern] of OWN_RULES) {
    for (const { 0: key, index: start } of text.matchAll(pattern))
      if (!PLACEHOLDER.test(key)) keys.push({ kind, start, end: start + key.length });
  }
  return keys;
}
