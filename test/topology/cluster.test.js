import { describe, expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { using } from '../support/using.js';
import {
  CLIENTS,
  expectCommandWorks,
  expectFlawless,
  ownClient,
  renewed,
  rivalsForOneSlot,
  startPod,
  startPods,
} from './pods.js';

// So long that no failover comes uninvited, and that a primary which is cut off goes on accepting writes.
const PATIENT = { nodeTimeoutMs: 60_000 };

describe.concurrent('Cluster', () => {
  test('the primary crashes: pods keep issuing, and a new pod and the command use its successor', async (context) => {
    const cluster = await using(context, startCluster({ password: 'p@ss' }));
    const pods = await startPods(context, cluster);
    const crashed = await cluster.primary();
    await crashed.kill();
    pods.push(await startPod(context, { redis: cluster.url, claimTimeoutMs: 60_000 }));
    await cluster.successorOf(crashed);
    await renewed(pods, cluster.url);
    await expectCommandWorks(cluster.url, pods);
    expectFlawless(pods);
  });

  test('the primary is paused past a failover and wakes cut off: pods stay with its successor', async (context) => {
    const cluster = await using(context, startCluster());
    const pods = await startPods(context, cluster);
    const deposed = await cluster.primary();
    deposed.pause();
    cluster.network.isolate([deposed], 'blackHole');
    await cluster.successorOf(deposed);
    await renewed(pods, cluster.url);
    deposed.resume();
    await renewed(pods, cluster.url);
    expectFlawless(pods);
  });

  test.for(['FORCE', 'TAKEOVER'])(
    'a pod is stranded with a primary deposed by FAILOVER %s: it trusts no grant, and its slot moves on safely',
    async (mode, context) => {
      const cluster = await using(context, startCluster(PATIENT));
      const { network, servers } = cluster;
      const deposed = await cluster.primary();
      const [behind, ahead] = [network.addHost(), network.addHost()];
      const fleet = rivalsForOneSlot(context, cluster.url);
      const stranded = await fleet.boot({ host: behind });

      network.partition([behind, deposed], [ahead, ...servers.filter((server) => server !== deposed)]);
      await cluster.forceFailover(mode);
      const latecomer = fleet.spawn({ host: behind, claimTimeoutMs: 6000 });
      const rival = await fleet.boot({ host: ahead });
      await Promise.all([rival.issues(), stranded.issues()]);
      expect(fleet.problems()).toEqual([]);
      expect(await deposed.client.set('{default}:probe', 'written')).toBe('OK');
      expect(await stranded.status()).toMatchObject({ state: 'stale' });
      expect(await latecomer.booted).toMatchObject({ code: 'COORDINATOR_UNAVAILABLE' });

      network.heal();
      await rival.close();
      await stranded.recovers();
      expect(await fleet.stop()).toEqual([]);
    },
  );

  test("the namespace's key is resharded: pods renew and boot at every step, however long it stops there", async (context) => {
    const cluster = await using(context, startCluster(PATIENT));
    const pods = await startPods(context, cluster);
    const { begin, moveKeys, finish, source, target } = await cluster.planReshard();
    for (const step of [begin, moveKeys, finish]) {
      await step();
      pods.push(await startPod(context, { redis: cluster.url }));
      await renewed(pods, cluster.url);
      await expectCommandWorks(cluster.url, pods);
    }
    expect(await source.client.keys('*')).toEqual([]);
    expect(await target.client.keys('*')).toContain('slotflake:{default}');
    expectFlawless(pods);
  });

  test.for(['first', 'last'])(
    "a reshard stops with only the %s of the namespace's keys moved: pods renew and boot",
    async (which, context) => {
      const cluster = await using(context, startCluster(PATIENT));
      const pods = await startPods(context, cluster);
      const { begin, moveKeys } = await cluster.planReshard();
      await begin();
      await moveKeys((keys) => [keys.sort().at(which === 'first' ? 0 : -1)]);
      pods.push(await startPod(context, { redis: cluster.url }));
      await renewed(pods, cluster.url);
      expectFlawless(pods);
    },
  );

  test('a namespace is first used while its hash slot is being moved: pods boot, and outlast the move', async (context) => {
    const cluster = await using(context, startCluster(PATIENT));
    const { begin, moveKeys, finish } = await cluster.planReshard();
    await begin();
    const pods = await startPods(context, cluster);
    await moveKeys();
    await finish();
    await renewed(pods, cluster.url);
    expectFlawless(pods);
  });

  test.for([
    ['app:', (keyPrefix) => ({ keyPrefix })],
    ['{app}:', (keyPrefix) => ({ redisOptions: { keyPrefix } })],
  ])('the client has keyPrefix %s: all works, and every key has the prefix', async ([prefix, optionsFor], context) => {
    const cluster = await using(context, startCluster(PATIENT));
    const url = `${cluster.url}?keyPrefix=${encodeURIComponent(prefix)}`;
    const clients = Object.values(CLIENTS).map((ioredis) => ownClient(context, cluster, ioredis, optionsFor(prefix)));
    const pods = await Promise.all([url, ...clients].map((redis) => startPod(context, { redis })));
    await renewed(pods, clients[0]);
    await expectCommandWorks(url, pods);
    const keys = (await Promise.all(cluster.servers.map(({ client }) => client.keys('*')))).flat();
    expect(keys).toContain(`${prefix}slotflake:{default}`);
    expect(keys.filter((key) => !key.startsWith(prefix))).toEqual([]);
    expectFlawless(pods);
  });
});
