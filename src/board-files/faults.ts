import { Refusal } from "../protocol/refusal.ts";

/** One failure of `zz board check`. */
export interface Fault {
  file: string;
  line: number;
  message: string;
}

/**
 * Returns the faults that `look` finds in a file. If it refuses the file, that becomes a fault too, and the check goes
 * on.
 */
export async function faultsIn(file: string, look: () => Fault[] | Promise<Fault[]>): Promise<Fault[]> {
  try {
    return await look();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const [, named = file, line = 1, message = error.message] = /^(.+?), line (\d+): (.*)$/s.exec(error.message) ?? [];
    return [{ file: named, line: Number(line), message }];
  }
}
