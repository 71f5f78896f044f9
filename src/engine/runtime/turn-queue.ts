/** Spreads a burst of steps over several turns of the event loop, in order. A few steps run at once, with no delay. */
export class TurnQueue {
  readonly #stepsInATurn: number;
  readonly #backlog: (() => void)[] = [];
  #left: number;

  constructor(stepsInATurn: number) {
    this.#stepsInATurn = stepsInATurn;
    this.#left = stepsInATurn;
  }

  run(step: () => void): void {
    if (this.#left === 0) {
      this.#backlog.push(step);
      return;
    }
    if (this.#left-- === this.#stepsInATurn) setImmediate(() => this.#startTurn());
    step();
  }

  #startTurn(): void {
    this.#left = this.#stepsInATurn;
    for (const step of this.#backlog.splice(0, this.#stepsInATurn)) this.run(step);
  }
}
