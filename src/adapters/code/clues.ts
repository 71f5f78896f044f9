import { baseOf, fileKey, folderOf, nameKeys } from "../../code/facts.ts";
import { graphKey } from "../../engine/schema/working-tables.ts";

/** A clue is an index key for something that a node depends on. A file's clue ignores its extension. */
export const fileClue = (path: string): string => graphKey(`file ${folderOf(path)}/${fileKey(baseOf(path))}`);
export const folderClue = (folder: string): string => graphKey(`folder ${folder}`);
export const nameClue = (key: string): string => graphKey(`name ${key}`);

/** Returns the clues under which to find every node that a change to this file may affect. */
export function cluesTo(path: string, cameOrWent: boolean): string[] {
  return [fileClue(path), ...(cameOrWent ? [folderClue(folderOf(path)), ...nameKeys(path).map(nameClue)] : [])];
}
