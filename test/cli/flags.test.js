import { expect, test } from 'vitest';
import { slotflake } from '../support/cli.js';
import { temporaryDirectory } from '../support/process.js';

const runIn =
  (directory) =>
  (...args) =>
    slotflake([...args, '--directory', directory]);

test.concurrent('the counter commands take --json, and give IDs as strings', async () => {
  const run = runIn(temporaryDirectory());
  for (const [command, ids] of [
    ['tickets', /^"1"\n"2"\n$/],
    ['user-id', /^("10485\d{3}"\n){2}$/],
  ]) {
    expect(JSON.parse((await run(command, 'init', '--json')).stdout).outcome).toBe('created');
    expect((await run(command, 'next', '-n', '2', '--json')).stdout).toMatch(ids);
  }
});

test.concurrent('user-id decode goes on after a bad ID', async () => {
  const { status, stdout, stderr } = await slotflake(['user-id', 'decode', '10485801', 'abc', '10485832']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/ticket 1 .*\n.*ticket 2 /);
  expect(stderr).toMatch(/INVALID_ID.*"abc"/);
});

test.concurrent('workers and whois check --layout against the namespace, and migrate takes --json', async () => {
  const run = runIn(temporaryDirectory());
  const id = (await run('generate')).stdout.trim();
  for (const command of [['workers'], ['whois', id]]) {
    expect((await run(...command, '--layout', 'default')).status).toBe(0);
    expect(await run(...command, '--layout', 'twitter')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/is default, not twitter/),
    });
  }
  const plan = JSON.parse((await run('migrate', '--layout', 'twitter', '--dry-run', '--json')).stdout);
  expect(plan).toMatchObject({ dryRun: true, lowestNewId: expect.stringMatching(/^\d{19}$/) });
});

test.concurrent('a named JSON field that never comes is wrong usage', async () => {
  const { status, stderr } = await slotflake(['decode', '--column', 'id'], { input: '{"msg":"x"}\n'.repeat(1500) });
  expect(status).toBe(2);
  expect(stderr).toMatch(/no column "id".*"msg"/);
});
