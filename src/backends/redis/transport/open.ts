import { isIP } from 'node:net';
import { types } from 'node:util';
import { nodeSystem } from '../../../shared/system.js';
import { invalidOption, show } from '../../../shared/validate.js';
import type { CredentialsProvider, RedisClient, RedisOption } from '../options.js';
import { endpointOfIoredis } from './clients/ioredis.js';
import { endpointOfNodeRedis } from './clients/node-redis.js';
import { ClusterPrimaries } from './cluster.js';
import { directRoute } from './direct.js';
import { ElectedRoute, type Electorate } from './elected.js';
import type { Endpoint } from './endpoint.js';
import { ConnectionPool } from './pool.js';
import { Sentinels } from './sentinel.js';
import { formatAddress, type Route, type Server } from './server.js';
import { endpointOfUrl } from './url.js';

/** A Redis that the user named, with the ways to call it. */
export interface OpenEndpoint {
  endpoint: Endpoint;
  route: Route;
  /** The number of the database that `route` uses. */
  database: number;
  /**
   * Runs `work` on every primary that may hold keys, over connections that are closed after it. No vote confirms
   * these primaries, so use it only for reading. If the database is refused, each result is a failure, or on a Cluster
   * the whole call fails.
   */
  onEveryPrimary<Result>(
    work: (server: Server) => Promise<Result>,
    database?: number,
  ): Promise<PromiseSettledResult<Result>[]>;
}

/** The connection pools of one endpoint, in one database. */
interface Pools {
  database: number;
  toServers: ConnectionPool;
  toSentinels: ConnectionPool | undefined;
}

/** Generators that were given one client share their connections, as they would have shared the client's. */
const poolsByClient = new WeakMap<RedisClient, { pools: Pools; credentials: CredentialsProvider | undefined }>();

/** Connects to nothing until the first call. On a Cluster, a route leads to the owner of the key that `keyOf` gives. */
export function openEndpoints(
  options: readonly RedisOption[],
  keyOf: (keyPrefix: string) => string,
  credentials?: CredentialsProvider,
): OpenEndpoint[] {
  const endpoints = Array.from(options, (option) => endpointOf(option, credentials));
  if (endpoints.length > 1 && new Set(endpoints.map(addressTextOf)).size < endpoints.length) {
    throw invalidOption('The quorum names one Redis server twice.', 'Its members must be independent servers.');
  }
  return endpoints.map((endpoint, index) => {
    const pools = poolsFor(options[index] as RedisOption, endpoint, credentials);
    const key = keyOf(endpoint.keyPrefix);
    return {
      endpoint,
      route: routeTo(endpoint, pools, key),
      database: pools.database,
      onEveryPrimary: (work, database = pools.database) =>
        onEveryPrimary(endpoint, newPools(endpoint, database), key, work),
    };
  });
}

/** Runs `work` on the primary, over new connections that are closed after it. Also gives the user that logged in. */
export async function runOnce<Result>(
  endpoint: Endpoint,
  key: string,
  work: (server: Server) => Promise<Result>,
): Promise<{ user: string; result: Result }> {
  let user = 'default';
  const onLogin = (name: string) => {
    user = name;
  };
  const watched = { ...endpoint, options: () => ({ ...endpoint.options(), onLogin }) };
  const route = routeTo(watched, newPools(watched, endpoint.options().db ?? 0), key);
  const result = await route.run(work).finally(() => route.close());
  return { user, result };
}

/** Throws now for a setting that cannot be honoured, and not at the first connect. */
export function endpointOf(option: RedisOption, credentials?: CredentialsProvider): Endpoint {
  const endpoint = typeof option === 'string' ? endpointOfUrl(option) : endpointOfClient(option);
  endpoint.options();
  if (endpoint.kind === 'sentinel') endpoint.sentinelOptions();
  if (!credentials) return endpoint;
  const provider = { name: 'the credentials function', needsPassword: true, provide: credentials };
  return { ...endpoint, options: () => ({ ...endpoint.options(), provider }) };
}

/**
 * Reads a caller's client and never sends on it. A heartbeat must not wait behind the caller's blocking command, and
 * must be free to drop a dead socket or leave a deposed primary.
 */
function endpointOfClient(client: unknown): Endpoint {
  if (types.isPromise(client)) throw invalidOption('redis is a promise.', 'Await it, and pass the client.');
  if (typeof client === 'object' && client !== null) {
    const endpoint = endpointOfIoredis(client) ?? endpointOfNodeRedis(client);
    if (endpoint) return endpoint;
  }
  throw invalidOption(
    `redis must be a URL or a Redis client, but got ${show(client)}.`,
    "Pass a string such as 'redis://user:password@host:6379', a Redis or Cluster of ioredis or iovalkey, or the " +
      "result of node-redis's createClient, createCluster or createSentinel. In a test, do not mock Redis: " +
      "use createTestGenerator() from 'slotflake/testing' in place of this generator.",
  );
}

function addressTextOf(endpoint: Endpoint): string {
  const where = endpoint.addresses.map(formatAddress).sort().join();
  return endpoint.kind === 'sentinel' ? `${where}/${endpoint.primaryName}` : where;
}

function poolsFor(option: RedisOption, endpoint: Endpoint, credentials: CredentialsProvider | undefined): Pools {
  const database = endpoint.options().db ?? 0;
  if (typeof option === 'string') return newPools(endpoint, database);
  const known = poolsByClient.get(option);
  if (known?.pools.database === database && known.credentials === credentials) return known.pools;
  const pools = newPools(endpoint, database);
  poolsByClient.set(option, { pools, credentials });
  return pools;
}

function newPools(endpoint: Endpoint, database: number): Pools {
  const { addresses, translate } = endpoint;
  // Sentinels and Cluster nodes announce IP addresses, while a certificate may have only the name that the user gave.
  const certifiedNames = addresses.map(({ host }) => host).filter((host) => !isIP(host));
  const toServers = new ConnectionPool(() => ({ ...endpoint.options(), certifiedNames, db: database }), translate);
  if (endpoint.kind !== 'sentinel') return { database, toServers, toSentinels: undefined };
  const toSentinels = new ConnectionPool(() => ({ ...endpoint.sentinelOptions(), certifiedNames }), translate);
  return { database, toServers, toSentinels };
}

function routeTo(endpoint: Endpoint, pools: Pools, key: string): Route {
  if (endpoint.kind === 'single') return directRoute(pools.toServers.open(), endpoint.addresses[0]);
  return new ElectedRoute(electorateOf(endpoint, pools, key));
}

function electorateOf(endpoint: Endpoint, { toServers, toSentinels }: Pools, key: string): Electorate {
  if (endpoint.kind === 'sentinel' && toSentinels) {
    const { addresses, primaryName, mayDiscover } = endpoint;
    return new Sentinels(addresses, primaryName, toSentinels.open(), toServers.open(), mayDiscover);
  }
  const hasTls = Boolean(endpoint.options().tls);
  return new ClusterPrimaries(endpoint.addresses, key, toServers.open(), hasTls, nodeSystem);
}

async function onEveryPrimary<Result>(
  endpoint: Endpoint,
  pools: Pools,
  key: string,
  work: (server: Server) => Promise<Result>,
): Promise<PromiseSettledResult<Result>[]> {
  const connections = pools.toServers.open();
  const electorate = endpoint.kind === 'single' ? undefined : electorateOf(endpoint, pools, key);
  try {
    const primaries = electorate ? await electorate.keyHolders() : [connections.at(endpoint.addresses[0])];
    return await Promise.allSettled(primaries.map((server) => work(server)));
  } finally {
    electorate?.close();
    connections.close();
  }
}
