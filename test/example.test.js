import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startRedis } from './support/redis.js';

const MAIN = fileURLToPath(new URL('../examples/fleet/main.js', import.meta.url));
const start = (REDIS_URL) => promisify(execFile)(process.execPath, [MAIN], { env: { ...process.env, REDIS_URL } });

test.concurrent('npm start runs a fleet on the embedded coordinator', async () => {
  const { stdout } = await start(undefined);
  expect(stdout).toMatch(/^Coordinator: embedded.*slot +\d+.*replacement, pid.*4,000,000 IDs, all distinct/s);
});

test.concurrent('npm start uses REDIS_URL, keeps its password quiet, and fails on a wrong one', async ({
  onTestFinished,
}) => {
  const redis = await startRedis({ password: 'hunter2' });
  onTestFinished(redis.stop);
  const { stdout, stderr } = await start(redis.url);
  expect(stdout).toMatch(/^Coordinator: Redis.*4,000,000 IDs, all distinct/s);
  expect(stdout + stderr).not.toContain('hunter2');
  expect(await redis.client.keys('*')).toContain('slotflake:{example}');
  await expect(start(redis.url.replace('hunter2', 'wrong'))).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/password/i),
  });
});
