import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `condition` gives something truthy, and returns that. A condition that throws counts as not yet. */
export async function waitFor(what, condition, { timeoutMs = 60_000, intervalMs = 25 } = {}) {
  const deadline = performance.now() + timeoutMs;
  let cause;
  do {
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(intervalMs);
  } while (performance.now() < deadline);
  throw new Error(`Waited ${timeoutMs} ms for ${what}.`, { cause });
}
