import { join } from "node:path";
import { at, entriesAt, listAt, textAt } from "../fields.ts";
import { providerNeeds, providerOf } from "./providers.ts";
import { flagValues, inside, readJson, type SomeNeeds, type UserSettings } from "./user-settings.ts";

const SETTINGS = [
  ...["settings.json", "models.json", "AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md"],
  ...["bin", "extensions", "git", "npm", "prompts", "skills"],
];

/** A key or a header may name a variable as $NAME or ${NAME}, and in older releases as NAME alone. */
function variablesIn(value: unknown): string[] {
  const text = typeof value === "string" ? value : "";
  return [...text.matchAll(/\$\{?(\w+)|^([A-Z][A-Z\d_]*)$/g)].map(([, marked, bare]) => marked ?? bare ?? "");
}

export function piNeeds(user: UserSettings): SomeNeeds[] {
  const folder = user.env.PI_CODING_AGENT_DIR || join(user.home, ".pi/agent");
  const login = join(folder, "auth.json");
  const logins = readJson(login);
  const described = at(readJson(join(folder, "models.json")), "providers");
  const named = [...flagValues(user.words, "--provider"), ...flagValues(user.words, "--model").map(providerOf)];
  return [
    { readable: inside(folder, ...SETTINGS), writable: [login], variables: ["PI_*"] },
    ...providerNeeds(user, {
      chosen: [named.find(Boolean) ?? textAt(readJson(join(folder, "settings.json")), "defaultProvider")],
      described: entriesAt(described).map(([name]) => name),
      logins: new Map(entriesAt(logins).map(([name, one]) => [name, { isSubscription: at(one, "type") === "oauth" }])),
      urlsOf: (name) => ({
        base: textAt(described, name, "baseUrl"),
        extra: listAt(described, name, "models").map((model) => textAt(model, "baseUrl")),
      }),
      referencesOf(name) {
        const headers = entriesAt(described, name, "headers").map(([, value]) => value);
        return { variables: [at(described, name, "apiKey"), at(logins, name, "key"), ...headers].flatMap(variablesIn) };
      },
    }),
  ];
}
