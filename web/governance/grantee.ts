import type { ReactNode } from "react";
import { fullName, ShortName } from "../../src/protocol/names.ts";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { agentNamed } from "../ui/agent-input.tsx";
import { useConfirming } from "../ui/confirming.tsx";
import type { Values } from "../ui/form.tsx";

interface Grantee {
  /** The full name of whom the field names. It asks first about a bare name that is none of the viewer's agents. */
  read(values: Values, field: string): Promise<string>;
  /** Goes in the form. */
  box: ReactNode;
}

/** A bare name means one of the viewer's own agents, though whoever types "bob" usually means a person. */
export function useGrantee(): Grantee {
  const { repo } = useRepo();
  const me = useMe().data?.username ?? "";
  const { confirm, box } = useConfirming("I mean an agent of mine that I have yet to make");

  async function isOwn(agent: string): Promise<boolean> {
    for await (const { username } of client.list("agent_list", {})) if (username === agent) return true;
    return false;
  }

  return {
    async read(values, field) {
      const typed = await agentNamed(repo, values[field] ?? "", field);
      if (!ShortName.safeParse(typed).success) return typed;
      const agent = fullName(typed.toLowerCase(), me);
      if (!(await isOwn(agent)))
        confirm(values, field, `You have no agent named ${typed}. For a person, enter their email address.`);
      return agent;
    },
    box,
  };
}
