// Workers of node:cluster on one port. Each leases its own slot, so nothing is derived from a worker's number.
import cluster from 'node:cluster';
import { createServer } from 'node:http';
import { availableParallelism } from 'node:os';
import { createGenerator } from 'slotflake';

const { HOST: host = '127.0.0.1', PORT: port = 3000, WORKERS: workers = availableParallelism() } = process.env;

if (cluster.isPrimary) {
  let isStopping = false;
  for (let count = 0; count < Number(workers); count++) cluster.fork();
  cluster.once('listening', (_, address) => console.log(`http://${host}:${address.port}`));
  // A replacement is safe at once: it never gets a time that the dead worker could have used on its slot.
  cluster.on('exit', () => setTimeout(() => isStopping || cluster.fork(), 1000));
  process.once('SIGTERM', () => {
    isStopping = true;
    for (const worker of Object.values(cluster.workers)) worker.process.kill('SIGTERM');
  });
} else {
  const ids = await createGenerator({ redis: process.env.REDIS_URL, label: `worker ${cluster.worker.id}` });
  const server = createServer((_, response) => {
    response.setHeader('cache-control', 'no-store');
    try {
      response.end(ids.nextString());
    } catch (error) {
      response.writeHead(503).end(error.code);
    }
  }).listen(Number(port), host);

  process.once('SIGTERM', () => {
    server.close(async () => {
      await ids.close();
      cluster.worker.disconnect();
    });
    setTimeout(() => server.closeAllConnections(), 5000).unref();
  });
}
