import { monitorEventLoopDelay } from 'node:perf_hooks';
import { describe, expect, test } from 'vitest';
import { createGenerator } from '../../src/index.js';
import { times } from '../support/network.js';
import { startProxy } from '../support/proxy.js';
import { startQuorum } from '../support/quorum.js';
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

describe.concurrent.for([3, 5])('a quorum of %i', (size) => {
  const minoritySize = (size - 1) / 2;

  test('a majority crashes: pods run on, none boots, and all recover when it returns empty', async (context) => {
    const quorum = await using(context, startQuorum({ size }));
    const pods = await startPods(context, quorum);
    const majority = quorum.servers.slice(minoritySize);
    await Promise.all(majority.map((server) => server.kill()));
    expect(await bootError({ redis: quorum.url })).toMatchObject({ code: 'COORDINATOR_UNAVAILABLE' });
    await Promise.all(majority.map((server) => server.start()));
    pods.push(await startPod(context, { redis: quorum.url }));
    await renewed(pods, quorum.url);
    expectFlawless(pods);
  });

  test('16 pods boot together for 16 slots: each gets its own', async (context) => {
    const { url } = await using(context, startQuorum({ size }));
    const options = { redis: url, slotRange: [0, 15], claimTimeoutMs: 60_000 };
    const pods = await times(16, () => startPod(context, options, 100));
    await renewed(pods, url);
    expect(new Set(pods.flatMap(({ ids }) => ids.status().slots)).size).toBe(16);
    expectFlawless(pods);
  });

  test('rivals for the last slot each reach a different majority: one wins it, and passes it on', async (context) => {
    const { url, servers, network } = await using(context, startQuorum({ size }));
    const fleet = rivalsForOneSlot(context, url);
    const rivals = [0, 1, 2].map((index) => {
      const host = network.addHost();
      network.partition([host], servers.slice(index, index + minoritySize));
      return fleet.spawn({ host });
    });
    const nextWinner = (among) => waitFor('a winner', () => among.find((rival) => rival.idCount > 0));
    const winner = await nextWinner(rivals);
    await winner.issues();
    await winner.kill();
    await (await nextWinner(rivals.filter((rival) => rival !== winner))).issues();
    expect(await fleet.stop()).toEqual([]);
  });
});

describe.concurrent('a quorum', () => {
  test.for([
    [3, 'crashes', (server) => server.kill()],
    [3, 'stops answering', (server) => server.proxy.blackHole()],
    [3, 'is flushed', (server) => server.client.flushall()],
    [5, 'crashes', (server) => server.kill()],
  ])(
    'a minority of %i members %s: running pods, new pods and the command see nothing',
    async ([size, , fault], context) => {
      const stalls = monitorEventLoopDelay();
      stalls.enable();
      const quorum = await using(context, startQuorum({ size }));
      const pods = await startPods(context, quorum);
      await Promise.all(quorum.servers.slice(0, (size - 1) / 2).map(fault));
      pods.push(await startPod(context, { redis: quorum.url }));
      // Between them, these outlast any lease from before the fault.
      const expiresAt = Date.now() + 3000;
      await waitFor('the old leases to end', () => renewed(pods, quorum.url).then(() => Date.now() > expiresAt));
      await expectCommandWorks(quorum.url, pods);
      stalls.disable();
      // On an overloaded machine a pod can miss heartbeats for reasons of its own.
      const excused = stalls.max / 1e6 > 300 ? 'stale' : undefined;
      expect(pods.flatMap((pod) => pod.events).filter((event) => event !== excused)).toEqual([]);
      expectFlawless(pods);
    },
  );

  test('six rivals ask for the last slot at once: one wins, and the others get NO_FREE_SLOT', async (context) => {
    const { url } = await using(context, startQuorum());
    const options = { redis: url, datacenter: 1, machine: 1, claimTimeoutMs: 20_000 };
    const outcomes = await Promise.allSettled(Array.from({ length: 6 }, () => createGenerator(options)));
    await Promise.all(outcomes.map(({ value }) => value?.close()));
    expect(outcomes.map(({ reason }) => reason?.code ?? 'won').sort()).toEqual([
      ...Array(5).fill('NO_FREE_SLOT'),
      'won',
    ]);
  });

  test('two pods reach different majorities, and the member they share restarts empty: they never share a slot', async (context) => {
    const { url, servers, network } = await using(context, startQuorum());
    const fleet = rivalsForOneSlot(context, url);
    const [left, right] = [network.addHost(), network.addHost()];
    network.partition([left], [servers[2]]);
    network.partition([right], [servers[0]]);
    const first = await fleet.boot({ host: left });
    const successor = fleet.spawn({ host: right });
    await successor.claiming;
    const beginsAbove = await fleet.noteLeases([first]);
    network.partition([left], [servers[1]]);
    await servers[1].restart();
    await beginsAbove(successor);
    await first.issues();
    expect(await first.status()).toMatchObject({ state: 'stale' });
    expect(await fleet.stop()).toEqual([]);
  });

  test('two URLs name one server: the boot is refused', async (context) => {
    const quorum = await using(context, startQuorum());
    const [first, second] = quorum.url;
    const alias = await using(context, startProxy(quorum.servers[0]));
    const [client] = ownClient(context, quorum, CLIENTS['ioredis 5']);
    for (const again of [first, first.replace('127.0.0.1', 'localhost'), `${first}/1`, alias.url, client]) {
      expect(await bootError({ redis: [first, second, again], claimTimeoutMs: 20_000 })).toMatchObject({
        code: 'INVALID_OPTION',
      });
    }
  });
});
