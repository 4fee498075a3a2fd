// Single IDs from the service, against a constant route on the same framework.
import { atLeast, table } from './support/format.js';
import { get, startServer, startService } from './support/service.js';
import { median } from './support/statistics.js';

const TOKEN = 'benchmark-0123456789abcdef0123456789abcdef';
const WARM_UP_ROUNDS = 8;
const ROUNDS = 60;
const ROUND_MS = 250;
const CONNECTIONS = 32;

// The same body and headers as a single ID, by Hono's shortest path.
const CONSTANT_SERVER = `
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
const app = new Hono().get('/ids', () => new Response('{"ids":["1323181877545086977"]}', {
  headers: { 'content-type': 'application/json', 'cache-control': 'no-store' },
}));
const serverOptions = { keepAliveTimeout: 65000 };
serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, serverOptions }, ({ port }) => console.log('http://127.0.0.1:' + port));`;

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

export async function run() {
  const [constant, open, guarded] = await Promise.all([
    startServer(['--input-type=module', '--eval', CONSTANT_SERVER]),
    startService(),
    startService(TOKEN),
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

  for (let index = -WARM_UP_ROUNDS; index < ROUNDS; index++) {
    for (const { sides } of pairs) {
      for (const side of index % 2 ? sides : sides.toReversed()) {
        const result = await round(side);
        if (index >= 0) side.rounds.push(result);
      }
    }
  }

  for (const socket of pairs.flatMap(({ sides }) => sides.flatMap((side) => side.sockets))) socket.destroy();
  for (const server of [constant, open, guarded]) server.stop();

  const rows = pairs.map(({ name, sides: [ours, theirs] }) => {
    const rate = ({ rounds }) => median(rounds.map((result) => result.perCpuSecond));
    const ratio = (key) => median(ours.rounds.map((result, index) => result[key] / theirs.rounds[index][key]));
    return {
      Request: name,
      'Per CPU second': rate(ours),
      'Constant route': rate(theirs),
      'Ratio by CPU time': ratio('perCpuSecond'),
      'Ratio by wall time': ratio('perSecond'),
    };
  });
  return {
    text: `${table(rows)}\n\nMedians of ${ROUNDS} interleaved rounds of ${ROUND_MS} ms, on ${CONNECTIONS} connections.`,
    targets: [atLeast('`GET /ids`, of a constant route', rows[0]['Ratio by wall time'] * 100, 90, '%')],
  };
}
