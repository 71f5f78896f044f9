import type { Command, Option } from "commander";
import { wrongUsage } from "./failure.ts";
import { takeTrailingWordsOfAfter } from "./posting.ts";

/** The names of values that may well have spaces in them. */
const PROSE = /[<[](?:text|description|reason|command|json)[>\]]/;

function optionNamed(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}

function isOwnFlag(command: Command, word: string): boolean {
  const flag = word.replace(/^(--[^=]+)=.*/s, "$1");
  return flag === "--help" || flag === "-h" || optionNamed(command, flag) !== undefined;
}

/**
 * Refuses an option whose value is another option. Commander would read `--deny --follow-up` as a denial with the
 * reason "--follow-up".
 */
function checkValues(command: Command, words: readonly string[]): void {
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as string;
    if (word === "--" || command.commands.some((below) => below.name() === word)) return;
    const option = optionNamed(command, word);
    if (!option?.required) continue;
    const value = words[++index];
    if (value === undefined || !isOwnFlag(command, value)) continue;
    throw wrongUsage(
      `${word} needs a value, and ${value} is another option.`,
      `Give it one: ${option.flags}. If that is the value, write ${option.long}=${value}`,
    );
  }
}

/** Returns a hint about the likely cause of too many or too few arguments. */
function argumentHint(command: Command, operands: readonly string[]): string | undefined {
  const expected = command.registeredArguments;
  const given = command.options.filter((option) => command.getOptionValueSource(option.attributeName()) === "cli");
  if (operands.length > expected.length && !expected.at(-1)?.variadic) {
    const values = [...expected.map((argument) => `<${argument.name()}>`), ...given.map(({ flags }) => flags)];
    return values.some((value) => PROSE.test(value)) ? 'Put a text that has spaces in quotes: "like this".' : undefined;
  }
  const absent = expected[operands.length];
  const greedy = given.find(({ variadic }) => variadic);
  return absent?.required && greedy
    ? `${greedy.long} takes every word after it, so put <${absent.name()}> first.`
    : undefined;
}

/** Adds checks and hints for the usage mistakes that commander accepts or explains badly. */
export function addUsageChecks(command: Command, path: string): void {
  const help = `See \`${path} --help\`.`;
  const parseOptions = command.parseOptions.bind(command);
  command.showHelpAfterError(`hint: ${path === "zz ask" ? 'To post a task: zz repo ask "TEXT". ' : ""}${help}`);
  command.parseOptions = (words) => {
    checkValues(command, words);
    const parsed = parseOptions(words);
    if (parsed.unknown.length > 0) return parsed;
    parsed.operands.push(
      ...takeTrailingWordsOfAfter(command, command.registeredArguments.length - parsed.operands.length),
    );
    const advice = argumentHint(command, parsed.operands);
    if (advice) command.showHelpAfterError(`hint: ${advice} ${help}`);
    return parsed;
  };
}
