import { createGenerator } from 'slotflake';
import { startRedis } from '../../test/support/redis.js';
import { LAYOUTS, optionsFor } from './layouts.js';

/** A new Redis whose namespaces are in use: the wait that follows the very first claim is over. */
export async function startUsedRedis() {
  const redis = await startRedis({ args: ['--maxclients', '12000'] });
  await Promise.all(
    Object.keys(LAYOUTS).map(async (namespace) => {
      const ids = await createGenerator({ redis: redis.url, ...optionsFor(namespace) });
      await ids.close();
    }),
  );
  return redis;
}

export async function readInfo({ client }) {
  const lines = (await client.info('all')).matchAll(/^([^:\r\n]+):(.*)$/gm);
  return Object.fromEntries(Array.from(lines, ([, name, value]) => [name, value]));
}
