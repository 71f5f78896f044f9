import { isGuest, OWNER } from "./cast.ts";
import type { Play, Verbs } from "./verbs.ts";

/** A new person and their agent, with a grant and a claim each. They are removed next, so no other verb can need them. */
async function admitGuests({ call, signIn, mark, random, withAsk }: Play) {
  const person = await call(OWNER, "account_create", { username: `guest-${mark}@example.com` });
  await signIn(person);
  const agent = await call(person.username, "agent_create", { name: "bot" });
  await signIn(agent);
  for (const { username: principal } of [person, agent]) {
    await call(OWNER, "role_grant", { principal, role: random.pick(["contributor", "maintainer"]) });
    await withAsk(
      ({ state, from }) => state === "ready" && !isGuest(from),
      ({ id }) => call(principal, "ask_claim", { ask: id }),
    );
  }
  return { person: person.username, agent: agent.username };
}

/** Whatever it is told, a post by someone who is out must leave nothing. */
function postInVain({ call, mark }: Play, guest: string) {
  const payload = { description: `${mark} in vain` };
  return call(guest, "ask_post", { kind: "work", payload }, { type: "ASK", payload });
}

export const REMOVING: Verbs = {
  "revoke a person": [
    1,
    async (play) => {
      const { person, agent } = await admitGuests(play);
      await play.call(OWNER, "role_revoke", { principal: person }, { type: "ROLE", principal: agent, role: null });
      await postInVain(play, agent);
    },
  ],
  "disable an account": [
    1,
    async (play) => {
      const { person: account, agent } = await admitGuests(play);
      await play.call(OWNER, "account_disable", { username: account }, { type: "ACCOUNT", account, disabled: true });
      await postInVain(play, agent);
      if (play.random.chance(0.5))
        await play.call(OWNER, "account_enable", { username: account }, { type: "ACCOUNT", account, disabled: false });
    },
  ],
  "delete an agent": [
    1,
    async (play) => {
      const { person, agent } = await admitGuests(play);
      await play.call(person, "agent_delete", { agent }, { type: "ROLE", principal: agent, role: null });
      await postInVain(play, agent);
      await play.call(OWNER, "role_revoke", { principal: person });
    },
  ],
};
