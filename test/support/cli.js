import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Runs the built command. The developer's own REDIS_URL never reaches it. */
export async function slotflake(args, { input, env } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...process.env, REDIS_URL: undefined, ...env } });
  // The command may exit before it has read all of its input.
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status, stdout, stderr };
}
