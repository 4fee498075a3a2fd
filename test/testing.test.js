import { afterEach, expect, test, vi } from 'vitest';
import { decode } from '../src/index.js';
import { createTestGenerator } from '../src/testing.js';

const NOW = Date.UTC(2030, 0, 1);
afterEach(() => vi.useRealTimers());

test('it is ready at once, on the real time and a slot of its own', () => {
  const startMs = Date.now();
  const [first, second] = [createTestGenerator(), createTestGenerator()];
  expect(decode(first.next()).timestamp).toBeGreaterThanOrEqual(startMs);
  expect(first.status().slots).not.toEqual(second.status().slots);
});

test('the clock can be set and moved, even in a burst, and the IDs are the same on every run', () => {
  const ids = createTestGenerator({ now: new Date(NOW), datacenter: 1, machine: 2 });
  expect(decode(ids.next())).toEqual({ timestamp: NOW, datacenter: 1, machine: 2, sequence: 0 });
  for (let count = 0; count < 100; count++) ids.next();
  ids.advance(5000);
  expect(decode(ids.next())).toMatchObject({ timestamp: NOW + 5000, sequence: 632 });
  ids.setTime(NOW);
  expect(decode(ids.next())).toMatchObject({ timestamp: NOW + 5000, sequence: 633 });
});

test('under fake timers it follows the faked date and never waits', async () => {
  vi.useFakeTimers({ now: NOW });
  const ids = createTestGenerator();
  expect(decode(await ids.nextAsync()).timestamp).toBe(NOW);
  expect(decode((await ids.take(2_000_000)).at(-1)).timestamp).toBe(NOW + 488);
  await ids.close();
  expect(ids.status().state).toBe('closed');
});
