// Many generators on one Redis: how fast they boot, and what their heartbeats cost it.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../test/support/wait.js';
import { atMost, HOUR_MS, measured } from './support/format.js';
import { readInfo, useNamespace, withNewRedis } from './support/redis.js';
import { withWorker, withWorkers } from './support/worker.js';

const GENERATORS_PER_PROCESS = 2500;
const SETTLE_MS = 2000;
/** Generators also dial anew about this often, which is part of their cost. */
const WATCH_MS = 26_000;
const FULL_POOL = { size: 1024, namespace: 'default', waiters: 256 };
const REPLICATED = { size: 1024, namespace: 'default' };
// One machine cannot play 10,000 pods with a socket each and also run their Redis.
const HUGE = { size: 10_000, namespace: 'wide', isShared: true };

export async function run({ redis }) {
  const full = await measureFleet(await redis(), FULL_POOL);
  const replicated = await withReplica((primary) => measureFleet(primary, REPLICATED));
  const young = await withNewRedis(async (server) => {
    await useNamespace(server, HUGE.namespace);
    return measureFleet(server, HUGE);
  });
  await backdate(await redis(), HUGE.namespace);
  const huge = await measureFleet(await redis(), HUGE);
  const fleets = [full, replicated, young, huge];
  const troubledCount = fleets.reduce((sum, fleet) => sum + fleet.troubled, 0);
  return {
    details: fleets.map(({ bootMs, load }) => ({ bootMs, ...load })),
    figures: [
      atMost('1,024 generators boot at once, with a connection each', full.bootMs / 1000, 2, ' s'),
      atMost('Their heartbeats, of a Redis core', full.load.cpuPercent, 5, '%'),
      measured('The same on a primary with a replica', replicated.load.cpuPercent, '%'),
      measured('The same while 256 more wait for a slot', full.loadWithWaiters.cpuPercent, '%'),
      atMost('Commands a second for each generator', full.load.commandsPerSecond / FULL_POOL.size, 3.7, ''),
      atMost('10,000 generators boot at once, on four connections', huge.bootMs / 1000, 3, ' s'),
      measured('Their heartbeats, of a Redis core', huge.load.cpuPercent, '%'),
      atMost("The same boots on a namespace's first day", young.bootMs / 1000, 3, ' s'),
      atMost('Generators that went stale or lost a slot', troubledCount, 0, ''),
    ],
  };
}

/** On its first day a namespace prefers a quarter of its slots, and the largest fleet does not fit in those. */
function backdate({ client }, namespace) {
  return client.hset(`slotflake:{${namespace}}`, 'created', Date.now() - 48 * HOUR_MS);
}

function withReplica(use) {
  const useOnceOnline = async (primary) => {
    await waitFor('the replica', async () => (await readInfo(primary)).slave0?.includes('state=online'));
    await useNamespace(primary, REPLICATED.namespace);
    return use(primary);
  };
  const addReplica = (primary) =>
    withNewRedis(() => useOnceOnline(primary), { args: ['--replicaof', primary.host, String(primary.port)] });
  return withNewRedis(addReplica, { args: ['--repl-diskless-sync-delay', '0'] });
}

function measureFleet(redis, { size, namespace, isShared, waiters }) {
  const processes = Math.ceil(size / GENERATORS_PER_PROCESS);
  const { url } = redis;
  return withWorkers('fleet', processes, async (hosts) => {
    const callAll = (...call) => Promise.all(hosts.map((host) => host.call(...call)));
    await callAll('ready');
    const startMs = performance.now();
    const failedCounts = await callAll('boot', { url, namespace, isShared, count: size / processes });
    const bootMs = performance.now() - startMs;
    const failedCount = failedCounts.reduce((sum, count) => sum + count);
    if (failedCount > 0) throw new Error(`Of ${size} generators that booted at once, ${failedCount} failed.`);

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
    return { bootMs, load, loadWithWaiters, troubled };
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
    claimsPerSecond: grown('claims') / grown('seconds'),
    commandsPerSecond: grown('commands') / grown('seconds'),
    scriptMicroseconds: grown('scriptMicroseconds') / grown('claims'),
    cpuPercent: (grown('cpuSeconds') / grown('seconds')) * 100,
  };
}

async function readCounters(redis) {
  const info = await readInfo(redis);
  const [, claims, scriptMicroseconds] = info.cmdstat_evalsha.match(/^calls=(\d+),usec=(\d+)/).map(Number);
  const cpuSeconds = Number(info.used_cpu_user) + Number(info.used_cpu_sys);
  // This count includes the commands that scripts run.
  const commands = Number(info.total_commands_processed);
  return { claims, commands, scriptMicroseconds, cpuSeconds, seconds: performance.now() / 1000 };
}
