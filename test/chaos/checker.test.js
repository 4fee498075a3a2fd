import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createChecker } from './checker.js';

const bytesOf = (ids) => Buffer.from(BigUint64Array.from(ids).buffer);
const id = (cell, sequence = 0) => ((2n ** 50n + BigInt(cell)) << 12n) | BigInt(sequence);

function check(streams, options) {
  const checker = createChecker(options);
  for (const ids of streams) checker.addWorker()(bytesOf(ids));
  return checker;
}

test('workers that take turns on a slot pass', () => {
  const checker = check([
    [id(0), id(0, 4095), id(2)],
    [id(1), id(1, 1), id(3)],
  ]);
  expect(checker).toMatchObject({ idCount: 6, violationCount: 0 });
});

test.each([
  ['a worker that repeats itself', [[id(1), id(1)]], /not above its previous/],
  ['a worker that goes back', [[id(2 ** 20), id(1, 9)]], /not above its previous/],
  ["a worker that repeats another's ID", [[id(1), id(2, 7), id(3)], [id(2, 7)]], /worker 2 .* worker 1 used/],
  ['two workers in one millisecond of one slot', [[id(2, 7)], [id(2, 8)]], /worker 1 used/],
])('%s is caught', (_, streams, message) => {
  expect(check(streams).violations).toEqual([expect.stringMatching(message)]);
});

test('memory is bounded, and a duplicate of a forgotten ID still fails the check', () => {
  const spread = Array.from({ length: 100 }, (_, page) => id(page * 2 ** 16));
  const checker = check([spread, [spread[0]], [spread[99]]], { maxPages: 4 });
  expect(checker.pageCount).toBe(4);
  expect(checker.violations).toEqual([expect.stringMatching(/too old/), expect.stringMatching(/worker 1 used/)]);
});

test('one planted duplicate is found wherever it is, however the streams are cut into chunks', () => {
  const cells = fc.uniqueArray(fc.nat(3_000_000), { minLength: 3, maxLength: 60 });
  const property = fc.property(cells, fc.nat(), fc.integer({ min: 1, max: 40 }), (unsorted, pick, chunkSize) => {
    const streams = [[], [], []];
    for (const [index, cell] of unsorted.entries()) streams[index % 3].push(id(cell, 1), id(cell, 4095));
    const countViolations = () => {
      const checker = createChecker();
      for (const ids of streams) {
        const feed = checker.addWorker();
        const bytes = bytesOf(ids.toSorted((a, b) => Number(a - b)));
        for (let at = 0; at < bytes.length; at += chunkSize) feed(bytes.subarray(at, at + chunkSize));
      }
      expect(checker.idCount).toBe(streams.flat().length);
      return checker.violationCount;
    };
    expect(countViolations()).toBe(0);
    const all = streams.flat();
    streams[pick % 3].push(all[pick % all.length]);
    expect(countViolations()).toBe(1);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
