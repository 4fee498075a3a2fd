// An HTTP application with its own generator, a readiness route and metrics.
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { register } from 'prom-client';
import { createGenerator, SlotflakeError } from 'slotflake';
import { registerMetrics } from 'slotflake/metrics';

// One generator for the process, made before the server listens.
const ids = await createGenerator({ redis: process.env.REDIS_URL, label: 'hono' });
registerMetrics(ids, register);

const app = new Hono()
  // JSON gets a string, because JavaScript clients would round a number this large.
  .post('/orders', (c) => c.json({ id: ids.nextString() }, 201))
  // A stale generator still issues, so the pod stays ready through a Redis outage.
  .get('/readyz', (c) => c.body(null, ['active', 'stale'].includes(ids.status().state) ? 200 : 503))
  .get('/metrics', async (c) => c.body(await register.metrics(), 200, { 'content-type': register.contentType }))
  .onError((error, c) => {
    console.error(error);
    return error instanceof SlotflakeError ? c.json({ error: error.code }, 503) : c.json({ error: 'INTERNAL' }, 500);
  });

const { HOST: hostname = '127.0.0.1', PORT: port = 3000 } = process.env;
const server = serve({ fetch: app.fetch, hostname, port: Number(port) }, (address) =>
  console.log(`http://${hostname}:${address.port}`),
);

for (const signal of ['SIGTERM', 'SIGINT']) {
  process.once(signal, () => {
    // Requests finish first, as they may still need IDs.
    server.close(() => ids.close());
    setTimeout(() => server.closeAllConnections(), 5000).unref();
  });
}
