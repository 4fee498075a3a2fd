// `migrate` takes its time from Node itself, so the bundle gives it these in place of `Date` and node:timers/promises.

/** Set for each run. */
export const host = { wallMs: undefined, sleep: undefined };

export class HostDate extends globalThis.Date {
  static now() {
    return host.wallMs();
  }
}

export const setTimeout = (durationMs) => host.sleep(durationMs);
export const setImmediate = () => host.sleep(0);
