// Installs the locked dependencies when they are missing or out of date, then builds dist/.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Quiet unless it fails, so that the output of `npm start` is the example's own. */
function run(command) {
  const { status, stdout, stderr } = spawnSync(command, { shell: true, encoding: 'utf8' });
  if (status === 0) return;
  console.error(`${stdout}${stderr}\n${command} failed.`);
  process.exit(1);
}

if (modifiedMs('node_modules/.package-lock.json') < modifiedMs('package-lock.json')) {
  console.error('Installing dependencies.');
  // `npm run -s` would otherwise silence npm's errors too.
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error');
}
run('npm run prepare');
