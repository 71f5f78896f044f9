import type { ComponentProps, ReactNode } from "react";
import { useId } from "react";
import { accountOf, managedAgent } from "../../src/protocol/names.ts";
import { client } from "../data/client.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { FieldError } from "./field-errors.ts";

const MOST_OFFERED = 200;

/** An input for an Agent's name, which offers those that the repo knows. Pass what it holds through `agentNamed`. */
export function AgentInput(input: ComponentProps<"input">): ReactNode {
  const which = { repo: useRepo().repo, limit: MOST_OFFERED };
  const id = useId();
  const granted = useRead("role_list", which).data?.items.map(({ principal }) => principal) ?? [];
  const recorded = useRead("trust_list", which).data?.items.map(({ agent }) => agent) ?? [];
  return (
    <>
      <input {...input} list={id} autoCapitalize="off" autoComplete="off" spellCheck={false} />
      <datalist id={id}>
        {[...new Set([...granted, ...recorded])].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

/** Expands a name as the app shows it, such as `ada/rogue`. Any other is returned as it is. */
export async function agentNamed(repo: string, typed: string, field: string): Promise<string> {
  const [, person, name] = /^([^/@]+)\/([^/]+)$/.exec(typed.toLowerCase()) ?? [];
  if (!name) return typed;
  const accounts = new Set<string>();
  for await (const { principal } of client.list("role_list", { repo })) accounts.add(accountOf(principal));
  for await (const { agent } of client.list("trust_list", { repo })) accounts.add(accountOf(agent));
  const meant = [...accounts]
    .filter((account) => account.startsWith(`${person}@`))
    .map((account) => managedAgent(account, name));
  if (meant.length === 1) return meant[0] as string;
  const doubt =
    meant.length > 1
      ? `That could be ${meant.join(" or ")}.`
      : `Nobody here has an address that starts with ${person}@.`;
  throw new FieldError(
    field,
    `${doubt} Write it in full${meant.length > 1 ? "" : `, as ${person}@example.com[${name}]`}.`,
  );
}

/** The same for a list, with commas or spaces between the names. */
export function agentsNamed(repo: string, typed: string | undefined, field: string): Promise<string[]> {
  return Promise.all((typed?.match(/[^\s,]+/g) ?? []).map((name) => agentNamed(repo, name, field)));
}
