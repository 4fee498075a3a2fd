import { createNetwork, times } from './network.js';

/** Independent primaries, each behind a proxy. */
export async function startQuorum({ size = 3, ...options } = {}) {
  const network = createNetwork();
  const servers = await times(size, () => network.addNode(options));
  return {
    network,
    servers,
    /** The value of the `redis` option. */
    url: servers.map((server) => server.url),
    /** The same, as a caller's own clients from the given ioredis module. */
    connect: ({ Redis }, clientOptions) =>
      servers.map((server) => new Redis(server.url, clientOptions).on('error', () => {})),
    stop: network.stop,
  };
}
