// One pod of a test fleet. IDs go to stdout as raw bytes, and everything else to the parent as messages.
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGenerator, defineLayout, SlotflakeError } from 'slotflake';
import { reportDates } from './date-reports.js';

const { options, layout, address, idsPerSecond, burstSize = 20_000, trueTimeOffsetMs } = JSON.parse(process.argv[2]);
const PERIOD_MS = 10;
const SINGLES = 10;

if (address) {
  // Neither ioredis nor pg has an option for this. It lets the proxies cut this pod's links and no other's.
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (first, host) {
    const [target, listener] = typeof first === 'number' ? [{ port: first, host }] : first;
    return connect.call(this, { ...target, localAddress: address }, listener ?? undefined);
  };
}

// The parent may have hung up already, which is how it asks for a clean close.
const send = (type, detail) => process.send({ type, detail }, () => {});
const stopping = new AbortController();
process.on('disconnect', () => stopping.abort());
if (!process.connected) stopping.abort();

/** Anything but a SlotflakeError is a fault in the library, and crashes the worker. */
function report(type, error) {
  if (stopping.signal.aborted) return;
  if (!(error instanceof SlotflakeError)) throw error;
  send(type, { code: error.code, message: error.message });
}

async function issue(ids) {
  const one = [() => ids.next(), () => BigInt(ids.nextString())];
  const dates = trueTimeOffsetMs ? reportDates(ids, trueTimeOffsetMs, (detail) => send('dates', detail)) : undefined;
  let lastCode;
  let dueAt = performance.now();
  for (let round = 0; !stopping.signal.aborted; round++) {
    // An occasional burst fills sequences, so that it borrows ticks and spills into a second slot.
    const batch = new BigInt64Array(round % 199 === 198 ? burstSize : Math.ceil((idsPerSecond * PERIOD_MS) / 1000));
    let count = 0;
    dates?.begin();
    try {
      // The bulk goes through the cheapest calls, because a fake clock makes each look at the time slow.
      for (; count < Math.min(SINGLES, batch.length / 2); count++) batch[count] = one[round % 2]();
      if (round % 3) ids.fill(batch.subarray(count));
      else batch.set(await ids.take(batch.length - count, { signal: stopping.signal }), count);
      count = batch.length;
      lastCode = undefined;
    } catch (error) {
      if (error.code !== lastCode) report('refused', error);
      lastCode = error.code;
    }
    dates?.end(batch.subarray(0, count));
    await new Promise((resolve) => process.stdout.write(new Uint8Array(batch.buffer, 0, count * 8), resolve));
    // At random, or two pods on one slot could keep in step and never meet in a millisecond.
    dueAt = Math.max(dueAt + PERIOD_MS * (0.5 + Math.random()), performance.now());
    await sleep(dueAt - performance.now());
  }
}

send('claiming');
const ids = await createGenerator({ ...options, layout: defineLayout(layout), signal: stopping.signal }).catch(
  (error) => report('booted', error),
);
if (ids) {
  for (const event of ['lost', 'stale', 'recovered', 'clockRollback']) ids.on(event, () => send('event', event));
  process.on('message', () => send('status', ids.status()));
  send('booted', ids.status());
  await issue(ids);
  await ids.close();
}
// All that is left to hold the process is whatever the library failed to clean up.
process.channel?.unref();
