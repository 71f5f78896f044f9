import * as z from "zod";
import { Id, LaneId } from "../names.ts";
import { Ask } from "../nouns/ask.ts";
import { Letter, nonEmptyText, Question, QuestionSet, Venue, VenueState } from "../nouns/board.ts";
import { asSeat, asSeatOrCoordinator } from "./board-inputs.ts";
import { command, pageOf, paging, query, repo } from "./define.ts";

const inVenue = { ...asSeat, venue: Id };
const inVenueOrAbove = { ...asSeatOrCoordinator, venue: Id };

/** The board's questions and venues. */
export const discussionOperations = {
  question_post: command({
    summary: "Ask one to four questions, of a person or of another seat",
    access: "contributor",
    input: {
      ...asSeat,
      to: Letter.optional().describe("A seat. By default a person answers"),
      questions: z.array(Question).min(1).max(4),
    },
    output: QuestionSet,
  }),
  question_answer: command({
    summary: "Answer a question set, as the seat that it is for or as a person",
    access: "contributor",
    input: {
      ...asSeatOrCoordinator,
      question: Id,
      answers: z
        .array(z.union([z.int().min(1).max(4), nonEmptyText(2_000)]))
        .describe("For each question, an option's number from 1, or words of one's own"),
    },
    output: Ask,
  }),
  question_decline: command({
    summary: "Decline a question set, and name the seat that takes it",
    access: "contributor",
    input: { ...asSeat, question: Id, to: Letter },
    output: QuestionSet,
  }),
  venue_open: command({
    summary: "Open a discussion among seats",
    access: "contributor",
    input: {
      ...asSeat,
      subject: nonEmptyText(500),
      participants: z.array(Letter).min(1).max(100).optional().describe("By default, every active seat"),
    },
    output: Venue,
  }),
  venue_say: command({
    summary: "Speak in an open venue, as a participant or a coordinator",
    access: "contributor",
    input: { ...inVenueOrAbove, text: nonEmptyText(4_000) },
    output: Venue,
  }),
  venue_conclude: command({
    summary: "Write a venue's outcome and sign it. Earlier signatures lapse",
    access: "contributor",
    input: { ...inVenue, outcome: nonEmptyText(8_000) },
    output: Venue,
  }),
  venue_sign: command({
    summary: "Sign a venue's outcome. With the last signature it has converged",
    access: "contributor",
    input: inVenue,
    output: Venue,
  }),
  venue_plan: command({
    summary: "Add lines to a converged venue's checklist. Each becomes a task for its owner",
    access: "contributor",
    input: {
      ...inVenueOrAbove,
      checklist: z
        .array(z.strictObject({ text: nonEmptyText(4_000), owner: Letter }))
        .min(1)
        .max(100),
    },
    output: Venue,
  }),
  venue_absorb: command({
    summary: "Mark a venue as absorbed, once its whole checklist has landed",
    access: "contributor",
    input: inVenueOrAbove,
    output: Venue,
  }),
  venue_archive: command({
    summary: "Take an absorbed venue off the board. It stays readable",
    access: "contributor",
    input: inVenueOrAbove,
    output: Venue,
  }),
  venue_get: query({ summary: "Show a venue", access: "read", input: { repo, venue: Id }, output: Venue }),
  venue_list: query({
    summary: "List venues, oldest first",
    access: "read",
    input: { repo, lane: LaneId.optional(), state: VenueState.optional(), ...paging },
    output: pageOf(Venue),
  }),
};
