import { Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import { WAIT_COMMAND } from "../../board-files/slots.ts";
import { Question } from "../../protocol/nouns/board.ts";
import { unavailable } from "../../protocol/refusal.ts";
import { bold, dim, escapeControls } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { parseLetter } from "../options/seat.ts";
import { preparePrompts } from "../prompts.ts";
import { optionNote, questionLines } from "../views/board-asks.ts";
import { asSeat, asSeatOrNone, filesOf, type SeatOptions, withSeat, withSeatOrNone } from "./acting.ts";

const ID = "the question set's id, or any unique start of it";
const OWN_WORDS = 0;

type Labelled = [label: string, note: string];
type Choice = number | string;

interface AskOptions extends SeatOptions {
  to?: string;
  recommend?: Labelled;
  option?: Labelled[];
  file?: string;
}

/** A colon with a space after it ends the label, so that a label may hold a URL. */
function parseLabelled(value: string): Labelled {
  const [, label, note] = /^(.+?):\s+(\S.*)$/s.exec(value) ?? [];
  if (!label || !note) throw new InvalidArgumentError("It must be 'LABEL: TEXT', such as 'Dash: it reads best'.");
  return [label, note];
}

async function questionsFrom(text: string | undefined, { file, recommend, option }: AskOptions): Promise<Question[]> {
  if (file !== undefined && text === undefined) {
    const { readYaml } = await import("../yaml-file.ts");
    const hint = "It is a list of {text, options}: first {label, reason}, then three of {label, cost}.";
    return readYaml(file, z.array(Question).min(1).max(4), "The questions", hint);
  }
  const [second, third, fourth, ...more] = (option ?? []).map(([label, cost]) => ({ label, cost }));
  if (text === undefined || !recommend || !second || !third || !fourth || more.length > 0)
    throw wrongUsage(
      "A question has its text, one recommendation and exactly three other options.",
      "Give TEXT, --recommend 'LABEL: REASON' and three of --option 'LABEL: COST'; or only --file FILE.",
    );
  return [{ text, options: [{ label: recommend[0], reason: recommend[1] }, second, third, fourth] }];
}

async function ask(context: Context, text: string | undefined, options: AskOptions): Promise<void> {
  const questions = await questionsFrom(text, options);
  const set = await asSeat(context, options, (client, acting) =>
    client.call("question_post", { ...acting, to: options.to, questions }),
  );
  const { waitCommand } = await filesOf(context);
  // A project's own command may take no flags.
  const flags = waitCommand === WAIT_COMMAND ? ` --seat ${set.from}` : "";
  context.output.result(set, () => [
    ["Asked ", bold(set.id), ` of ${set.to ? `seat ${set.to}` : "a person"}.`],
    ...(waitCommand ? [dim(`To wait for the answer: ${waitCommand}${flags}`)] : []),
  ]);
}

async function prompt(question: Question): Promise<Choice> {
  const { isCancel, select, text } = await preparePrompts();
  const options = question.options.map((option, index) => ({
    value: index + 1,
    label: escapeControls(`${option.label} (${optionNote(option)})`),
  }));
  for (;;) {
    const choice = await select({
      message: escapeControls(question.text),
      options: [...options, { value: OWN_WORDS, label: "Something else" }],
    });
    if (isCancel(choice)) throw unavailable("interrupted", "Nothing was answered.", "Run the command again.");
    if (choice !== OWN_WORDS) return choice;
    const words = await text({
      message: "Your answer",
      validate: (value) => (value?.trim() ? undefined : "Give an answer, or press Esc to go back."),
    });
    if (!isCancel(words)) return words;
  }
}

/**
 * Prompts for each answer. If the Ask is not an open question it returns none, and the server's refusal then explains
 * why.
 */
async function promptFor(context: Context, id: string): Promise<Choice[]> {
  const { client, repo } = await context.inRepo();
  const { kind, answer, payload } = await client.call("ask_get", { repo, ask: id });
  if (kind !== "question" || answer) return [];
  const questions = payload.questions as Question[];
  if (!context.output.interactive) {
    context.output.print(questionLines(questions));
    throw wrongUsage(
      "Give one answer for each question: an option's number, or your own words in quotes.",
      `To follow the recommendations, add to this command:${" 1".repeat(questions.length)}`,
    );
  }
  const choices: Choice[] = [];
  for (const question of questions) choices.push(await prompt(question));
  return choices;
}

async function answer(context: Context, question: string, given: string[], options: SeatOptions): Promise<void> {
  const typed = given.map((word) => (/^\d$/.test(word) ? Number(word) : word));
  const answers = typed.length > 0 ? typed : await promptFor(context, question);
  const answered = await asSeatOrNone(context, { ...options, about: { ask: question } }, (client, acting) =>
    client.call("question_answer", { ...acting, question, answers }),
  );
  context.output.result(answered, () => [["Answered ", bold(answered.id), "."]]);
}

async function pass(context: Context, question: string, options: SeatOptions & { to: string }): Promise<void> {
  const set = await asSeat(context, { ...options, about: { ask: question } }, (client, acting) =>
    client.call("question_decline", { ...acting, question, to: options.to }),
  );
  context.output.result(set, () => [["Passed ", bold(set.id), ` to seat ${set.to}.`]]);
}

export function questionCommands(): Command[] {
  return [
    withSeat(new Command("ask"))
      .description("Ask a person or another seat, with a recommendation and three other options")
      .argument("[text]", "the question")
      .option("--recommend <label: reason>", "the option that you recommend, and why", parseLabelled)
      .option(
        "--option <label: cost>",
        "another option, and its cost; give three",
        (value, earlier: Labelled[] = []) => [...earlier, parseLabelled(value)],
      )
      .addOption(
        new Option("--file <file>", "up to four questions, as YAML or JSON; - is standard input").conflicts([
          "recommend",
          "option",
        ]),
      )
      .option("--to <letter>", "the seat to ask (default: a person)", parseLetter)
      .action(withContext(ask)),
    withSeatOrNone(new Command("answer"))
      .description("Answer a question set. In a terminal, with no answers given, it prompts for each")
      .argument("<id>", ID)
      .argument("[answers...]", "for each question, an option's number or your own words")
      .action(withContext(answer)),
    withSeat(new Command("pass"))
      .description("Decline a question set, and name the seat that takes it")
      .argument("<id>", ID)
      .requiredOption("--to <letter>", "the seat that takes it", parseLetter)
      .action(withContext(pass)),
  ];
}
