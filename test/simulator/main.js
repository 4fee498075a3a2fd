import { setImmediate } from 'node:timers/promises';
import { program } from 'commander';
import { loadProduction } from './bundle.js';
import { LuaVm } from './lua-vm.js';
import { wholeNumber } from './options.js';
import { runSeed } from './random-run.js';

const PROGRESS_MS = 10_000;

program
  .name('npm run simulate --')
  .description('Runs the production generator and Lua scripts under seeded faults.')
  .argument('[count]', 'how many seeds to run', wholeNumber, 1000)
  .option('--first <seed>', 'the seed to start from', wholeNumber, 1)
  .option('--replay <seed>', 'run one seed and print every event', wholeNumber)
  .parse();
const { replay, first } = program.opts();
const [firstSeed, count] = replay === undefined ? [first, program.processedArgs[0]] : [replay, 1];
const trace = replay === undefined ? undefined : console.log;
// Refusals are thrown by the million, and their stacks would take much of the time.
if (!trace) Error.stackTraceLimit = 0;

const [production, vm] = await Promise.all([loadProduction(), LuaVm.start()]);
const seeds = new Map();
const counts = new Map();
const add = (totals, name, amount) => totals.set(name, (totals.get(name) ?? 0) + amount);
const show = (number) => Math.round(number).toLocaleString('en');
const startMs = performance.now();
let [seed, failureCount, simulatedMs, slowestRecoveryMs, progressMs] = [firstSeed, 0, 0, 0, startMs];

function report(setup, { kind, message }) {
  failureCount++;
  process.exitCode = 1;
  console.log(`Seed ${seed} (${setup}) failed on ${kind}: ${message}\n  npm run simulate -- --replay ${seed}`);
}
process.on('unhandledRejection', (error) => report('unhandled rejection', { kind: 'error', message: error?.stack }));

for (; seed < firstSeed + count; seed++) {
  const world = await runSeed({ production, vm, seed, trace });
  if (world.failure) report(world.setup, world.failure);
  else slowestRecoveryMs = Math.max(slowestRecoveryMs, world.recoveryMs);
  add(seeds, world.setup, 1);
  for (const [name, amount] of world.counts) add(counts, name, amount);
  simulatedMs += world.nowMs;
  await setImmediate();
  if (performance.now() - progressMs > PROGRESS_MS) {
    progressMs = performance.now();
    console.error(`${show(seed - firstSeed + 1)} of ${show(count)} seeds, ${failureCount} failed`);
  }
}

const { user, system } = process.cpuUsage();
for (const [name, amount] of seeds) console.log(`${show(amount).padStart(14)}  seeds on ${name}`);
for (const name of [...counts.keys()].sort()) console.log(`${show(counts.get(name)).padStart(14)}  ${name}`);
console.log(
  `Seeds ${firstSeed} to ${firstSeed + count - 1}: ${failureCount} failed. ` +
    `${show(simulatedMs / 1000)} s simulated in ${show((performance.now() - startMs) / 1000)} s ` +
    `(${show((user + system) / 1e6)} s of CPU). The slowest recovery took ${show(slowestRecoveryMs)} ms.`,
);
