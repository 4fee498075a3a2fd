// Each topology, and what happens to it. Its faults run one at a time, and each ends with the servers healthy again.
// That keeps the run inside the protocol's limits: data is never lost while a server's clock is behind what it showed.
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../support/cluster.js';
import { createFakeClock } from '../support/fake-clock.js';
import { createNetwork } from '../support/network.js';
import { temporaryDirectory } from '../support/process.js';
import { startQuorum } from '../support/quorum.js';
import { startSentinel } from '../support/sentinel.js';
import { linkFault, pick, sleepBetween, someOf } from './random.js';

const DAY_SECONDS = 86_400;
const ANY_STEP = [-DAY_SECONDS, -5, -2, 2, 5, DAY_SECONDS];
// A failover can come uninvited, and from a primary whose clock is ahead it would be a loss with a rollback.
const STEPS_BACK = [-5, -2];

async function stepClock(setClock, steps) {
  const seconds = pick(steps);
  setClock(seconds);
  await sleepBetween(1, 5);
  setClock(0);
  // A small step ahead is believed, so the way back is a rollback. Let the true time catch up.
  if (seconds > 0 && seconds < DAY_SECONDS) await sleep(seconds * 1000);
}

/** What can happen to any one server. */
const serverFaults = (choose, clockSteps) => ({
  flush: async () => (await choose()).client.flushall().catch(unlessDeposed),
  async 'server crash'() {
    const server = await choose();
    await server.kill();
    await sleepBetween(0, 5);
    await server.start();
  },
  async 'stale restore'() {
    const server = await choose();
    const snapshot = await server.snapshot();
    await sleepBetween(1, 5);
    await server.restart({ snapshot });
  },
  async 'server paused'() {
    const server = await choose();
    server.pause();
    await sleepBetween(1, 7);
    server.resume();
  },
  "server's clock stepped": async () => stepClock((await choose()).setClock, clockSteps),
});

function unlessDeposed(error) {
  if (!error.message.startsWith('READONLY')) throw error;
}

/** Cuts `minority` off from the other servers, with some pods on each side and some that reach both. */
function split(network, minority, pods) {
  const fault = linkFault();
  const majority = network.nodes.filter((node) => !minority.includes(node));
  const heals = [
    network.partition(minority, majority, fault),
    ...pods.map((pod) => network.partition([pod], pick([minority, majority, []]), fault)),
  ];
  return async () => {
    await sleepBetween(3, 10);
    for (const heal of heals) heal();
  };
}

/** Deletes what is in a directory, as an operator might while processes are writing there. */
async function emptyDirectory(directory) {
  for (const name of await readdir(directory)) {
    await rm(join(directory, name), { recursive: true, force: true, maxRetries: 10 });
  }
}

export const topologies = {
  async directory() {
    const directory = temporaryDirectory();
    const clock = await createFakeClock();
    const faults = {
      "host's clock stepped": () => stepClock(clock.set, [-8, -2, 2, 8]),
      flush: () => emptyDirectory(directory),
    };
    return { options: { directory }, clock, faults };
  },

  async single() {
    const network = createNetwork();
    const server = await network.addNode({ fakeClock: true });
    const faults = serverFaults(() => server, ANY_STEP);
    return { options: { redis: server.url }, network, faults };
  },

  async sentinel() {
    const { url, network, sentinels, primary, successorOf, forceFailover, settle } = await startSentinel({
      replicaCount: 2,
      fakeClock: true,
    });
    const faults = {
      ...serverFaults(primary, STEPS_BACK),
      async 'split brain'(pods) {
        const deposed = await primary();
        const healLater = split(network, [deposed, ...someOf([pick(sentinels)])], pods);
        await successorOf(deposed);
        await healLater();
      },
      async 'forced failover'() {
        const deposed = await primary();
        await forceFailover();
        await successorOf(deposed);
      },
    };
    return { options: { redis: url }, network, faults, settle };
  },

  async cluster() {
    const { url, network, primary, replicaOf, successorOf, planReshard, settle } = await startCluster({
      fakeClock: true,
    });
    const faults = {
      ...serverFaults(primary, STEPS_BACK),
      async 'split brain'(pods) {
        const deposed = await primary();
        const replica = await replicaOf(deposed);
        const healLater = split(network, [deposed], pods);
        await replica.client.cluster('FAILOVER', pick(['FORCE', 'TAKEOVER'])).catch(() => {});
        await successorOf(deposed);
        await healLater();
      },
      async reshard() {
        const { begin, moveKeys, finish } = await planReshard();
        for (const step of [begin, moveKeys, finish]) {
          await step();
          await sleepBetween(0, 3);
        }
      },
    };
    return { options: { redis: url }, network, faults, settle };
  },

  async quorum() {
    const { url, network, servers } = await startQuorum({ fakeClock: true });
    const faults = {
      ...serverFaults(() => pick(servers), ANY_STEP),
      'flush of every member': () => Promise.all(servers.map(({ client }) => client.flushall())),
      async 'split brain'(pods) {
        // Each pod keeps a majority, but not the same one.
        const heals = pods.map((pod) => network.partition([pod], [pick(servers)], linkFault()));
        await sleepBetween(3, 10);
        for (const heal of heals) heal();
      },
    };
    return { options: { redis: url }, network, faults };
  },
};
