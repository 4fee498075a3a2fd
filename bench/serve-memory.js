// The service's memory under steady load and slow readers.
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, table } from './support/format.js';
import { get, startService } from './support/service.js';
import { median } from './support/statistics.js';

const MINUTES = 10;

export async function run() {
  const server = await startService();
  const statuses = {};
  const slowReaders = new Set();

  const ask = async (count) => {
    const response = await fetch(`${server.url}/ids?count=${count}`);
    await response.arrayBuffer();
    const key = `status ${response.status} for \`count=${count}\``;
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

  const rows = [];
  for (let minute = 1; minute <= MINUTES; minute++) {
    const samples = [];
    for (const endMs = performance.now() + 60_000; performance.now() < endMs; await sleep(1000)) {
      samples.push(await server.usage());
    }
    const rss = samples.map((sample) => sample.rss);
    const live = Math.min(...samples.map((sample) => sample.heapUsed + sample.arrayBuffers));
    rows.push({
      Minute: minute,
      'Median RSS, MB': median(rss) / 1e6,
      'Highest RSS, MB': Math.max(...rss) / 1e6,
      'Lowest heap and buffers, MB': live / 1e6,
      'Slow readers': slowReaders.size,
    });
  }
  load.forEach(clearInterval);
  for (const leave of slowReaders) leave();
  await sleep(1000);
  server.stop();
  const answers = Object.entries(statuses).map(([answer, times]) => `${figure(times)} × ${answer}`);
  return { text: `${table(rows)}\n\nAnswers to the other clients: ${answers.join('; ')}.` };
}
