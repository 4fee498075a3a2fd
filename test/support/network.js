import { HOST } from './ports.js';
import { startProxy } from './proxy.js';
import { startRedis } from './redis.js';

/** Clients in the test's own process, and in children that were given no address of their own. */
export const PODS = { address: HOST, proxies: [] };

/**
 * Servers whose links can be cut pair by pair. Each one announces a proxy in place of its own port, and makes its
 * own connections from a loopback address of its own, by which the proxies tell who is calling.
 */
export function createNetwork() {
  const nodes = [];
  let hostCount = 1;
  const addHost = () => ({ address: `127.0.${++hostCount >> 8}.${hostCount & 255}`, proxies: [] });

  const network = {
    nodes,
    /** An address for a pod to connect from. */
    addHost,
    /**
     * `startRedis` behind a proxy, which `port` and `url` name. `client` bypasses it, so no cut affects the test's
     * own view. `config(port)` gives the lines that make the server announce that port.
     */
    async addNode({ config = () => [], ...options } = {}, otherProxies = []) {
      const { address } = addHost();
      const target = {};
      const proxy = await startProxy(target);
      const server = await startRedis({ ...options, config: [`bind-source-addr ${address}`, ...config(proxy.port)] });
      target.port = server.port;
      const url = server.url.replace(/\d+$/, proxy.port);
      const node = { ...server, port: proxy.port, url, address, proxy, proxies: [proxy, ...otherProxies] };
      nodes.push(node);
      return node;
    },
    /** Separates two groups of hosts, by 'cut' or 'blackHole'. Returns a function that joins them again. */
    partition(left, right, fault = 'cut') {
      const block = (callers, hosts) =>
        hosts.flatMap((host) => host.proxies).flatMap((proxy) => callers.map(({ address }) => proxy[fault](address)));
      const heals = [...block(left, right), ...block(right, left)];
      return () => {
        for (const heal of heals) heal();
      };
    },
    /** Separates some servers from the other servers. Pods still reach both sides. */
    isolate(group, fault) {
      const others = nodes.filter((node) => !group.includes(node));
      return network.partition(group, others, fault);
    },
    heal() {
      for (const proxy of nodes.flatMap((node) => node.proxies)) proxy.heal();
    },
    async stop() {
      await Promise.all(nodes.flatMap((node) => [node, ...node.proxies]).map((part) => part.stop()));
    },
  };
  return network;
}

export const times = (count, create) => Promise.all(Array.from({ length: count }, (_, index) => create(index)));
