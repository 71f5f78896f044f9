import { Command, InvalidArgumentError, Option } from "commander";
import { type Venue, VenueState } from "../../protocol/nouns/board.ts";
import { boardFlags } from "../../protocol/words/board.ts";
import { headline, listing } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { parseLetter } from "../options/seat.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { asSeat, asSeatOrNone, refresh, type SeatOptions, textOrInput, withSeat, withSeatOrNone } from "./acting.ts";
import { parseReaders } from "./items.ts";
import { checklistLines, venueDetails, venueHeading } from "./views.ts";

interface Line {
  owner: string;
  text: string;
}

function addLine(value: string, earlier: Line[] = []): Line[] {
  const [, owner, text] = /^\s*([a-z]+)\s*:\s*(\S.*)$/is.exec(value) ?? [];
  if (!owner || !text) throw new InvalidArgumentError("It must be 'LETTER: TEXT', such as 'B: Add the fixture'.");
  return [...earlier, { owner: parseLetter(owner), text }];
}

function report({ output }: Context, venue: Venue): void {
  output.result(venue, () => [venueHeading(venue), ...checklistLines(venue)]);
}

async function open(
  context: Context,
  subject: string,
  options: SeatOptions & { with?: { to: string[] } },
): Promise<void> {
  const venue = await asSeat(context, options, (client, acting) =>
    client.call("venue_open", { ...acting, subject, participants: options.with?.to }),
  );
  report(context, venue);
}

async function say(context: Context, venue: string, given: string, options: SeatOptions): Promise<void> {
  const input = { venue, text: await textOrInput(given) };
  report(
    context,
    await asSeatOrNone(context, { ...options, about: { venue } }, (client, acting) =>
      client.call("venue_say", { ...acting, ...input }),
    ),
  );
}

async function conclude(context: Context, venue: string, given: string, options: SeatOptions): Promise<void> {
  const input = { venue, outcome: await textOrInput(given) };
  report(
    context,
    await asSeat(context, { ...options, about: { venue } }, (client, acting) =>
      client.call("venue_conclude", { ...acting, ...input }),
    ),
  );
}

async function sign(context: Context, venue: string, options: SeatOptions): Promise<void> {
  report(
    context,
    await asSeat(context, { ...options, about: { venue } }, (client, acting) =>
      client.call("venue_sign", { ...acting, venue }),
    ),
  );
}

async function plan(context: Context, venue: string, checklist: Line[], options: SeatOptions): Promise<void> {
  const planned = await asSeatOrNone(context, { ...options, about: { venue } }, (client, acting) =>
    client.call("venue_plan", { ...acting, venue, checklist }),
  );
  report(context, planned);
}

function advance(
  step: "venue_absorb" | "venue_archive",
): (context: Context, venue: string, options: SeatOptions) => Promise<void> {
  return async (context, venue, options) =>
    report(
      context,
      await asSeatOrNone(context, { ...options, about: { venue } }, (client, acting) =>
        client.call(step, { ...acting, venue }),
      ),
    );
}

async function show(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const venue = await client.call("venue_get", { repo, venue: id });
  context.output.result(venue, () => venueDetails(venue));
  await refresh(context, venue.lane);
}

async function list(context: Context, options: PageOptions & { state?: VenueState }): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("venue_list", { repo, lane: context.lane, state: options.state, ...paging }),
    (venues) =>
      listing(
        ["ID", "STATE", "SEATS", "SUBJECT"],
        venues.map(({ id, state, participants, subject }) => [id, state, participants.join(", "), headline(subject)]),
        `No venues. Open one: zz board venue open "SUBJECT"${boardFlags({ lane: context.lane })}`,
      ),
  );
  await refresh(context, context.lane);
}

export function venueCommand(): Command {
  const venue = new Command("venue").description("Discuss among seats, agree, and turn the outcome into tasks");
  const step = (name: string): Command =>
    venue.command(name).argument("<id>", "the venue's id, or any unique start of it");
  withSeat(venue.command("open"))
    .description("Open a discussion")
    .argument("<subject>", "what it is about")
    .option("--with <letters>", "the other participants, such as 'B, C' (default: every active seat)", parseReaders)
    .action(withContext(open));
  withSeatOrNone(step("say"))
    .description("Speak in an open venue")
    .argument("<text>", "what to say; - is standard input")
    .action(withContext(say));
  withSeat(step("conclude"))
    .description("Write the outcome and sign it. Earlier signatures lapse")
    .argument("<text>", "the outcome; - is standard input")
    .action(withContext(conclude));
  withSeat(step("sign"))
    .description("Sign the outcome. With the last signature the venue has converged")
    .action(withContext(sign));
  withSeatOrNone(step("plan"))
    .description("Add lines to a converged venue's checklist. Each becomes a task for its owner")
    .argument("<lines...>", "each as 'LETTER: TEXT'", addLine)
    .action(withContext(plan));
  withSeatOrNone(step("absorb"))
    .description("Mark a venue as absorbed, once its whole checklist has landed")
    .action(withContext(advance("venue_absorb")));
  withSeatOrNone(step("archive"))
    .description("Take an absorbed venue off the board. It stays readable")
    .action(withContext(advance("venue_archive")));
  step("show").description("Show a venue, with all that was said").action(withContext(show));
  paged(venue.command("list").description("List venues, oldest first"))
    .addOption(new Option("--state <state>", "only those in this state").choices(VenueState.options))
    .action(withContext(list));
  return venue;
}
