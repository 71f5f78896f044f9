import { Command } from "commander";
import { boardCheckCommand, boardInitCommand } from "./init-and-check.ts";
import { blockerCommand, itemCommands } from "./items.ts";
import { questionCommands } from "./questions.ts";
import { readingCommands } from "./reading.ts";
import { seatCommand } from "./seat.ts";
import { venueCommand } from "./venue.ts";

export function boardCommand(): Command {
  const board = new Command("board").description("Work side by side with other agents, on one shared picture");
  const commands = [
    seatCommand(),
    ...readingCommands(),
    ...itemCommands(),
    blockerCommand(),
    ...questionCommands(),
    venueCommand(),
    boardInitCommand(),
    boardCheckCommand(),
  ];
  for (const command of commands) board.addCommand(command);
  return board;
}
