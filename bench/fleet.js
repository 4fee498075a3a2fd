// Many generators on one Redis: how fast they boot, and what their heartbeats cost it.
import { setTimeout as sleep } from 'node:timers/promises';
import { atMost, figure, table } from './support/format.js';
import { readInfo } from './support/redis.js';
import { withWorker, withWorkers } from './support/worker.js';

const GENERATORS_PER_PROCESS = 2500;
const HEARTBEAT_MS = 750;
const SETTLE_MS = 2000;
const WATCH_MS = 5000;
const FULL_POOL = { size: 1024, namespace: 'default', waiters: 256 };
// One machine cannot play 10,000 pods with a socket each and also run their Redis.
const MOST_CONNECTIONS = { size: 4096, namespace: 'wide' };
const LARGEST = { size: 10_000, namespace: 'wide', isShared: true };
const FLEETS = [
  { size: 16, namespace: 'default' },
  { size: 128, namespace: 'default' },
  FULL_POOL,
  { size: 1024, namespace: 'default', isShared: true },
  MOST_CONNECTIONS,
  LARGEST,
];

export async function run({ redis }) {
  const results = new Map();
  for (const fleet of FLEETS) results.set(fleet, await measureFleet(await redis(), fleet));
  const full = results.get(FULL_POOL);

  const rows = Array.from(results, ([{ size, isShared }, { processes, bootMs, load, troubled }]) => ({
    Generators: size,
    Connections: isShared ? processes : size,
    'Boot, ms': bootMs,
    'Heartbeats/s': load.callsPerSecond,
    'Script, µs': load.scriptMicroseconds,
    'Redis CPU, %': load.cpuPercent,
    'Stale or lost': troubled,
  }));
  const { load, loadWithWaiters } = full;
  const notes = [
    `With ${FULL_POOL.waiters} more generators waiting on the full pool of 1,024, calls go from ` +
      `${figure(load.callsPerSecond)} to ${figure(loadWithWaiters.callsPerSecond)} a second, and Redis's CPU from ` +
      `${figure(load.cpuPercent)}% to ${figure(loadWithWaiters.cpuPercent)}%.`,
    `Half of one Redis core would carry about ${capacityAt(results.get(MOST_CONNECTIONS).load)} generators at the ` +
      `cost of a heartbeat with ${figure(MOST_CONNECTIONS.size)} connections, and about ` +
      `${capacityAt(results.get(LARGEST).load)} at its cost with ${figure(LARGEST.size)} generators on shared ones.`,
  ];
  return {
    text: [table(rows), ...notes].join('\n\n'),
    targets: [
      atMost('1,024 generators boot at once, a connection each', full.bootMs / 1000, 2, ' s'),
      atMost('Their heartbeats, of a Redis core', load.cpuPercent, 5, '%'),
    ],
  };
}

function capacityAt({ callsPerSecond, cpuPercent }) {
  const generators = callsPerSecond * (50 / cpuPercent) * (HEARTBEAT_MS / 1000);
  return figure(Number(generators.toPrecision(2)));
}

function measureFleet(redis, { size, namespace, isShared, waiters }) {
  const processes = Math.ceil(size / GENERATORS_PER_PROCESS);
  const { url } = redis;
  return withWorkers('fleet', processes, async (hosts) => {
    const callAll = (...call) => Promise.all(hosts.map((host) => host.call(...call)));
    await callAll('ready');
    const startMs = performance.now();
    await callAll('boot', { url, namespace, isShared, count: size / processes });
    const bootMs = performance.now() - startMs;

    await callAll('watch');
    const load = await measureLoad(redis);
    const loadWithWaiters =
      waiters &&
      (await withWorker('fleet', async (host) => {
        await host.call('wait', { url, namespace, count: waiters });
        return measureLoad(redis);
      }));

    const reports = await callAll('report');
    for (const field of ['slots', 'ids']) {
      const distinct = new Set(reports.flatMap((report) => report[field])).size;
      if (distinct !== size) throw new Error(`${size} generators have ${distinct} distinct ${field}.`);
    }
    const troubled = reports.reduce((sum, report) => sum + report.troubled, 0);
    return { processes, bootMs, load, loadWithWaiters, troubled };
  });
}

/** By Redis's own counters. Its CPU time includes the kernel's work on its sockets. */
async function measureLoad(redis) {
  await sleep(SETTLE_MS);
  const before = await readCounters(redis);
  await sleep(WATCH_MS);
  const after = await readCounters(redis);
  const grown = (counter) => after[counter] - before[counter];
  return {
    callsPerSecond: grown('calls') / grown('seconds'),
    scriptMicroseconds: grown('scriptMicroseconds') / grown('calls'),
    cpuPercent: (grown('cpuSeconds') / grown('seconds')) * 100,
  };
}

async function readCounters(redis) {
  const info = await readInfo(redis);
  const [, calls, scriptMicroseconds] = info.cmdstat_evalsha.match(/^calls=(\d+),usec=(\d+)/).map(Number);
  const cpuSeconds = Number(info.used_cpu_user) + Number(info.used_cpu_sys);
  return { calls, scriptMicroseconds, cpuSeconds, seconds: performance.now() / 1000 };
}
