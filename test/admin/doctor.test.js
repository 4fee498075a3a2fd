import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseLayout } from '../../src/layout/presets.js';
import { YEAR_MS } from '../../src/shared/time.js';
import { temporaryDirectory } from '../support/process.js';
import { startRedis } from '../support/redis.js';
import { using } from '../support/using.js';
import {
  asUser,
  claimOnce,
  complaintsOf,
  heldEntry,
  namespaceOn,
  rulesOf,
  useCoordinators,
  usedNamespace,
} from './support.js';

// What doctor says besides whether a pod can boot, which is for doctor-rule.test.js. acl.test.js runs it on a healthy
// Sentinel, Cluster and quorum.

const coordinators = useCoordinators(['redis']);

const complaints = async (space, own) => complaintsOf(await space.diagnose(own));
const messageOf = (findings, name) => findings.find(({ check }) => check === name)?.message;

test.concurrent('the command prints a table or JSON, takes the flags of a pod, and exits 1 on a problem', async () => {
  const space = await usedNamespace(coordinators.redis, 'twitter');
  const healthy = await space.run('doctor', '--slot-range', '0-9');
  expect(healthy).toMatchObject({ status: 0, stderr: '' });
  for (const fact of ['layout twitter can boot', 'years left', '10 are free', '0 problems']) {
    expect(healthy.stdout).toContain(fact);
  }
  const { status, stdout } = await space.run('doctor', '--json', '--layout', 'default');
  expect(status).toBe(1);
  expect(complaintsOf(JSON.parse(stdout))).toMatch(/^problem layout: .*\nproblem claim: .*cannot boot/);
});

test.concurrent('the command reports a wrong password without printing it', async () => {
  const url = coordinators.redis.url.replace('//', '//who:hunter2@');
  const { status, stdout } = await namespaceOn({ url }).run('doctor');
  expect(status).toBe(1);
  expect(stdout).toMatch(/PROBLEM +connection .*WRONGPASS.*\n +Remedy: Check the user name and password/);
  expect(stdout).not.toContain('hunter2');
});

test.concurrent('needs no CONFIG, and changes no key, with its scratch hash or without', async (context) => {
  const redis = await using(context, startRedis({ args: ['--rename-command', 'CONFIG', ''] }));
  const { client } = redis;
  const changeCount = async () => Number(/rdb_changes_since_last_save:(\d+)/.exec(await client.info('persistence'))[1]);
  expect(await complaints(namespaceOn(redis))).toMatch(/^warning layout: .*not exist[^\n]*$/);
  expect(await changeCount()).toBeGreaterThan(0);
  expect(await client.dbsize()).toBe(0);

  const space = await usedNamespace(redis);
  const keys = [space.key, `${space.key}:history`];
  await client.watch(keys);
  expect(await complaints(space)).toBe('');
  const changeCountBefore = await changeCount();
  expect(await complaints(await asUser(redis, space, [...rulesOf('pod'), '-hdel']))).not.toContain('problem');
  expect(await changeCount()).toBe(changeCountBefore);
  // Redis calls this off if a watched key was touched.
  expect(await client.multi().dbsize().exec()).toEqual([[null, keys.length]]);
});

test.concurrent('changes no file', async () => {
  const directory = temporaryDirectory();
  const files = () => readdirSync(directory, { recursive: true });
  await namespaceOn({ directory }).diagnose();
  expect(files()).toEqual([]);
  const space = await usedNamespace({ directory });
  const before = files();
  expect(await complaints(space)).toBe('');
  expect(files()).toEqual(before);
});

test.concurrent("shows a fence and the last loss, also to a pod's user, and neither is a complaint", async () => {
  const space = await usedNamespace(coordinators.redis, 'twitter');
  expect(messageOf(await space.diagnose(), 'records')).toMatch(/^The records begin at .*first used/);
  const asPod = await asUser(coordinators.redis, space, rulesOf('pod'));
  await coordinators.redis.client.hset(space.key, { fence: Date.now() + 19_000, loss: `${Date.now()} forgotten` });
  const [asAdministrator, asPodUser] = await Promise.all([space.diagnose(), asPod.diagnose()]);
  expect(complaintsOf(asAdministrator)).toBe('');
  for (const findings of [asAdministrator, asPodUser]) {
    expect(messageOf(findings, 'fence')).toMatch(/^Pods wait out a fence for another \d+\.\d s/);
    expect(messageOf(findings, 'records')).toMatch(/^The last possible loss of data .* restore/);
    expect(messageOf(findings, 'claim')).toMatch(/layout twitter can boot, after a fence of \d+\.\d s/);
  }
});

test.concurrent('warns of the same namespace in another database or under another prefix', async (context) => {
  const redis = await using(context, startRedis());
  const at = (path, name = 'orders') => namespaceOn({ url: `${redis.url}${path}` }, name);
  const fleets = async (space) => {
    const lines = (await complaints(space)).split('\n');
    return lines.filter((line) => line.startsWith('warning fleets')).join('\n');
  };
  await Promise.all([at(''), at('/2', 'users'), at('?keyPrefix=old:')].map((space) => claimOnce(space, 'default')));
  await redis.client.hset('old:slotflake:{orders}', 'seen', Date.now() - 3_600_000);
  expect(await fleets(at(''))).toBe('');

  await Promise.all([at('/1'), at('/3?keyPrefix=app[1]:')].map((space) => claimOnce(space, 'default')));
  const others = /^.*in use in database 1 with no keyPrefix.*\n.*in use in database 3 with keyPrefix=app\[1\]:[^\n]*$/;
  expect(await fleets(at(''))).toMatch(others);
  const withoutInfo = await asUser(redis, at(''), ['on', '>password', '~*', '+@all', '-info']);
  expect(await fleets(withoutInfo)).toMatch(others);
  const pod = await asUser(redis, at(''), [...rulesOf('pod'), '+select'], '/1');
  expect(await fleets(pod)).toMatch(/^.*in use in database 0 with no keyPrefix.*\n.*incomplete.*may not run SCAN\.$/);
});

test.concurrent.for([
  ['is in its last year', 2 ** 40 - YEAR_MS / 2, 10, /^warning lifetime: .*182.5 days left[^\n]*$/],
  ['has run out', 2 ** 40 + 1, 10, /^problem lifetime: .*ran out.*\nproblem claim: .*ran out/],
  ['has passed 2^63', 2 ** 39 + 1, 11, /^warning lifetime: .*2\^63[^\n]*$/],
])('notices a pinned layout that %s', async ([, ageMs, machine, expected]) => {
  const layout = `epoch=${Date.now() - ageMs},time=40,machine=${machine},sequence=13`;
  // No claim would pin a layout that has run out.
  const space = await usedNamespace(coordinators.redis);
  await coordinators.redis.client.hset(space.key, 'layout', parseLayout(layout).signature);
  expect(await complaints(space)).toMatch(expected);
});

test.concurrent('counts the headroom among the slots that the pod may use', async () => {
  const space = await usedNamespace(coordinators.redis);
  for (let datacenter = 0; datacenter < 25; datacenter++) {
    await coordinators.redis.client.hset(space.key, `s:${datacenter * 32 + 3}`, heldEntry());
  }
  expect(await complaints(space)).toBe('');
  expect(await complaints(space, { machine: 3 })).toMatch(/^warning headroom: 25 of the 32 [^\n]*$/);
  expect(messageOf(await space.diagnose({ slotRange: [4, 67] }), 'headroom')).toMatch(/^2 of the 64 /);
});
