// How each contender is called. A process loads only its own.
import { optionsFor } from '../support/layouts.js';

const EPOCH_MS = 1483200000000;
const opened = [];

/** Each gives `bigint` and `string`, functions that make one ID. */
const GENERATORS = {
  async slotflake({ redis, namespace = 'default', slotCount }) {
    const { getGenerator } = await import('slotflake');
    const ids = getGenerator({ redis, slotCount, ...optionsFor(namespace) });
    await ids.ready();
    opened.push(ids);
    return {
      bigint: () => ids.next(),
      string: () => ids.nextString(),
      fill: (array) => ids.fill(array),
      promise: () => ids.nextAsync(),
    };
  },
  async '@sapphire/snowflake'() {
    const { Snowflake } = await import('@sapphire/snowflake');
    const ids = new Snowflake(EPOCH_MS);
    return { bigint: () => ids.generate(), string: () => ids.generate().toString() };
  },
  async snowyflake() {
    const { Snowyflake } = await import('snowyflake');
    const ids = new Snowyflake({ epoch: BigInt(EPOCH_MS), workerId: 1n });
    return { bigint: () => ids.nextId(), string: () => ids.nextId().toString() };
  },
  async 'flake-idgen'() {
    const { default: FlakeId } = await import('flake-idgen');
    const ids = new FlakeId({ epoch: EPOCH_MS, id: 1 });
    const bigint = () => {
      // It throws until the next millisecond when the sequence is full. Its callback form is slower.
      for (;;) {
        try {
          return ids.next().readBigUInt64BE();
        } catch {}
      }
    };
    return { bigint, string: () => bigint().toString() };
  },
  async 'nodejs-snowflake'() {
    const { Snowflake } = await import('nodejs-snowflake');
    const ids = new Snowflake({ custom_epoch: EPOCH_MS, instance_id: 1 });
    return { bigint: () => ids.getUniqueID(), string: () => ids.getUniqueID().toString() };
  },
  async 'crypto.randomUUID'() {
    const { randomUUID } = await import('node:crypto');
    return { string: () => randomUUID() };
  },
  /** The least that a generator could do, if it reads the clock for each ID: no lease, and no check of any kind. */
  async 'A bare loop'() {
    // The same clock that slotflake reads.
    const { nodeTiming } = performance;
    const cell = new BigUint64Array([1n << 60n]);
    let lastMs = 0;
    const bigint = () => {
      lastMs = Math.max(lastMs, nodeTiming.duration);
      cell[0] += 1n;
      return cell[0];
    };
    return { bigint };
  },
  'An empty call': () => ({ bigint: () => 0n }),
};

export const PEERS = ['@sapphire/snowflake', 'snowyflake', 'flake-idgen', 'nodejs-snowflake'];

export async function openGenerator(contender) {
  return (await GENERATORS[contender.name](contender))[contender.form];
}

export function close() {
  return Promise.all(opened.map((ids) => ids.close()));
}
