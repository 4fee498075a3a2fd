import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export const HOST = '127.0.0.1';

/**
 * A loopback TCP port that stays this process's until it exits, even while nothing listens on it.
 * It lies below the range of outgoing connections, and holding the UDP port of the same number keeps other test
 * processes away from it.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    const reservation = createSocket('udp4').unref();
    try {
      await once(reservation.bind(port, HOST), 'listening');
      const probe = createServer().listen(port, HOST);
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      reservation.close();
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

/** For `waitFor`: true once something listens on this loopback port, and throws until then. */
export async function acceptsConnections(port) {
  const socket = connect(port, HOST);
  await once(socket, 'connect').finally(() => socket.destroy());
  return true;
}
