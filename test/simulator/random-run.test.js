import { beforeAll, expect, test } from 'vitest';
import { loadProduction } from './bundle.js';
import { LuaVm } from './lua-vm.js';
import { runSeed } from './random-run.js';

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
  for (let seed = 1; seed <= 9; seed++) traces[seed] = await traceOf(seed);
  for (let seed = 9; seed >= 1; seed--) expect(await traceOf(seed)).toBe(traces[seed]);
  expect(new Set(traces.slice(1)).size).toBe(9);
});

// Each check of a random run is seen to fail.
test.each([
  [
    'duplicate',
    ['lua/claim.lua', 'owner == token or ceiling < now', 'owner == token or ceiling < now + 9000'],
    ['lua/claim.lua', 'old.floor or old.ceiling + 1', 'old.floor or 0'],
  ],
  ['overlap', ['lua/claim.lua', 'fence = math.max(fence, forgottenUntil)', '']],
  [
    'order',
    [
      'src/issuer/writer.ts',
      'this.shuffle.deal(position) : position',
      'this.shuffle.deal(position) : issuer.sequenceEnd - 1 - position',
    ],
    ['src/issuer/writer.ts', 'hasRuns = !layout.shuffled', 'hasRuns = false'],
  ],
  [
    'recovery',
    ['src/lease/lease.ts', 'if (this.problem) return Math.min(', 'if (this.problem) return 1e9 + Math.min('],
  ],
])('random runs find a fault of the kind %s', async (kind, ...patches) => {
  const production = await loadProduction(patches);
  let failure;
  for (let seed = 1; seed <= 300 && failure?.kind !== kind; seed++) {
    ({ failure } = await runSeed({ production, vm, seed, checksRanges: kind === 'overlap' }));
  }
  expect(failure?.kind).toBe(kind);
});
