// Writes docs/cli.md from the command tree. With --print, it prints the page instead.
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const INTRODUCTION = `# CLI reference

<!-- Made by \`npm run docs\`. Edit the commands in src/cli/commands/, or this introduction in scripts/cli-reference.js. -->

## Where a command goes

The first of these that applies:

1. With \`--local\`: local mode, which needs no server or login. You are git's \`user.email\`.
2. The server at \`ZZ_URL\`.
3. The checkout's own remote \`zz\`, as \`zz init\` or \`zz repo clone\` set it: a path means local mode, and a URL that server.
4. The server of the latest \`zz login\`.
5. Local mode.

| Variable | Meaning |
| --- | --- |
| \`ZZ_URL\` | The server. |
| \`ZZ_TOKEN\` | The token to send. Without it, a saved login is used, and only for its own URL. |
| \`ZZ_HOME\` | The folder for local mode's repos and for saved logins. The default is \`~/.zz\`. |
| \`ZZ_WORK\` | The folder for [working folders](working-folders.md#where-they-are). The default is \`~/zz-work\`. |
| \`ZZ_SANDBOX\` | With \`off\`, agents and checks run [without the sandbox](sandbox.md#going-without). |
| \`ZZ_DEBUG=1\` | Adds a stack trace to an error. |
| \`NO_COLOR\` | Turns colours off. |

## Output

The exit code is 0 when done, 1 when refused or failed, and 2 for wrong usage. \`--json\` prints the operation's result and
nothing else on standard output, and a refusal as \`{"error": {"code", "message", "hint"}}\` on standard error. With
\`--follow\` or \`--watch\` it prints one object a line. Without a terminal there are no prompts, colours or spinners.
Control characters in anyone's text are spelt out, as in \`\\x1b\`. Any unique prefix of an id will do.

## Options of every command

These go before or after the command's name.`;

async function loadProgram() {
  const { outputFiles } = await build({
    entryPoints: ["src/cli/program.ts"],
    bundle: true,
    format: "cjs",
    platform: "node",
    write: false,
    logLevel: "silent",
    // What a command loads only when it runs is of no use here.
    plugins: [
      {
        name: "skip-lazy-imports",
        setup: (bundler) =>
          bundler.onResolve({ filter: /./ }, ({ kind, importer }) =>
            kind === "dynamic-import" && !importer.endsWith("commands/index.ts") ? { external: true } : null,
          ),
      },
    ],
  });
  const module = { exports: {} };
  new Function("module", "require", outputFiles[0].text)(module, createRequire(import.meta.url));
  return module.exports.createProgram();
}

/** Angle brackets outside code would be read as HTML. */
function prose(text) {
  return text.replace(/`[^`]*`|</g, (match) => (match === "<" ? "&lt;" : match));
}

function parameterTable(command) {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((argument) => [argument.name(), help.argumentDescription(argument)]),
    ...command.options
      .filter(({ hidden, long }) => !hidden && long !== "--version")
      .map((option) => [option.flags, help.optionDescription(option)]),
  ];
  const lines = rows.map(([term, text]) => [`\`${term}\``, prose(text)].map((cell) => cell.replaceAll("|", "\\|")));
  const heading = ["| Parameter | Meaning |", "| --- | --- |"];
  return rows.length === 0 ? [] : [[...heading, ...lines.map((cells) => `| ${cells.join(" | ")} |`)].join("\n")];
}

function sections(parent, path) {
  const shown = parent.createHelp().visibleCommands(parent);
  return parent.commands
    .filter((command) => shown.includes(command))
    .flatMap((command) => {
      const name = `${path} ${command.name()}`;
      return [
        `${parent.parent ? "###" : "##"} ${name}`,
        `\`${name} ${command.usage()}\``,
        prose(command.description()).replace(/\.?$/, "."),
        ...parameterTable(command),
        ...sections(command, name),
      ];
    });
}

const program = await loadProgram();
const page = `${[INTRODUCTION, ...parameterTable(program), ...sections(program, "zz")].join("\n\n")}\n`;

if (process.argv.includes("--print")) process.stdout.write(page);
else {
  mkdirSync("docs", { recursive: true });
  writeFileSync("docs/cli.md", page);
}
