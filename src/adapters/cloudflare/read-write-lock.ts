/** Lets reads run beside each other, and a write only alone. Each waits for those that came before it. */
export class ReadWriteLock {
  #lastWrite: Promise<unknown> = Promise.resolve();
  /** The reads that came after the last write, and have not ended. */
  #reads = new Set<Promise<unknown>>();

  read<T>(work: () => Promise<T>): Promise<T> {
    const [result, reads] = [this.#lastWrite.then(work), this.#reads];
    const forget = (): unknown => reads.delete(result);
    reads.add(result);
    result.then(forget, forget);
    return result;
  }

  write<T>(work: () => Promise<T>): Promise<T> {
    const result = Promise.allSettled([this.#lastWrite, ...this.#reads]).then(work);
    this.#lastWrite = result.then(
      () => {},
      () => {},
    );
    this.#reads = new Set();
    return result;
  }
}
