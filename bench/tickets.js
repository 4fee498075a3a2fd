// Tickets in blocks, against one REPLACE INTO for each ticket on the same MariaDB.
import mysql from 'mysql2/promise';
import { createTickets } from 'slotflake/tickets';
import { flickrTable, startMariaDb } from '../test/support/mariadb.js';
import { atLeast, figure, table } from './support/format.js';
import { median } from './support/statistics.js';

const BLOCK_SIZES = [1, 1000, 10_000];
const ROUNDS = 7;
const SAMPLE_MS = 300;
const CALLS_PER_CLOCK_READ = 50;

export async function run() {
  const server = await startMariaDb();
  try {
    const rows = [];
    const targets = [];
    for (const engine of ['InnoDB', 'MyISAM']) {
      await server.query(flickrTable(engine, engine));
      const results = await measure(server.url, engine);
      const ratioOf = ({ rate }) => rate / results[0].rate;
      for (const result of results) {
        rows.push({ Engine: engine, Method: result.name, 'Tickets/s': result.rate, Ratio: ratioOf(result) });
      }
      targets.push(
        atLeast(`Blocks of ${figure(BLOCK_SIZES.at(-1))} tickets, ${engine}`, ratioOf(results.at(-1)), 100, '×'),
      );
    }
    const [{ version }] = await server.query('SELECT VERSION() AS version');
    const method = `MariaDB ${version.split('-')[0]} on loopback. One caller awaits each ticket. Medians of ${ROUNDS} turns.`;
    return { text: `${table(rows)}\n\n${method}`, targets };
  } finally {
    await server.stop();
  }
}

async function measure(url, tableName) {
  const connection = await mysql.createConnection(url);
  const replace = `REPLACE INTO ${tableName} (stub) VALUES ('a')`;
  const plain = { next: async () => (await connection.query(replace))[0].insertId, close: () => connection.end() };
  const contenders = [{ name: '`REPLACE INTO` for each', source: plain, rates: [] }];
  for (const blockSize of BLOCK_SIZES) {
    const source = await createTickets({ mysql: url, table: tableName, blockSize });
    contenders.push({ name: `\`blockSize: ${blockSize}\``, source, rates: [] });
  }

  // In turns, so that a noisy moment touches all alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const { source, rates } of contenders) rates.push(await ticketsPerSecond(source));
  }
  await Promise.all(contenders.map(({ source }) => source.close()));
  return contenders.map(({ name, rates }) => ({ name, rate: median(rates) }));
}

async function ticketsPerSecond(source) {
  const startMs = performance.now();
  let previous = 0;
  let count = 0;
  while (performance.now() - startMs < SAMPLE_MS) {
    for (let call = 0; call < CALLS_PER_CLOCK_READ; call++, count++) {
      const ticket = await source.next();
      if (ticket <= previous) throw new Error(`Ticket ${ticket} came after ${previous}.`);
      previous = ticket;
    }
  }
  return (count / (performance.now() - startMs)) * 1000;
}
