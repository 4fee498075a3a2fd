import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { startSentinel } from '../support/sentinel.js';
import { using } from '../support/using.js';
import { waitFor } from '../support/wait.js';
import {
  bootError,
  CLIENTS,
  expectCommandWorks,
  expectFlawless,
  ownClient,
  renewed,
  rivalsForOneSlot,
  startPod,
  startPods,
} from './pods.js';

const roleOf = async ({ client }) => (await client.role())[0];

describe.concurrent('Sentinel', () => {
  test('the primary crashes: pods keep issuing, and a new pod and the command use its successor', async (context) => {
    const topology = await using(context, startSentinel());
    const pods = await startPods(context, topology);
    const crashed = await topology.primary();
    await crashed.kill();
    pods.push(await startPod(context, { redis: topology.url, claimTimeoutMs: 60_000 }));
    await renewed(pods, (await topology.successorOf(crashed)).url);
    await expectCommandWorks(topology.url, pods);
    expectFlawless(pods);
  });

  test('a deposed primary still answers: pods find its successor by themselves, with failoverDetector off', async (context) => {
    const topology = await using(context, startSentinel());
    const pods = await startPods(context, topology, { clientOptions: { failoverDetector: false } });
    const deposed = await topology.primary();
    topology.network.isolate([deposed], 'blackHole');
    await renewed(pods, (await topology.successorOf(deposed)).url);
    expect(await roleOf(deposed)).toBe('master');
    expectFlawless(pods);
  });

  test('a pod is stranded with a deposed primary and one sentinel: it trusts no grant, and its slot moves on safely', async (context) => {
    const topology = await using(context, startSentinel());
    const { network } = topology;
    const deposed = await topology.primary();
    const minority = [deposed, topology.sentinels[0]];
    const majority = network.nodes.filter((node) => !minority.includes(node));
    const [behind, ahead] = [network.addHost(), network.addHost()];
    const fleet = rivalsForOneSlot(context, topology.url);
    const stranded = await fleet.boot({ host: behind });

    network.partition([behind, ...minority], [ahead, ...majority]);
    const onlyItsSentinel = `redis+sentinel://${minority[1].host}:${minority[1].port}/${topology.name}`;
    const latecomer = fleet.spawn({ host: behind, redis: onlyItsSentinel, namespace: 'new', claimTimeoutMs: 6000 });
    const rival = await fleet.boot({ host: ahead });
    await Promise.all([rival.issues(), stranded.issues()]);
    expect(fleet.problems()).toEqual([]);
    expect(await roleOf(deposed)).toBe('master');
    expect(await stranded.status()).toMatchObject({ state: 'stale' });
    expect(await latecomer.booted).toMatchObject({ code: 'COORDINATOR_UNAVAILABLE' });

    network.heal();
    await rival.close();
    await stranded.recovers();
    expect(await fleet.stop()).toEqual([]);
  });

  test('a replica that missed a claim is promoted: the next holder starts above the forgotten grant', async (context) => {
    const topology = await using(context, startSentinel({ downAfterMs: 10_000 }));
    const { network, servers } = topology;
    const fleet = rivalsForOneSlot(context, topology.url);
    await (await fleet.boot()).close();
    // Sentinels would not promote a replica that knows itself to be far behind, so it is not told.
    await waitFor('the replica to catch up', () => servers[0].client.wait(1, 100));
    network.partition([servers[0]], [servers[1]], 'blackHole');
    const host = network.addHost();
    network.partition([host], [servers[1]]);
    const forgotten = await fleet.boot({ host });
    const successor = fleet.spawn();
    await successor.claiming;

    const beginsAbove = await fleet.noteLeases([forgotten]);
    await topology.forceFailover();
    await beginsAbove(successor);
    await forgotten.issues();
    expect(await fleet.stop()).toEqual([]);
  });

  test('sentinels are lost: one changes nothing, and without a majority pods run on but none boots', async (context) => {
    const topology = await using(context, startSentinel({ downAfterMs: 30_000 }));
    const { url, sentinels } = topology;
    const pods = await startPods(context, topology);
    const heal = sentinels[0].proxy.blackHole();
    pods.push(await startPod(context, { redis: url }));
    await renewed(pods, url);

    heal();
    await Promise.all(sentinels.slice(0, 2).map((sentinel) => sentinel.kill()));
    expect(await bootError({ redis: url, claimTimeoutMs: 6000 })).toMatchObject({
      code: 'COORDINATOR_UNAVAILABLE',
      message: expect.stringMatching(/majority/),
    });
    await waitFor('the pods to go stale', () => pods.every(({ ids }) => ids.status().state === 'stale'));
    await sentinels[1].start();
    await renewed(pods, url);
    expectFlawless(pods);
  });

  test('servers and sentinels have passwords: the right ones work through a failover, and a wrong one is never printed', async (context) => {
    const topology = await using(context, startSentinel({ password: 'd@ta/secret', sentinelPassword: 'w&tch?secret' }));
    const pods = await startPods(context, topology);
    const deposed = await topology.primary();
    await topology.forceFailover();
    await renewed(pods, (await topology.successorOf(deposed)).url);
    await expectCommandWorks(topology.url, pods);
    expectFlawless(pods);

    const wrong = [
      topology.url.replace('secret@', 'wrongsecret@'),
      `${topology.url}wrong`,
      ...Object.values(CLIENTS).flatMap((ioredis) =>
        ['password', 'sentinelPassword'].map((name) =>
          ownClient(context, topology, ioredis, { [name]: 'wrongsecret', lazyConnect: true }),
        ),
      ),
    ];
    for (const error of await Promise.all(wrong.map((redis) => bootError({ redis })))) {
      expect(error).toMatchObject({ code: 'COORDINATOR_UNAVAILABLE', message: expect.stringMatching(/password/) });
      expect(inspect(error, { depth: null })).not.toContain('secret');
    }
  });
});
