import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DecimalWriter } from '../../src/issuer/decimal.js';
import { Issuer } from '../../src/issuer/issuer.js';
import { IdWriter } from '../../src/issuer/writer.js';
import { FIELDS } from '../../src/layout/fields.js';
import { defineLayout } from '../../src/layout/layout.js';
import { PRESETS } from '../../src/layout/presets.js';
import { MAX_ADVANCE_MS } from '../../src/protocol/reserve.js';

const SEED = 20_260_107;
const LIMITS = { burstLeadMs: Number.POSITIVE_INFINITY, maxStalenessMs: Number.POSITIVE_INFINITY };

function issuerFor({ layout, slots, random = 0, half = 'whole' }) {
  const issuer = new Issuer(layout, LIMITS, random);
  issuer.accept(slots.map((slot) => ({ slot, floorMs: -MAX_ADVANCE_MS, ceilingMs: layout.endsAt, half, afterMs: -1 })));
  return issuer;
}

/** A writer, driven as the generator drives it, on a clock that moves only when told. */
function writerFor(setup) {
  const issuer = issuerFor(setup);
  const writer = new IdWriter(setup.layout, issuer);
  const clock = { nowMs: setup.startMs };
  const seek = () => {
    if (!writer.seek(clock.nowMs)) throw new Error('No tick.');
  };
  const repeat = (member) => (count) =>
    Array.from({ length: count }, () => {
      seek();
      return writer[member]();
    });
  const ways = {
    next: repeat('next'),
    nextString: repeat('nextString'),
    fill(count, isSigned = false) {
      const ids = new BigUint64Array(count);
      for (let index = 0; index < count; ) {
        seek();
        index = writer.fillSome(new Int32Array(ids.buffer), index, isSigned);
      }
      return [...ids];
    },
  };
  return { issuer, clock, ...ways };
}

/** The reference: one position at a time, and plain BigInt shifts. */
function plainId({ shifts, bits }, issuer, clockMs) {
  if (!issuer.seek(clockMs)) throw new Error('No tick.');
  const slot = BigInt(issuer.slot);
  const fields = {
    time: BigInt(issuer.tick),
    datacenter: slot >> BigInt(bits.machine),
    machine: BigInt.asUintN(bits.machine, slot),
    sequence: BigInt(issuer.handOut(1)) + (issuer.half === 'high' ? (1n << BigInt(bits.sequence)) >> 1n : 0n),
  };
  return FIELDS.reduce((id, field) => id | (fields[field] << BigInt(shifts[field])), 0n);
}

function expectPlainIds(setup, steps) {
  const rig = writerFor(setup);
  const reference = issuerFor(setup);
  for (const { way, count, advanceMs } of steps) {
    rig.clock.nowMs += advanceMs;
    const expected = Array.from({ length: count }, () => plainId(setup.layout, reference, rig.clock.nowMs));
    const ids = rig[way](count);
    const wrongAt = expected.findIndex((id, index) => ids[index] !== (way === 'nextString' ? String(id) : id));
    if (wrongAt >= 0) expect.fail(`${way} gave ${ids[wrongAt]} for ${expected[wrongAt]}`);
  }
  expect(rig.issuer.issuedCount).toBe(steps.reduce((sum, { count }) => sum + count, 0));
}

const fraction = fc.integer({ min: 0, max: 2 ** 30 - 1 }).map((value) => value / 2 ** 30);
const steps = fc.array(
  fc.record({
    way: fc.constantFrom('next', 'nextString', 'fill'),
    count: fc.oneof(fc.integer({ min: 0, max: 3 }), fc.integer({ min: 0, max: 300 })),
    advanceMs: fc.constantFrom(0, 0, 0, 0.5, 1, 7),
  }),
  { minLength: 1, maxLength: 12, size: 'max' },
);

/** Any order and any widths. The time field has room for the IDs of every step, even at one a tick. */
const randomLayouts = fc
  .tuple(
    fc.oneof(fc.integer({ min: 14, max: 64 }), fc.integer({ min: 57, max: 64 })),
    fc.tuple(fraction, fraction, fraction),
    fc.shuffledSubarray([...FIELDS], { minLength: 4 }),
  )
  .map(([totalBits, shares, order]) => {
    const time = 14 + Math.floor(shares[0] * (Math.min(totalBits, 52) - 13));
    const sequence = Math.floor(shares[1] * (totalBits - time + 1));
    const machine = Math.floor(shares[2] * (totalBits - time - sequence + 1));
    const datacenter = totalBits - time - sequence - machine;
    return defineLayout({ epoch: 0, bits: { time, datacenter, machine, sequence }, order });
  });

const setupsOf = (layouts) =>
  fc
    .tuple(
      layouts,
      fc.array(fraction, { minLength: 1, maxLength: 3 }),
      fraction,
      fraction,
      fc.constantFrom('whole', 'low', 'high'),
    )
    .map(([layout, slotShares, timeShare, random, half]) => {
      const slotTotal = 2 ** (layout.bits.datacenter + layout.bits.machine);
      const spanMs = layout.endsAt - layout.epoch - 9000 * layout.tickMs;
      const slots = [...new Set(slotShares.map((share) => Math.floor(share * slotTotal)))];
      return { layout, slots, startMs: layout.epoch + Math.floor(timeShare * spanMs), random, half };
    });

describe('any mix of next, nextString and fill equals the BigInt formula', () => {
  test('on random layouts', () => {
    fc.assert(fc.property(setupsOf(randomLayouts), steps, expectPlainIds), { seed: SEED, numRuns: 600 });
  });

  test('on the presets', () => {
    const presets = fc.constantFrom(...Object.values(PRESETS).filter((layout) => !layout.shuffled));
    fc.assert(fc.property(setupsOf(presets), steps, expectPlainIds), { seed: SEED, numRuns: 200 });
  });

  const inEachWay = (count) => ['next', 'nextString', 'fill'].map((way) => [{ way, count, advanceMs: 0 }]);

  test.each([21, 25, 29, 30, 31, 32, 33])('with a 12-bit sequence from bit %i up', (machine) => {
    const bits = { time: 52 - machine, sequence: 12, machine };
    const layout = defineLayout({ epoch: 0, bits, order: ['time', 'sequence', 'machine'] });
    const setup = { layout, slots: [2 ** machine - 1], startMs: layout.endsAt - 10, random: 0.3 };
    for (const oneWay of inEachWay(9000)) expectPlainIds(setup, oneWay);
  });

  const powersOfTen = [1, 4, 5, 15, 16, 17, 18, 19].map((exponent) => 10n ** BigInt(exponent));
  const carries = [1_999_999_999_999_990_000n, 2_000_000_000_000_000_000n, 2n ** 63n, 2n ** 64n - 12_000n];

  test.each([...powersOfTen, ...carries])('across %s', (boundary) => {
    // With no slot bits, IDs are consecutive numbers.
    const layout = defineLayout({ epoch: 0, bits: { time: 52, machine: 0, sequence: 12 } });
    const setup = { layout, slots: [0], startMs: Math.max(0, Number(boundary >> 12n) - 1) };
    for (const oneWay of inEachWay(16_000)) expectPlainIds(setup, oneWay);
  });
});

test('decimal text stays right when other code wipes the memory that small Buffers share', () => {
  const before = Buffer.from('secret');
  const decimal = new DecimalWriter();
  const after = Buffer.from('secret');
  const pools = [before, after].map(({ buffer }) => new Uint8Array(buffer));
  const saved = pools.map((pool) => pool.slice());
  for (const pool of pools) pool.fill(0);
  const text = decimal.writeNeighbour(1 << 28, 1);
  for (const [index, pool] of pools.entries()) pool.set(saved[index]);
  expect(text).toBe(String(2n ** 60n + 1n));
});

test('decimal text is right whatever ID came before', () => {
  const anchors = fc.oneof(
    fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
    fc.constant(2n ** 60n),
    fc.bigInt({ min: 2n ** 26n, max: 2n ** 34n - 1n }).map((top) => top << 30n),
    fc.integer({ min: 15, max: 19 }).map((exponent) => 10n ** BigInt(exponent)),
    fc.bigInt({ min: 10n ** 8n, max: 10n ** 10n }).map((head) => head * 10n ** 9n),
  );
  // The far jumps keep one word and change the other, or wrap the low word around.
  const farJumps = fc.oneof(fc.constantFrom(0n, 0n, 2n ** 31n, 2n ** 32n), fc.bigInt({ min: 0n, max: 10n ** 9n }));
  const jumps = fc.tuple(farJumps, fc.bigInt({ min: -3n, max: 3n }));
  let neighbourCount = 0;
  const property = fc.property(anchors, fc.array(jumps, { minLength: 20, maxLength: 40 }), (anchor, offsets) => {
    const decimal = new DecimalWriter();
    const ids = offsets.map(([far, near]) => BigInt.asUintN(64, anchor + far + near));
    const texts = ids.map((id) => {
      const words = [id >> 32n, id].map((word) => Number(BigInt.asIntN(32, word)));
      const neighbour = decimal.writeNeighbour(...words);
      if (neighbour !== undefined) neighbourCount++;
      return neighbour ?? decimal.write(id, ...words);
    });
    expect(texts).toEqual(ids.map(String));
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
  expect(neighbourCount).toBeGreaterThan(1000);
});

test.for(['whole', 'low', 'high'])(
  'a shuffled layout deals each sequence number of a tick once, in any mix of ways: %s',
  (half) => {
    const setup = { layout: PRESETS['long-id'], slots: [77], half, startMs: Date.UTC(2026, 0, 1) };
    const rig = writerFor(setup);
    const reference = issuerFor(setup);
    for (let tick = 0; tick < 3; tick++) {
      const ids = [...rig.nextString(2000).map(BigInt), ...rig.next(1000), ...rig.fill(1096)];
      const inOrder = ids.map(() => plainId(setup.layout, reference, setup.startMs));
      expect(ids).not.toEqual(inOrder);
      expect([...BigUint64Array.from(ids).sort()]).toEqual(inOrder);
    }
  },
);

test('a signed array takes IDs below 2^63 and refuses the rest', () => {
  const layout = PRESETS.discord;
  const rig = writerFor({ layout, slots: [1023], startMs: layout.epoch + 2 ** 41 - 1 });
  expect(rig.fill(4096, true).at(-1)).toBe(2n ** 63n - 1n);
  expect(() => rig.fill(1, true)).toThrow(/BigUint64Array/);
});
