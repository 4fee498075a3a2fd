import { setTimeout as sleep } from 'node:timers/promises';
import { BATCH_SIZE, keepStrings, keepValues } from './consume.js';
import { DuplicateCounter } from './duplicates.js';
import { openGenerator } from './generators.js';

export { close } from './generators.js';

const WARM_UP_BURSTS = 2500;
const BURSTS_PER_SAMPLE = 100;

const sources = [];
let keep;

/** With several `namespaces`, their generators take turns at the same call site. */
export async function open({ namespaces = [undefined], ...contender }) {
  keep = contender.form === 'string' ? keepStrings : keepValues;
  for (const namespace of namespaces) {
    const make = await openGenerator({ ...contender, namespace });
    sources.push({ make, countDuplicates: contender.isUuid ? countWithinBurst : countSinceStart() });
  }
  await sample(WARM_UP_BURSTS);
}

export async function sample(bursts = BURSTS_PER_SAMPLE) {
  let [elapsedMs, duplicates] = [0, 0];
  for (let burst = 0; burst < bursts; burst++) {
    const { make, countDuplicates } = sources[burst % sources.length];
    // The pause keeps everyone below the ceiling of their layout, and makes each burst start cold.
    await sleep(1);
    const startMs = performance.now();
    const ids = keep(make);
    elapsedMs += performance.now() - startMs;
    duplicates += countDuplicates(ids);
  }
  return { count: bursts * BATCH_SIZE, elapsedMs, duplicates };
}

function countSinceStart() {
  const counter = new DuplicateCounter();
  return (ids) => counter.count(new BigUint64Array(ids));
}

function countWithinBurst(ids) {
  return ids.length - new Set(ids).size;
}
