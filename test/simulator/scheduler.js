const resolved = Promise.resolve();

/** Simulated time. Events run in order of time, then of creation, and each one's promises settle before the next. */
export class Scheduler {
  /** Since the start of the run. */
  nowMs = 0;
  /** Latest first. There are a few dozen, and most new ones are due soon. */
  #events = [];

  /** Returns a function that cancels it. */
  after(delayMs, callback) {
    const event = { atMs: this.nowMs + Math.max(0, delayMs), callback };
    const events = this.#events;
    let index = events.length;
    for (; index > 0 && events[index - 1].atMs <= event.atMs; index--) events[index] = events[index - 1];
    events[index] = event;
    return () => {
      event.callback = undefined;
    };
  }

  /** Lets time pass, but no further than the event that makes `isDone` true. */
  run(durationMs, isDone) {
    const endMs = this.nowMs + durationMs;
    const events = this.#events;
    return new Promise((resolve, reject) => {
      // A tick that is queued from a microtask runs once no microtask is left.
      const queueStep = () => process.nextTick(step);
      const step = () => {
        try {
          if (isDone()) return resolve();
          while (events.length > 0 && !events.at(-1).callback) events.pop();
          if (events.length === 0 || events.at(-1).atMs > endMs) {
            this.nowMs = endMs;
            return resolve();
          }
          const { atMs, callback } = events.pop();
          this.nowMs = atMs;
          callback();
          resolved.then(queueStep);
        } catch (error) {
          reject(error);
        }
      };
      resolved.then(queueStep);
    });
  }
}
