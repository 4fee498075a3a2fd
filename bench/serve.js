// node bench/serve.js [rate]            single IDs against a constant route on the same framework
// node bench/serve.js memory [minutes]  the service's memory under steady load and slow readers (default 10 minutes)
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const TOKEN = 'benchmark-0123456789abcdef0123456789abcdef';
const ROUNDS = 60;
const ROUND_MS = 250;
const CONNECTIONS = 32;

// Loaded into each server, so that it reports its own use of CPU and memory, and ends with this process.
const PROBE = `process.on('disconnect', () => process.exit()).on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpuUs: user + system, ...process.memoryUsage() });
})`;

// The same body and headers as a single ID, by Hono's shortest path.
const CONSTANT_SERVER = `
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
const app = new Hono().get('/ids', () => new Response('{"ids":["1323181877545086977"]}', {
  headers: { 'content-type': 'application/json', 'cache-control': 'no-store' },
}));
const serverOptions = { keepAliveTimeout: 65000 };
serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, serverOptions }, ({ port }) => console.log('http://127.0.0.1:' + port));`;

const directory = mkdtempSync(join(tmpdir(), 'slotflake-bench-'));
const serveArguments = ['dist/cli.js', 'serve', '--directory', directory, '--port', '0'];
const children = [];

async function start(args, token) {
  const probe = `data:text/javascript,${encodeURIComponent(PROBE)}`;
  const child = spawn(process.execPath, ['--import', probe, ...args], {
    cwd: ROOT,
    env: { ...process.env, SLOTFLAKE_TOKEN: token },
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  children.push(child);
  child.on('exit', (status) => {
    if (!child.killed) throw new Error(`A server exited with status ${status}.`);
  });
  const { hostname, port } = new URL(`${await once(child.stdout, 'data')}`);
  return {
    open: () => connect({ host: hostname, port, noDelay: true }),
    async usage() {
      child.send('usage');
      return (await once(child, 'message'))[0];
    },
    url: `http://${hostname}:${port}`,
  };
}

const get = (path, headers = '') => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Each connection sends its next request when it has the last answer, which fits in one packet. */
async function round({ server, sockets, request }) {
  const before = await server.usage();
  const startMs = performance.now();
  let answers = 0;
  const work = (socket) =>
    new Promise((resolve, reject) => {
      socket.removeAllListeners('data').on('data', (data) => {
        if (data.toString('latin1', 9, 12) !== '200') return reject(new Error(`Unexpected answer: ${data}`));
        answers++;
        if (performance.now() - startMs < ROUND_MS) socket.write(request);
        else resolve();
      });
      socket.write(request);
    });
  await Promise.all(sockets.map(work));
  const seconds = (performance.now() - startMs) / 1000;
  const cpuSeconds = ((await server.usage()).cpuUs - before.cpuUs) / 1e6;
  return { perSecond: answers / seconds, perCpuSecond: answers / cpuSeconds };
}

async function compareRates() {
  const [constant, open, guarded] = await Promise.all([
    start(['--input-type=module', '--eval', CONSTANT_SERVER]),
    start(serveArguments),
    start(serveArguments, TOKEN),
  ]);
  const withToken = get('/ids?count=1', `Authorization: Bearer ${TOKEN}\r\n`);
  // Each pair gets the same request, byte for byte.
  const pairs = [
    ['/ids', open, get('/ids')],
    ['/ids?count=1', open, get('/ids?count=1')],
    ['/ids?count=1 with a token', guarded, withToken],
  ].map(([name, server, request]) => ({
    name,
    sides: [server, constant].map((server) => ({
      server,
      request,
      sockets: Array.from({ length: CONNECTIONS }, server.open),
      rounds: [],
    })),
  }));

  const WARM_UP_ROUNDS = 8;
  for (let index = -WARM_UP_ROUNDS; index < ROUNDS; index++) {
    for (const { sides } of pairs) {
      for (const side of index % 2 ? sides : sides.toReversed()) {
        const result = await round(side);
        if (index >= 0) side.rounds.push(result);
      }
    }
  }

  console.log(`Medians of ${ROUNDS} interleaved rounds of ${ROUND_MS} ms, on ${CONNECTIONS} connections.`);
  console.table(
    pairs.map(({ name, sides: [ours, theirs] }) => {
      const rate = ({ rounds }) => Math.round(median(rounds.map((result) => result.perCpuSecond)));
      const ratio = (key) => median(ours.rounds.map((result, index) => result[key] / theirs.rounds[index][key]));
      return {
        request: name,
        'per CPU second': rate(ours),
        'constant route': rate(theirs),
        'ratio by CPU time': Number(ratio('perCpuSecond').toFixed(3)),
        'ratio by wall time': Number(ratio('perSecond').toFixed(3)),
      };
    }),
  );
  for (const socket of pairs.flatMap(({ sides }) => sides.flatMap((side) => side.sockets))) socket.destroy();
}

async function watchMemory(minutes) {
  const server = await start(serveArguments);
  const statuses = {};
  const slowReaders = new Set();

  const ask = async (count) => {
    const response = await fetch(`${server.url}/ids?count=${count}`);
    await response.arrayBuffer();
    const key = `${response.status} for ${count}`;
    statuses[key] = (statuses[key] ?? 0) + 1;
  };
  // The kernel's buffers can swallow one whole answer, so a slow reader asks for three. It gives up after 45 s.
  const addSlowReader = (bytesPerSecond) => {
    const socket = server.open().on('error', () => {});
    socket.pause().write(get('/ids?count=100000').repeat(3));
    const reading = setInterval(() => bytesPerSecond && socket.read(bytesPerSecond), 1000);
    const leave = () => {
      clearInterval(reading);
      socket.destroy();
      slowReaders.delete(leave);
    };
    slowReaders.add(leave);
    setTimeout(leave, 45_000).unref();
  };
  const load = [
    setInterval(() => [1, 1, 1, 1, 1, 1, 1, 1, 1, 100].forEach(ask), 20),
    setInterval(() => ask(10_000), 200),
    setInterval(() => ask(100_000), 1000),
    setInterval(() => addSlowReader(0), 2000),
    setInterval(() => addSlowReader(16_384), 2000),
  ];

  console.log('minute  RSS MiB (median, most)  heap + buffers MiB (least)  slow readers');
  for (let minute = 1; minute <= minutes; minute++) {
    const samples = [];
    for (const endMs = performance.now() + 60_000; performance.now() < endMs; await sleep(1000)) {
      samples.push(await server.usage());
    }
    const mebibytes = (bytes) => (bytes / 2 ** 20).toFixed(0).padStart(8);
    const rss = samples.map((sample) => sample.rss);
    const live = Math.min(...samples.map((sample) => sample.heapUsed + sample.arrayBuffers));
    console.log(
      `${minute}`.padStart(6),
      mebibytes(median(rss)),
      mebibytes(Math.max(...rss)),
      mebibytes(live).padStart(24),
      `${slowReaders.size}`.padStart(20),
    );
  }
  load.forEach(clearInterval);
  for (const leave of slowReaders) leave();
  await sleep(1000);
  console.log('Answers to the other clients, by status and count:', statuses);
}

const [mode = 'rate', minutes = '10'] = process.argv.slice(2);
try {
  if (mode === 'rate') await compareRates();
  else if (mode === 'memory' && Number(minutes) >= 1) await watchMemory(Number(minutes));
  else throw new Error('Usage: node bench/serve.js [rate | memory [minutes]]');
} finally {
  for (const child of children) child.kill('SIGKILL');
  rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
}
