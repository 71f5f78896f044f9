import type { Seat, Venue } from "../../protocol/nouns/board.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { newsText } from "../../protocol/words/board.ts";

import { bold, dim, fields, headline, indented, shellWord, type Text, table, yellow } from "../../terminal/text.ts";
import { relativeTime } from "../views/state.ts";

export function owedLines(owed: string | null): Text[] {
  return owed === null ? [] : ["", [bold("To do: "), owed]];
}

export function newsLines(news: Output<"board_wait">, seat: string, width: number | undefined): Text[] {
  return news.changed ? [newsText(news, seat, width), ...owedLines(news.owed)] : ["quiet"];
}

export function seatLines(seat: Seat): Text[] {
  const state = seat.ended ? `ended (${seat.ended.cause}) ${relativeTime(seat.ended.at)}` : "active";
  return [
    [bold(`Seat ${seat.letter}`), `  ${seat.waiting ? "waiting" : state}`],
    ...fields({
      Agent: seat.agent,
      Lane: seat.lane,
      Concern: seat.concern,
      Owns: seat.owns.join(", "),
      Status: seat.status,
      Next: seat.next,
      Claims: seat.claims.join(", "),
      "Role lacks": seat.role_lacks.join(", "),
    }),
  ];
}

export function roleGapLines({ letter, role_lacks }: Seat, file: string | undefined): Text[] {
  if (role_lacks.length === 0) return [];
  const given = file && file !== "-" ? shellWord(file) : "FILE";
  return [
    [yellow("It can't write yet."), ` Its role document lacks: ${role_lacks.join(", ")}.`],
    `Fill those in, then run: zz board seat role ${given} --seat ${letter}`,
  ];
}

export function venueHeading({ id, state, outcome, participants, signed }: Venue): Text {
  const unsigned = state === "open" && outcome ? participants.filter((letter) => !signed.includes(letter)) : [];
  return [bold(id), `  ${state}`, unsigned.length > 0 ? `, and not yet signed by ${unsigned.join(", ")}` : ""];
}

export function checklistLines({ checklist }: Venue): Text[] {
  return table(checklist.map(({ ask, owner, text }) => [ask, owner, headline(text)]));
}

export function venueDetails(venue: Venue): Text[] {
  const { subject, lane, participants, signed, remarks, outcome, checklist } = venue;
  return [
    venueHeading(venue),
    ...indented(subject),
    ...fields({ Lane: lane, Seats: participants.join(", "), Signed: signed.join(", ") }),
    ...remarks.flatMap(({ seat, from, text, at }) => [
      "",
      dim(`${seat ?? from}, ${relativeTime(at)}`),
      ...indented(text),
    ]),
    ...(outcome ? ["", bold("Outcome"), ...indented(outcome)] : []),
    ...(checklist.length > 0 ? ["", bold("Checklist"), ...checklistLines(venue)] : []),
  ];
}
