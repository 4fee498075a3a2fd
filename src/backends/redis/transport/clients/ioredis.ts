// Reads a client of ioredis 5 or 6, or of iovalkey, which is a fork of it.
import dns from 'node:dns';
import type { LookupFunction, Socket } from 'node:net';
import type { Cluster, ClusterOptions, Redis, RedisOptions } from 'ioredis';
import { type ConnectionOptions, type Endpoint, REDIS_PORT, SENTINEL_PORT } from '../endpoint.js';
import { type Address, unixAddress } from '../server.js';
import { endpointOfUrl } from '../url.js';
import { ioredisSeedsOf, ioredisSelectedDatabaseOf, isIoredisCluster } from './private-fields.js';
import {
  addressOf,
  clusterOptionsOf,
  databaseOf,
  loginOf,
  nonEmpty,
  socketSettingsOf,
  translatorOf,
  unsupported,
} from './settings.js';

const DEFAULT_SERVER = { host: '127.0.0.1', port: REDIS_PORT };
const DEFAULT_SENTINEL = { host: '127.0.0.1', port: SENTINEL_PORT };

/** iovalkey adds `familyFallback`, with which it tries the other IP family after a failure. */
type IoredisSettings = RedisOptions & { familyFallback?: { enabled?: boolean } };

/** Undefined if the object is not such a client. */
export function endpointOfIoredis(client: object): Endpoint | undefined {
  const isCluster = isIoredisCluster(client);
  const { options } = client as Partial<Redis>;
  if (isCluster === undefined || typeof options !== 'object' || options === null) return undefined;
  if (isCluster) return endpointOfCluster(client as Cluster);
  return options.sentinels ? endpointOfSentinels(client as Redis) : endpointOfServer(client as Redis);
}

function endpointOfServer(client: Redis): Endpoint {
  const { options } = client;
  const { host = options.host, port = options.port, path = options.path } = tlsOf(options.tls) ?? {};
  const db = selectedDatabaseOf(client);
  return {
    kind: 'single',
    addresses: [path ? unixAddress(path) : addressOf({ host, port }, DEFAULT_SERVER)],
    keyPrefix: String(options.keyPrefix ?? ''),
    options: () => ({ ...connectionOptionsOf(options), db }),
    translate: (address) => address,
  };
}

function endpointOfSentinels(client: Redis): Endpoint {
  const { options } = client;
  const { sentinels = [], role = 'master', name = '' } = options;
  if (role !== 'master')
    throw unsupported('a role other than master', 'Leases are writes. Pass a client of the primary.');
  if (options.Connector) throw unsupported('both sentinels and a Connector', 'Pass a client with only one of them.');

  const families = new Set(sentinels.map((sentinel) => sentinel.family || options.family));
  const [sentinelFamily] = families.size === 1 ? families : [0];
  const db = selectedDatabaseOf(client);
  return {
    kind: 'sentinel',
    addresses: nonEmpty(sentinels.map((sentinel) => addressOf(sentinel, DEFAULT_SENTINEL))),
    primaryName: name,
    mayDiscover: options.updateSentinels !== false,
    keyPrefix: String(options.keyPrefix ?? ''),
    options: () => {
      const tls = options.enableTLSForSentinelMode ? options.tls : undefined;
      return { ...connectionOptionsOf({ ...options, tls, path: undefined }), db };
    },
    sentinelOptions: () =>
      connectionOptionsOf({
        family: sentinelFamily,
        tls: options.sentinelTLS,
        username: options.sentinelUsername,
        password: options.sentinelPassword,
      }),
    translate: translatorOf(options.natMap),
  };
}

function endpointOfCluster(client: Cluster): Endpoint {
  const { options } = client;
  if (options.useSRVRecords) throw unsupported('useSRVRecords', 'List its nodes in a redis+cluster:// URL.');
  if (options.redisOptions && 'path' in options.redisOptions && options.redisOptions.path) {
    throw unsupported('one socket path for all the nodes of a Cluster', 'Remove path from redisOptions.');
  }

  const seeds = (ioredisSeedsOf(client) as (string | number | IoredisSettings)[]).map(settingsOfSeed);
  const seedAddresses = seeds.map((seed) => addressOf(seed, DEFAULT_SERVER));
  const knownPrimaries = client.nodes('master').map((node) => addressOf(node.options, DEFAULT_SERVER));
  return {
    kind: 'cluster',
    addresses: nonEmpty([...seedAddresses, ...knownPrimaries]),
    keyPrefix: String(options.keyPrefix || options.redisOptions?.keyPrefix || ''),
    options: () => {
      const merged = clusterOptionsOf(connectionOptionsOf(options.redisOptions ?? {}), seeds.map(connectionOptionsOf));
      return { ...merged, lookup: lookupOf(options, seedAddresses, merged.lookup) };
    },
    translate: translatorOf(options.natMap),
  };
}

/** A seed may be a port, `host:port`, a URL or an object. */
function settingsOfSeed(seed: string | number | IoredisSettings): IoredisSettings {
  if (typeof seed === 'object') return seed;
  if (/^\d+$/.test(String(seed))) return { port: Number(seed) };
  const text = String(seed).replace(/^\/\//, '');
  const { addresses, options } = endpointOfUrl(text.includes('://') ? text : `redis://${text}`);
  const { username, password, db, tls, family, path } = options();
  return { ...addresses[0], username, password, db, tls, family, path };
}

function selectedDatabaseOf(client: Redis): number {
  return databaseOf(ioredisSelectedDatabaseOf(client) ?? client.options.db);
}

function connectionOptionsOf(settings: IoredisSettings): ConnectionOptions {
  const tls = tlsOf(settings.tls);
  const family = settings.familyFallback?.enabled ? 0 : settings.family;
  return {
    tls,
    path: settings.path,
    db: databaseOf(settings.db),
    connector: connectorOf(settings),
    // ioredis gives Node the TLS options whole, so they may hold socket options too.
    ...socketSettingsOf({ family, ...tls }),
    ...loginOf(settings),
  };
}

/** `tls` is `true` after a rediss:// URL. A plain client has replaced a profile's name with its settings, and a Cluster has not. */
function tlsOf(tls: IoredisSettings['tls']): ConnectionOptions['tls'] {
  if (!tls) return undefined;
  if (typeof tls === 'string' || tls.profile) throw unsupported('a TLS profile', "Give the service's CA as tls.ca.");
  return { ...tls };
}

function connectorOf(settings: IoredisSettings): ConnectionOptions['connector'] {
  const { Connector } = settings;
  if (!Connector) return undefined;
  return async (address, signal) => {
    const connector = new Connector({ ...settings, ...address, disconnectTimeout: 0 });
    const socket = (await connector.connect(() => {})) as Socket;
    const end = () => {
      connector.disconnect();
      socket.destroy();
    };
    socket.on('error', () => {});
    if (signal.aborted) end();
    else signal.addEventListener('abort', end);
    return socket;
  };
}

/** As in ioredis, `dnsLookup` is asked only about the seeds. It may answer with a name, which is then looked up as usual. */
function lookupOf(
  { dnsLookup }: ClusterOptions,
  seeds: readonly Address[],
  ownLookup: LookupFunction | undefined,
): LookupFunction | undefined {
  if (!dnsLookup || dnsLookup === dns.lookup) return ownLookup;
  const lookup = ownLookup ?? dns.lookup;
  return (host, lookupOptions, callback) => {
    if (!seeds.some((seed) => seed.host === host)) return lookup(host, lookupOptions, callback);
    dnsLookup(host, (error, answer) => {
      if (error) callback(error, []);
      else lookup(answer, lookupOptions, callback);
    });
  };
}
