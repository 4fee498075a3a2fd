// Boots a fleet of processes, kills and replaces one, and checks that no ID came out twice.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { decode, listWorkers } from 'slotflake';

const WORKER_COUNT = 4;
const IDS_PER_ROUND = 500_000;

const redis = process.env.REDIS_URL;
const directory = redis ? undefined : mkdtempSync(join(tmpdir(), 'slotflake-example-'));
const coordinator = { ...(redis ? { redis } : { directory }), namespace: 'example' };
const workers = [];
const batches = [];
let busyMs = 0;

async function replyFrom(worker) {
  const [reply] = await Promise.race([once(worker, 'message'), worker.exited]);
  if (!reply?.ready && !reply?.batch) throw new Error(reply?.error ?? `Worker ${worker.pid} died.`);
  return reply;
}

function boot(label) {
  const env = { ...process.env, GENERATOR_OPTIONS: JSON.stringify({ ...coordinator, label }) };
  const worker = fork(new URL('worker.js', import.meta.url), { env, serialization: 'advanced' });
  worker.exited = once(worker, 'exit');
  workers.push(worker);
  return replyFrom(worker);
}

async function showLeases() {
  for (const { slot, datacenter, machine, pid, label } of await listWorkers(coordinator)) {
    const place = `slot ${String(slot).padStart(4)} (datacenter ${datacenter}, machine ${machine})`;
    const isKilled = workers.some((worker) => worker.pid === pid && worker.killed);
    console.log(`  ${place.padEnd(38)} ${label}, pid ${pid}${isKilled ? ', dead: held until its lease ends' : ''}`);
  }
}

async function makeIds() {
  const running = workers.filter((worker) => !worker.killed);
  const startedAt = performance.now();
  for (const worker of running) worker.send(IDS_PER_ROUND);
  for (const { batch } of await Promise.all(running.map(replyFrom))) batches.push(batch);
  busyMs += performance.now() - startedAt;
}

function check() {
  const all = new BigInt64Array(batches.length * IDS_PER_ROUND);
  for (const [index, batch] of batches.entries()) all.set(batch, index * IDS_PER_ROUND);
  const duplicate = all.sort().find((id, index) => id === all[index - 1]);
  if (duplicate !== undefined) throw new Error(`${duplicate} was issued twice.`);
  const format = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 }).format;
  console.log(`\nThe last ID is ${all.at(-1)}: ${JSON.stringify(decode(all.at(-1)))}`);
  const rate = format((all.length / busyMs) * 1000);
  console.log(`${format(all.length)} IDs, all distinct, at ${rate} a second in bursts. A slot sustains 4,096,000.`);
}

try {
  console.log(
    redis
      ? 'Coordinator: Redis, from REDIS_URL. The first claim on a new Redis waits 4 s.'
      : 'Coordinator: embedded, in a temporary directory. Set REDIS_URL to use Redis.',
  );
  console.log(`\nBooting ${WORKER_COUNT} workers.`);
  await Promise.all(Array.from({ length: WORKER_COUNT }, (_, index) => boot(`worker-${index + 1}`)));
  await showLeases();
  await makeIds();

  console.log('\nKilling worker-1 with SIGKILL, and booting a replacement.');
  workers[0].kill('SIGKILL');
  await boot('replacement');
  await showLeases();
  await makeIds();
  check();
} catch (error) {
  console.error(`\n${error.message}`);
  process.exitCode = 1;
  for (const worker of workers) worker.kill();
} finally {
  for (const worker of workers) if (!worker.killed) worker.disconnect();
  await Promise.all(workers.map((worker) => worker.exited));
  if (directory) rmSync(directory, { recursive: true });
}
