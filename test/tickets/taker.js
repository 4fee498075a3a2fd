// A process that prints tickets until it is killed. Any error ends it.
import { setTimeout as sleep } from 'node:timers/promises';
import { createTickets } from 'slotflake/tickets';

const options = JSON.parse(process.argv[2]);
const tickets = (await createTickets(options)).on('warning', () => {});
for (;;) {
  const taken = await Promise.all(Array.from({ length: options.blockSize }, () => tickets.next()));
  process.stdout.write(`${taken.join('\n')}\n`);
  await sleep(10);
}
