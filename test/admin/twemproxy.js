import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { acceptsConnections, freePort, HOST } from '../support/ports.js';
import { spawnServer, temporaryDirectory } from '../support/process.js';
import { findPrograms } from '../support/programs.js';
import { waitFor } from '../support/wait.js';

/** A real twemproxy that shards keys over these servers. It hangs up on any command that has no key. */
export async function startTwemproxy(servers) {
  const { directories, env } = await findPrograms({ names: ['nutcracker'], packages: ['nutcracker'] });
  const [port, statsPort] = await Promise.all([freePort(), freePort()]);
  const directory = temporaryDirectory();
  const configFile = join(directory, 'nutcracker.yml');
  const lines = ['pool:', `  listen: ${HOST}:${port}`, '  redis: true', '  hash_tag: "{}"', '  servers:'];
  await writeFile(configFile, [...lines, ...servers.map((server) => `   - ${HOST}:${server.port}:1`), ''].join('\n'));

  const args = ['--conf-file', configFile, '--stats-addr', HOST, '--stats-port', String(statsPort)];
  // Debian's build would write these under /var and /run.
  args.push('--output', join(directory, 'log'), '--pid-file', join(directory, 'pid'));
  const running = spawnServer(join(directories[0], 'nutcracker'), args, { env: { ...process.env, ...env } });
  await waitFor('twemproxy to listen', () => acceptsConnections(port));
  return { url: `redis://${HOST}:${port}`, stop: () => running.kill() };
}
