// Lets two long pieces of work take short turns, so that a slow minute of the machine slows both alike.

export class Turns {
  #resumeOther: (() => void) | undefined;

  /** Runs both to their ends, and never both at once. */
  share<A, B>(first: () => Promise<A>, second: () => Promise<B>): Promise<[A, B]> {
    const leave = (): void => this.#handOver(undefined);
    const called: Promise<void> = new Promise((resume: () => void): void => this.#handOver(resume));
    return Promise.all([first().finally(leave), called.then(second).finally(leave)]);
  }

  /** Waits while the other has a turn, unless it has ended. Returns the milliseconds waited. */
  async pass(): Promise<number> {
    const began: number = performance.now();
    if (this.#resumeOther !== undefined) await new Promise<void>((resume: () => void): void => this.#handOver(resume));
    return performance.now() - began;
  }

  #handOver(resumeThis: (() => void) | undefined): void {
    const other: (() => void) | undefined = this.#resumeOther;
    this.#resumeOther = resumeThis;
    other?.();
  }
}
