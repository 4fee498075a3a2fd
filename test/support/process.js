import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Runs a shell command when this process ends, however it ends: the shell waits on a pipe that only we hold open.
 * Returns a function that calls it off.
 */
function afterExit(command, argument) {
  const watcher = spawn('sh', ['-c', `read -r _ || ${command} "$0"`, argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watcher.unref();
  watcher.stdin.on('error', () => {}).unref();
  return () => watcher.stdin.end('\n');
}

/** `spawn`, for a child that must not outlive this process. `child.exited` resolves when it has gone. */
export function spawnOwned(command, args, options) {
  const child = spawn(command, args, options);
  if (child.pid) child.once('exit', afterExit('kill -KILL', String(child.pid)));
  child.exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  return child;
}

let scratch;

/** A new empty directory, removed when this process ends. */
export function temporaryDirectory() {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), 'slotflake-test-'));
    // The pause lets the servers that write there die first.
    afterExit('sleep 1; rm -rf', scratch);
  }
  return mkdtempSync(join(scratch, 'd'));
}

/** `spawnOwned`, for a server: keeps the end of its log, and `kill` waits until it has gone. */
export function spawnServer(command, args, options) {
  const child = spawnOwned(command, args, options);
  let output = '';
  const keep = (text) => {
    output = `${output}${text}`.slice(-20_000);
  };
  child.on('error', keep);
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  return {
    exited: child.exited,
    output: () => output,
    pause: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
    kill(signal = 'SIGKILL') {
      child.kill(signal);
      return child.exited;
    },
  };
}
