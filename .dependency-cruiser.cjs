/** The rooms, top to bottom. A room imports only from those below it. */
const ROOMS = [
  "cli",
  "assist",
  "backlog",
  "board-files",
  "terminal",
  "worker",
  "hosts",
  "mcp",
  "client",
  "maintenance",
  "folders",
  "checkout",
  "adapters",
  "directory",
  "engine",
  "git",
  "code",
  "sandbox",
  "secrets",
  "text-files",
  "git-objects",
  "protocol",
];

/** The engine's folders, in the same order. */
const ENGINE = [
  "features",
  "core/queue",
  "core/changesets",
  "core/tasks",
  "core/repo",
  "core/indexes",
  "runtime",
  "store",
  "ports",
  "search",
  "schema",
];

function pointDown(root, folders) {
  return folders.slice(1).map((folder, index) => ({
    name: `${folder.replace("/", "-")}-imports-point-down`,
    from: { path: `^${root}/${folder}/` },
    to: { path: `^${root}/(${folders.slice(0, index + 1).join("|")})/` },
  }));
}

const rules = [
  ...pointDown("src", ROOMS),
  ...pointDown("src/engine", ENGINE),
  { name: "every-file-has-a-room", from: { path: "^src/", pathNot: `^src/(${ROOMS.join("|")})/` }, to: {} },
  {
    name: "only-hosts-and-adapters-see-the-whole-engine",
    from: { path: "^src/engine/[^/]+/" },
    to: { path: "^src/engine/(features|open|invoke)\\.ts$" },
  },
  {
    name: "the-engine-uses-ports",
    from: { path: "^src/(engine|directory)/" },
    to: { path: "^src/", pathNot: "^src/(engine|directory|git-objects|protocol|code)/" },
  },
  {
    name: "the-engine-uses-only-the-types-of-code",
    from: { path: "^src/(engine|directory)/" },
    to: { path: "^src/code/", dependencyTypesNot: ["type-only"] },
  },
  {
    name: "nothing-imports-the-board",
    from: { pathNot: "^src/engine/features(/board/|\\.ts$)" },
    to: { path: "^src/engine/features/board/" },
  },
  {
    name: "client-knows-only-protocol",
    from: { path: "^src/client/" },
    to: { path: "^src/", pathNot: "^src/(client|protocol)/" },
  },
  {
    name: "web-knows-only-the-client",
    from: { path: "^web/" },
    to: { path: "^src/", pathNot: "^src/(client|protocol)/" },
  },
  { name: "nothing-imports-the-web-app", from: { path: "^src/" }, to: { path: "^web/" } },
  {
    name: "imports-nothing-of-node",
    from: { path: "^(web|src/(client|directory|engine|git-objects|protocol))/" },
    to: { dependencyTypes: ["core"] },
  },
  {
    name: "only-git-and-sandbox-spawn",
    from: { path: "^src/(hosts|mcp|maintenance|code)/" },
    to: { path: "child_process" },
  },
  { name: "no-cycles", from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } } },
];

module.exports = {
  forbidden: rules.map((rule) => ({ severity: "error", ...rule })),
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
