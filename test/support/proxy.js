import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { freePort, HOST } from './ports.js';

/** A TCP proxy in front of a loopback server, such as the result of `startRedis`. */
export async function startProxy({ port: targetPort }) {
  const port = await freePort();
  const links = new Set();
  let state = 'open';
  let replyToDrop;

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'cut') return client.resetAndDestroy();
    const upstream = connect({ host: HOST, port: targetPort, noDelay: true });
    const link = { client, upstream };
    links.add(link);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('error', () => {});
      from.on('close', () => {
        to.end();
        if (to.destroyed) links.delete(link);
      });
    }
    client.on('data', (data) => {
      if (replyToDrop?.request.test(data.toString('latin1'))) {
        link.onDropped = replyToDrop.resolve;
        replyToDrop = undefined;
      }
      upstream.write(data);
    });
    upstream.on('data', (data) => {
      if (!link.onDropped) return client.write(data);
      sever(link);
      link.onDropped();
    });
    if (state === 'black hole') hold(link);
  });
  await once(server.listen(port, HOST), 'listening');

  const sever = ({ client, upstream }) => [client.destroy(), upstream.destroy()];
  const hold = ({ client, upstream }) => [client.pause(), upstream.pause()];
  const flow = ({ client, upstream }) => [client.resume(), upstream.resume()];
  const enter = (next, action) => {
    state = next;
    links.forEach(action);
  };

  return {
    host: HOST,
    port,
    url: `redis://${HOST}:${port}`,
    /** Closes every connection, and resets new ones. */
    cut: () => enter('cut', sever),
    /** Keeps connections open and passes nothing. As in a real partition, what was sent arrives late, on `heal`. */
    blackHole: () => enter('black hole', hold),
    heal: () => enter('open', flow),
    /** Lets the next matching request through, then closes its connection in place of the reply, and resolves. */
    dropNextReply: (request = /(?:)/) =>
      new Promise((resolve) => {
        replyToDrop = { request, resolve };
      }),
    get connectionCount() {
      return links.size;
    },
    async stop() {
      enter('cut', sever);
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
