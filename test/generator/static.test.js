import { afterEach, expect, test, vi } from 'vitest';
import { createStaticGenerator, decode, defineLayout } from '../../src/index.js';
import { failure } from './errors.js';

const layout = defineLayout({ epoch: 0, bits: { time: 41, machine: 10, sequence: 12 } });
const setClock = (nowMs) => vi.spyOn(Date, 'now').mockReturnValue(nowMs);
afterEach(() => vi.restoreAllMocks());

test('a clock that reads 100, 100, 99, 100 throws the third time and repeats nothing', async () => {
  const ids = createStaticGenerator({ machine: 1, layout });
  const rollbacks = [];
  ids.on('clockRollback', (event) => rollbacks.push(event));
  setClock(100);
  const [first, second] = [ids.next(), ids.next()];
  setClock(99);
  expect(() => ids.next()).toThrow(failure('CLOCK_ROLLBACK', /1 ms behind/));
  expect(ids.status().state).toBe('stopped');
  setClock(100);
  expect([second, ids.next()]).toEqual([first + 1n, first + 2n]);
  await ids.close();
  expect(rollbacks).toEqual([{ gapMs: 1 }]);
});

test('4,097 IDs on a frozen clock end in an error, never in a duplicate or a borrowed tick', () => {
  const ids = createStaticGenerator({ machine: 2, layout });
  setClock(100);
  const issued = [];
  expect(() => Array.from({ length: 4097 }, () => issued.push(ids.next()))).toThrow(failure('LEASE_EXHAUSTED'));
  expect(new Set(issued).size).toBe(issued.length);
  expect(decode(issued.at(-1), layout)).toMatchObject({ timestamp: 100, sequence: 4095 });
  setClock(101);
  expect(decode(ids.next(), layout)).toMatchObject({ timestamp: 101, sequence: 0 });
});

test('a second generator on a slot is refused until the first closes, and then starts above its IDs', async () => {
  setClock(100);
  const first = createStaticGenerator({ machine: 3, layout });
  first.next();
  expect(() => createStaticGenerator({ machine: 3, layout })).toThrow(failure('INVALID_OPTION', /already has/));
  await first.close();
  const second = createStaticGenerator({ machine: 3, layout });
  expect(() => second.next()).toThrow(failure('LEASE_EXHAUSTED'));
  setClock(101);
  expect(decode(second.next(), layout).timestamp).toBe(101);
});

test('with 1 s ticks, a new process does not use the tick that it was born in', () => {
  vi.spyOn(process, 'uptime').mockReturnValue(0);
  const bornMs = Date.now();
  const ids = createStaticGenerator({ machine: 1, layout: 'baidu' });
  expect(decode(ids.next(), 'baidu').timestamp).toBeGreaterThan(bornMs);
});

test('a tight loop on the real clock gives rising IDs on the given slot', () => {
  const ids = createStaticGenerator({ datacenter: 7, machine: 19 });
  const issued = Array.from({ length: 100_000 }, () => ids.next());
  expect(issued.every((id, index) => index === 0 || id > issued[index - 1])).toBe(true);
  expect(decode(issued.at(-1))).toMatchObject({ datacenter: 7, machine: 19 });
  expect(decode(issued.at(-1)).timestamp).toBeLessThanOrEqual(Date.now());
});

test.each([
  { machine: 1 },
  { datacenter: 0, machine: 32 },
  { datacenter: -1, machine: 0 },
  { datacenter: 0, machine: 0, redis: 'x' },
])('refuses %j', (options) => expect(() => createStaticGenerator(options)).toThrow(failure('INVALID_OPTION')));
