import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { freePort, HOST } from './ports.js';

/**
 * A TCP proxy in front of a loopback server, such as the result of `startRedis`.
 * `cut` and `blackHole` affect every client, or only those that connect from the address given. Each returns a
 * function that undoes it, and `heal` undoes them all.
 */
export async function startProxy(target) {
  const port = await freePort();
  const links = new Set();
  let faults = [];
  let replyToDrop;

  const sever = ({ client, upstream }) => [client.destroy(), upstream.destroy()];
  const hold = ({ client, upstream }) => [client.pause(), upstream.pause()];
  const flow = ({ client, upstream }) => [client.resume(), upstream.resume()];
  const faultOf = (source) => faults.findLast((fault) => (fault.source ?? source) === source)?.apply ?? flow;
  const setFaults = (next) => {
    faults = next;
    for (const link of links) faultOf(link.source)(link);
  };
  const inject = (apply) => (source) => {
    const fault = { apply, source };
    setFaults([...faults, fault]);
    return () => setFaults(faults.filter((other) => other !== fault));
  };

  const server = createServer({ noDelay: true }, (client) => {
    const source = client.remoteAddress;
    if (faultOf(source) === sever) return client.destroy();
    const upstream = connect({ host: HOST, port: target.port, noDelay: true });
    const link = { client, upstream, source };
    links.add(link);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('error', () => {});
      from.on('close', () => (to.destroyed ? links.delete(link) : to.end()));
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
    faultOf(source)(link);
  });
  await once(server.listen(port, HOST), 'listening');

  return {
    host: HOST,
    port,
    url: `redis://${HOST}:${port}`,
    /** Closes connections, and new ones as they come. */
    cut: inject(sever),
    /** Keeps connections open and passes nothing. As in a real partition, what was sent arrives late, on `heal`. */
    blackHole: inject(hold),
    heal: () => setFaults([]),
    /** Lets the next matching request through, then closes its connection in place of the reply, and resolves. */
    dropNextReply: (request = /(?:)/) =>
      new Promise((resolve) => {
        replyToDrop = { request, resolve };
      }),
    get connectionCount() {
      return links.size;
    },
    async stop() {
      links.forEach(sever);
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
