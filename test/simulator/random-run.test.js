import { beforeAll, expect, test } from 'vitest';
import { loadProduction } from './bundle.js';
import { LuaVm } from './lua-vm.js';
import { runSeed, SETUPS } from './random-run.js';

let vm;
beforeAll(async () => {
  vm = await LuaVm.start();
});

test('a seed gives the same events, whatever ran before it', async () => {
  const production = await loadProduction();
  const traceOf = async (seed) => {
    const lines = [];
    const traced = await runSeed({ production, vm, seed, trace: (line) => lines.push(line) });
    const quiet = await runSeed({ production, vm, seed });
    expect([...quiet.counts]).toEqual([...traced.counts]);
    return lines.join('\n');
  };
  const traces = [];
  for (let seed = 1; seed <= SETUPS.length; seed++) traces[seed] = await traceOf(seed);
  for (let seed = SETUPS.length; seed >= 1; seed--) expect(await traceOf(seed)).toBe(traces[seed]);
  expect(new Set(traces.slice(1)).size).toBe(SETUPS.length);
});

// Each check of a random run is seen to fail.
test.each([
  [
    'duplicate',
    ['lua/claim.lua', 'elseif expiresAtMs >= nowMs', 'elseif false'],
    ['lua/claim.lua', '= entry.ceilingMs + 1,', '= 0,'],
  ],
  ['overlap', ['lua/claim.lua', 'fenceMs = math.max(fenceMs, forgottenUntilMs)\n', '']],
  [
    'order',
    [
      'src/issuer/writer.ts',
      'this.shuffle.deal(first) : first',
      'this.shuffle.deal(first) : this.issuer.sequenceEnd - 1 - first',
    ],
    ['src/issuer/writer.ts', 'blockSize = shuffled ?', 'blockSize = true ?'],
  ],
  ['date', ['src/lease/local-clock.ts', 'this.maybeAsleepMs += asleepMs;', '']],
  [
    'recovery',
    ['src/lease/pace.ts', 'return Math.min(QUICK_HEARTBEAT_MS,', 'return 1e9 + Math.min(QUICK_HEARTBEAT_MS,'],
  ],
])('random runs find a fault of the kind %s', async (kind, ...patches) => {
  const production = await loadProduction(patches);
  let failure;
  for (let seed = 1; seed <= 300 && failure?.kind !== kind; seed++) {
    ({ failure } = await runSeed({ production, vm, seed, checks: [kind] }));
  }
  expect(failure?.kind).toBe(kind);
});
