import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { startQuorum } from '../support/quorum.js';
import { startRedis } from '../support/redis.js';
import { startSentinel } from '../support/sentinel.js';
import { namespaceOn, withOwn } from './support.js';

// The rules are read from the page, so that it cannot drift from what is tested.
const page = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8');
const rulesOf = (user) => new RegExp(`^ACL SETUSER ${user} (.*)$`, 'm').exec(page)[1].split(' ');
const extrasFor = (row) => new RegExp(`^\\| ${row} +\\| \`(.*)\``, 'm').exec(page)[1].replaceAll('\\', '').split(' ');
const USERS = ['pod', 'viewer', 'admin'];

/** Goes through a namespace's life as the documented users, and expects Redis to have denied them nothing. */
async function exercise(url, servers, { extras = [], meanwhile } = {}) {
  for (const { client } of servers)
    for (const user of USERS) await client.acl('SETUSER', user, ...rulesOf(user), ...extras);
  const as = (user, namespace = 'default') => {
    const withLogin = (each) => each.replace('//', `//${user}:password@`);
    return namespaceOn({ url: Array.isArray(url) ? url.map(withLogin) : withLogin(url) }, namespace);
  };
  const ids = await as('pod').boot({ label: 'api' });
  await meanwhile?.(as('pod'));
  expect(await as('viewer').json('workers')).toMatchObject([{ label: 'api' }]);
  await ids.close();
  const id = String(await as('pod').oneId({ label: 'api' }));
  expect(await as('viewer').json('whois', id)).toMatchObject({ label: 'api' });
  expect((await as('viewer', 'nope').run('workers')).stderr).toContain('These do: "default".\n');
  expect((await as('admin').run('doctor')).status).toBe(0);
  expect(await as('admin').run('migrate', '--layout', 'twitter')).toMatchObject({ status: 0, stderr: '' });
  for (const { client } of servers) expect(await client.acl('LOG')).toEqual([]);
  expect((await as('pod').run('doctor')).status).toBe(0);
}

test.concurrent('one server, in database 2', () =>
  withOwn(startRedis(), (redis) =>
    exercise(`${redis.url}/2`, [redis], { extras: extrasFor('A database other than 0') }),
  ));

test.concurrent('a quorum', () => withOwn(startQuorum(), ({ url, servers }) => exercise(url, servers)));

test.concurrent('Sentinel, with one sentinel listed and the others discovered', () =>
  withOwn(startSentinel({ downAfterMs: 30_000 }), async ({ servers, sentinels, name }) => {
    for (const { client } of sentinels) await client.acl('SETUSER', 'sentinel', ...rulesOf('sentinel'));
    const [{ host, port }] = sentinels;
    await exercise(
      `redis+sentinel://${host}:${port}/${name}?sentinelUsername=sentinel&sentinelPassword=password`,
      servers,
    );
    for (const { client } of sentinels) expect(await client.acl('LOG')).toEqual([]);
  }));

test.concurrent('Cluster, through a resharding', () =>
  withOwn(startCluster({ nodeTimeoutMs: 30_000 }), (cluster) =>
    exercise(cluster.url, cluster.servers, {
      extras: extrasFor('A Cluster'),
      async meanwhile(space) {
        const reshard = await cluster.planReshard();
        await reshard.begin();
        await reshard.moveKeys();
        await space.oneId();
        expect((await namespaceOn(cluster, 'default').run('doctor')).status).toBe(0);
        await reshard.finish();
        await cluster.settle();
      },
    }),
  ));
