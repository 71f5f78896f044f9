import type { Eraser } from "../../adapters/home/purging.ts";

/** What is left to do once the database is rewritten. It holds only object ids, and only until the objects are gone. */
interface Work {
  unwanted: string[];
  largeFiles: string[];
  /** The checkpoints from this entry on, and before `until`, are out of date. */
  since: number | null;
  until: number;
}

const NOTHING: Work = { unwanted: [], largeFiles: [], since: null, until: 0 };

/** Records a purge's progress. If the purge is interrupted, the next one resumes from it. */
export class Journal {
  work: Work;
  readonly #eraser: Eraser;

  private constructor(eraser: Eraser, work: Work) {
    this.#eraser = eraser;
    this.work = work;
  }

  static async open(eraser: Eraser): Promise<Journal> {
    const text = await eraser.readJournal();
    return new Journal(eraser, text ? JSON.parse(text) : NOTHING);
  }

  add({ unwanted = [], largeFiles = [], since, until = 0 }: Partial<Work>): Promise<void> {
    const { work } = this;
    const first = Math.min(since ?? Infinity, work.since ?? Infinity);
    return this.#save({
      unwanted: [...new Set([...work.unwanted, ...unwanted])],
      largeFiles: [...new Set([...work.largeFiles, ...largeFiles])],
      since: first < Infinity ? first : null,
      until: Math.max(until, work.until),
    });
  }

  get isClear(): boolean {
    return this.work === NOTHING;
  }

  clear(): Promise<void> {
    return this.#save(NOTHING);
  }

  remove(): Promise<void> {
    return this.#eraser.writeJournal(null);
  }

  async #save(work: Work): Promise<void> {
    await this.#eraser.writeJournal(JSON.stringify(work));
    this.work = work;
  }
}
