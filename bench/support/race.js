import { median, quantile } from './statistics.js';
import { withWorkers } from './worker.js';

/**
 * Measures contenders side by side, each in its own process. They take turns at `sample()`, so that a noisy moment
 * touches all alike, and start afresh for each heat, because the compiler does not decide the same way every time.
 * Returns each contender with its `samples`.
 */
export async function race(module, contenders, { heats, samplesPerHeat }) {
  const results = contenders.map((contender) => ({ label: contender.name, ...contender, samples: [] }));
  for (let heat = 0; heat < heats; heat++) {
    await withWorkers(module, contenders.length, async (workers) => {
      await Promise.all(workers.map((worker, index) => worker.call('open', contenders[index])));
      for (let turn = 0; turn < samplesPerHeat; turn++) {
        for (const [index, worker] of workers.entries()) results[index].samples.push(await worker.call('sample'));
      }
    });
  }
  return results;
}

/** Sums up samples of `{ count, elapsedMs, duplicates }`. Rates are in millions a second. */
export function withRate({ samples, ...contender }) {
  const rates = samples.map(({ count, elapsedMs }) => count / elapsedMs / 1000);
  const total = (field) => samples.reduce((sum, sample) => sum + (sample[field] ?? 0), 0);
  if (contender.name === 'slotflake' && total('duplicates') > 0) throw new Error('slotflake made a duplicate.');
  return {
    ...contender,
    rate: median(rates),
    quartiles: [quantile(rates, 0.25), quantile(rates, 0.75)],
    count: total('count'),
    duplicates: total('duplicates'),
  };
}

export function fastest(results) {
  return results.reduce((best, result) => (result.rate > best.rate ? result : best));
}
