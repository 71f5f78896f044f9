import * as z from "zod";
import { Id, Principal, ShortName, Slug, Username } from "../names.ts";
import { Role } from "../nouns/role.ts";
import { command, pageOf, paging, query } from "./define.ts";

const Agent = z.object({ username: z.string(), account: z.string(), admin: z.boolean() });
const Account = Agent.extend({
  disabled_at: z.string().nullable(),
  disabled_by: z.enum(["admin", "oidc_allow"]).nullable().describe("oidc_allow, if it was taken off that list"),
});
export type Account = z.infer<typeof Account>;

const limits = {
  repos: z.array(z.string()).nullable().describe("The only repos that the token reaches; null for all"),
  max_role: Role.nullable().describe("The highest Role that the token has; null for its Agent's own"),
};
const TokensEnded = z.number().describe("How many tokens and sessions were revoked");
const Credentials = z.object({ username: z.string(), token: z.string() });

const Token = z.object({
  id: z.string(),
  agent: z.string(),
  name: z.string(),
  created_at: z.string(),
  expires_at: z.string().nullable(),
  revoked_at: z.string().nullable(),
  browser: z.string().optional().describe("For a session: what the browser said that it is, and its IP address"),
  ...limits,
});
export type Token = z.infer<typeof Token>;

export const identityOperations = {
  whoami: query({ summary: "Say who the caller is", access: "agent", input: {}, output: Agent.extend(limits) }),
  account_create: command({
    summary: "Make an account, with its first token",
    access: "admin",
    secret: true,
    input: { username: Username },
    output: Credentials,
  }),
  account_list: query({ summary: "List the accounts", access: "admin", input: paging, output: pageOf(Account) }),
  account_disable: command({
    summary: "End every token, session and claim of an account and its agents, and keep them out",
    access: "admin",
    input: {
      username: Username,
      successor: Username.optional().describe("Becomes an owner of each repo that would have none"),
    },
    output: Account.extend({
      tokens_ended: TokensEnded,
      ownerless: z.array(z.string()).describe("The repos that now have no owner who can sign in"),
      handed_over: z.array(z.string()).describe("The repos that went to the successor"),
    }),
  }),
  account_enable: command({
    summary: "Let a disabled account sign in again, with the Roles that it had. Its old tokens stay revoked",
    access: "admin",
    input: { username: Username },
    output: Account,
  }),
  agent_create: command({
    summary: "Make a managed agent of the caller's account, with its first token",
    access: "account",
    secret: true,
    input: { name: ShortName },
    output: Credentials,
  }),
  agent_list: query({
    summary: "List the caller's managed agents",
    access: "account",
    input: paging,
    output: pageOf(Agent),
  }),
  agent_delete: command({
    summary: "Delete a managed agent, with its tokens, grants and claims",
    access: "account",
    input: { agent: Principal.describe("The admin may name anyone's") },
    output: z.object({
      username: z.string(),
      tokens_ended: TokensEnded,
      grants_kept: z.array(z.string()).describe("The repos where it is the last owner, or its Role takes a vote"),
    }),
  }),
  token_create: command({
    summary: "Make a token for the caller, or for one of its managed agents",
    access: "account",
    secret: true,
    input: {
      agent: Principal.optional().describe("The admin may name anyone"),
      name: z.string().max(200).default(""),
      ttl_seconds: z.number().positive().max(1e10).optional(),
      repos: z.array(Slug).min(1).max(100).optional().describe("The only repos that it reaches"),
      max_role: Role.optional().describe("The highest Role that it has in any repo"),
    },
    output: Token.extend({ token: z.string() }),
  }),
  token_list: query({
    summary: "List the tokens of the caller and its managed agents",
    access: "account",
    input: paging,
    output: pageOf(Token.extend({ current: z.literal(true).optional().describe("It is the token of this request") })),
  }),
  token_revoke: command({
    summary: "Revoke a token",
    access: "agent",
    input: { id: Id.optional().describe("By default, the token of this request") },
    output: Token,
  }),
};
