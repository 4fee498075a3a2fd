// The outage that each preset rides out, computed with the real generator on a virtual clock.
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Rolldown } from 'tsdown';
import { temporaryDirectory } from '../test/support/process.js';
import { atLeast, duration, figure, HOUR_MS, table } from './support/format.js';

// A long past evens out the gaps in the reserve, so it needs fewer starting times. Each of them also takes far longer.
const PASTS = [
  { name: 'short', pastMs: 0, startCount: 100 },
  { name: 'long', pastMs: 5 * HOUR_MS, startCount: 3 },
];
const RATES = [10, 100, 1000, 10_000, 100_000];
const FIRST_START_MS = Date.UTC(2027, 0, 1);
/** An odd number, so that the starts fall on different places in the reserve's pattern. */
const START_STEP_MS = 98_765_431;

export async function run() {
  const { ALIKE_PRESETS, rideOutMs } = await loadVirtualPod();
  const worstMs = async (layout, { pastMs, startCount }, idsPerSecond) => {
    const durationsMs = [];
    for (let index = 0; index < startCount; index++) {
      const startMs = FIRST_START_MS + index * START_STEP_MS;
      durationsMs.push(await rideOutMs({ layout, startMs, pastMs, idsPerSecond }));
    }
    return Math.min(...durationsMs);
  };

  const results = [];
  for (const names of ALIKE_PRESETS) {
    for (const past of PASTS) {
      const msByRate = new Map();
      for (const rate of RATES) msByRate.set(rate, await worstMs(names[0], past, rate));
      results.push({ names, past: past.name, msByRate });
    }
  }

  const rows = results.map(({ names, past, msByRate }) => ({
    Presets: names.map((name) => `\`${name}\``).join(', '),
    Past: past,
    ...Object.fromEntries(RATES.map((rate) => [`${figure(rate)} IDs/s`, duration(msByRate.get(rate))])),
  }));
  const defaultMs = (past) =>
    results.find((result) => result.names.includes('default') && result.past === past).msByRate.get(10_000);
  const counts = PASTS.map(({ name, startCount }) => `${startCount} starting times with a ${name} past`);
  return {
    text: `${table(rows)}\n\nEach is the worst of ${counts.join(', or of ')}.`,
    targets: [
      atLeast('Outage at 10,000 IDs a second, with a short past', defaultMs('short') / 1000, 60, ' s'),
      atLeast('The same with a long past', defaultMs('long') / HOUR_MS, 4, ' h'),
    ],
  };
}

/** The package takes no clock from its caller, so this part is built from the source. */
async function loadVirtualPod() {
  const file = join(temporaryDirectory(), 'virtual-pod.mjs');
  await Rolldown.build({
    input: fileURLToPath(new URL('support/virtual-pod.js', import.meta.url)),
    platform: 'node',
    external: ['ioredis', 'redlock'],
    moduleTypes: { '.lua': 'text' },
    output: { file, codeSplitting: false },
  });
  return import(pathToFileURL(file).href);
}
