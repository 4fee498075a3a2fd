import * as ioredis6 from 'ioredis';
import * as ioredis5 from 'ioredis5';
import { expect } from 'vitest';
import { createGenerator, listWorkers } from '../../src/index.js';
import { slotflake } from '../support/cli.js';
import { createFleet, smallLayout } from '../support/fleet.js';
import { waitFor } from '../support/wait.js';

export const CLIENTS = { 'ioredis 5': ioredis5, 'ioredis 6': ioredis6 };

/** A caller's own client, or clients for a quorum, closed when the test ends. */
export function ownClient({ onTestFinished }, topology, ioredis, options) {
  const redis = topology.connect(ioredis, options);
  onTestFinished(() => {
    for (const client of [redis].flat()) client.disconnect();
  });
  return redis;
}

/** A generator that calls `next()` at a steady rate, and keeps all that comes of it. */
export async function startPod({ onTestFinished }, options, idsPerSecond = 1000) {
  const ids = await createGenerator(options);
  const pod = { ids, batches: [], errors: [], events: [], count: 0 };
  for (const event of ['lost', 'stale', 'clockRollback']) ids.on(event, () => pod.events.push(event));
  const startedAt = performance.now();
  const timer = setInterval(() => {
    const due = Math.floor(((performance.now() - startedAt) * idsPerSecond) / 1000) - pod.count;
    pod.count += due;
    try {
      pod.batches.push(new BigInt64Array(due).map(() => ids.next()));
    } catch (error) {
      if (pod.errors.at(-1) !== error.message && pod.errors.length < 3) pod.errors.push(error.message);
    }
  }, 10);
  onTestFinished(() => {
    clearInterval(timer);
    return ids.close();
  });
  return pod;
}

/** One pod for each way to connect: by URL, and by the caller's own client on each version of ioredis. */
export function startPods(context, topology, { clientOptions, idsPerSecond } = {}) {
  const clients = Object.values(CLIENTS).map((ioredis) => ownClient(context, topology, ioredis, clientOptions));
  return Promise.all([topology.url, ...clients].map((redis) => startPod(context, { redis }, idsPerSecond)));
}

/** Waits until every pod has renewed its lease since the call, as `redis` tells it, and issues on the true time. */
export async function renewed(pods, redis) {
  // Only a grant made from now on reaches this far.
  const expiresAfter = Date.now() + 3000;
  await waitFor(
    'every pod to renew its lease',
    async () => {
      const leases = (await listWorkers({ redis })).filter((lease) => lease.expiresAt > expiresAfter);
      return pods.every(({ ids }) => {
        const { state, stalenessMs, slots } = ids.status();
        return state === 'active' && stalenessMs === 0 && leases.some(({ slot }) => slots.includes(slot));
      });
    },
    { intervalMs: 250 },
  );
}

/** No call to `next()` threw, each pod's IDs increase, and no ID came twice. */
export function expectFlawless(pods) {
  expect(pods.flatMap((pod) => pod.errors)).toEqual([]);
  const all = new BigInt64Array(pods.reduce((total, pod) => total + pod.count, 0));
  const firstOutOfOrder = (ids) => ids.find((id, index) => id <= ids[index - 1]);
  let end = 0;
  for (const { batches } of pods) {
    const start = end;
    for (const batch of batches) {
      all.set(batch, end);
      end += batch.length;
    }
    expect(end).toBeGreaterThan(start);
    expect(firstOutOfOrder(all.subarray(start, end))).toBeUndefined();
  }
  expect(firstOutOfOrder(all.sort())).toBeUndefined();
}

/** Real processes with a single slot between them, so that two which both think they hold it collide at once. */
export function rivalsForOneSlot({ onTestFinished }, redis) {
  const fleet = createFleet({ redis, claimTimeoutMs: 60_000 }, { layout: smallLayout(0) });
  onTestFinished(fleet.stop);
  return fleet;
}

/** The command makes IDs through `url`, and lists the leases that `pods` hold. */
export async function expectCommandWorks(url, pods) {
  const flags = [url].flat().flatMap((one) => ['--redis', one]);
  const generated = await slotflake(['generate', '-n', '3', ...flags]);
  expect(generated).toMatchObject({ status: 0, stdout: expect.stringMatching(/^(\d+\n){3}$/) });
  await waitFor('the command to list every pod', async () => {
    const listed = JSON.parse((await slotflake(['workers', '--json', ...flags])).stdout).map(({ slot }) => slot);
    return pods.every(({ ids }) => listed.includes(ids.status().slots[0]));
  });
}

/** The error that ends a boot which must not succeed. */
export const bootError = (options) =>
  createGenerator({ claimTimeoutMs: 3000, ...options }).then(
    (ids) => ids.close().then(() => expect.unreachable('The boot succeeded.')),
    (error) => error,
  );
