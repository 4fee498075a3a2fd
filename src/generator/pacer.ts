import type { System } from '../system.js';

/** The longest that a loop of awaits, which only runs microtasks, may keep timers and sockets waiting. */
const TURN_MS = 2;

/** Gives the event loop its turns during asynchronous issuing. Callers share each wait, so they resume in order. */
export class Pacer {
  private turnStartMs: number;
  private yielding: Promise<void> | undefined;
  private sleeping: Promise<void> | undefined;

  constructor(private readonly system: System) {
    this.turnStartMs = system.monotonicMs();
  }

  /** A wait for the next turn, when this one has gone on long enough. */
  yieldIfDue(): Promise<void> | undefined {
    if (this.yielding || this.system.monotonicMs() - this.turnStartMs < TURN_MS) return this.yielding;
    this.yielding = this.system.nextTurn().then(() => {
      this.yielding = undefined;
      this.turnStartMs = this.system.monotonicMs();
    });
    return this.yielding;
  }

  sleep(durationMs: number): Promise<void> {
    this.sleeping ??= new Promise((resolve) => {
      const wake = () => {
        this.sleeping = undefined;
        this.turnStartMs = this.system.monotonicMs();
        resolve();
      };
      this.system.setTimer(wake, durationMs, true);
    });
    return this.sleeping;
  }
}
