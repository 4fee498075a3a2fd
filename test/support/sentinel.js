import { createNetwork, times } from './network.js';
import { HOST } from './ports.js';
import { waitFor } from './wait.js';

const NAME = 'main';
const fieldsOf = (flat) => Object.fromEntries(flat.flatMap((key, at) => (at % 2 ? [] : [[key, flat[at + 1]]])));

/** A primary, its replicas and three sentinels, on a network that can be partitioned. */
export async function startSentinel({
  replicaCount = 1,
  downAfterMs = 2000,
  password,
  sentinelPassword,
  fakeClock,
} = {}) {
  const network = createNetwork();
  const addServer = (...lines) =>
    network.addNode({
      password,
      fakeClock,
      config: (port) => [
        `replica-announce-ip ${HOST}`,
        `replica-announce-port ${port}`,
        'repl-diskless-sync-delay 0',
        ...(password ? [`masterauth ${JSON.stringify(password)}`] : []),
        ...lines,
      ],
    });
  const first = await addServer();
  const servers = [first, ...(await times(replicaCount, () => addServer(`replicaof ${HOST} ${first.port}`)))];
  // A sentinel looks for replicas when it starts, and then only every 10 s.
  await waitFor('the replicas to follow', () => allFollow(first));

  const sentinels = await times(3, () =>
    network.addNode({
      args: ['--sentinel'],
      password: sentinelPassword,
      config: (port) => [
        `sentinel announce-ip ${HOST}`,
        `sentinel announce-port ${port}`,
        `sentinel monitor ${NAME} ${HOST} ${first.port} 2`,
        `sentinel down-after-milliseconds ${NAME} ${downAfterMs}`,
        // After a split vote, the next election waits twice this long.
        `sentinel failover-timeout ${NAME} 4000`,
        ...(password ? [`sentinel auth-pass ${NAME} ${JSON.stringify(password)}`] : []),
      ],
    }),
  );

  async function allFollow(primary) {
    const others = servers.filter((server) => server !== primary);
    const roles = await Promise.all(others.map((server) => server.client.role()));
    const following = roles.every(([, , port, state]) => Number(port) === primary.port && state === 'connected');
    return following && (await primary.client.role())[0] === 'master';
  }

  const views = () =>
    Promise.all(sentinels.map(async ({ client }) => fieldsOf(await client.call('SENTINEL', 'MASTER', NAME))));

  /** The primary, as the best informed sentinel has it. */
  async function primary() {
    const [newest] = (await views()).sort((a, b) => b['config-epoch'] - a['config-epoch']);
    return servers.find((server) => server.port === Number(newest.port));
  }

  /** Waits until every server has its place, and a failover could start. A starved sentinel rests for 30 s. */
  const settle = () =>
    waitFor(
      'the sentinels to agree',
      async () => {
        const current = await primary();
        const agreed = (await views()).every(
          (view) =>
            Number(view.port) === current.port &&
            view.flags === 'master' &&
            Number(view['num-other-sentinels']) === sentinels.length - 1 &&
            Number(view['num-slaves']) === replicaCount,
        );
        return agreed && allFollow(current);
      },
      { timeoutMs: 180_000 },
    );
  await settle();

  const credentials = password ? `:${encodeURIComponent(password)}@` : '';
  const query = sentinelPassword ? `?sentinelPassword=${encodeURIComponent(sentinelPassword)}` : '';
  return {
    network,
    servers,
    sentinels,
    name: NAME,
    url: `redis+sentinel://${credentials}${sentinels.map(({ port }) => `${HOST}:${port}`).join(',')}/${NAME}${query}`,
    /** A caller's own client, from the given ioredis module. */
    connect: ({ Redis }, options) =>
      new Redis({
        sentinels: sentinels.map(({ host, port }) => ({ host, port })),
        name: NAME,
        password,
        sentinelPassword,
        ...options,
      }).on('error', () => {}),
    primary,
    /** Waits for a failover, and gives the new primary. */
    successorOf: (deposed) =>
      waitFor('a failover', async () => {
        const current = await primary();
        return current !== deposed && current;
      }),
    /** Promotes a replica while the primary is healthy. The primary is not told for several seconds. */
    forceFailover: () => waitFor('a replica to promote', () => sentinels[0].client.call('SENTINEL', 'FAILOVER', NAME)),
    settle,
    stop: network.stop,
  };
}
