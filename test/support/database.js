// What MariaDB and PostgreSQL have in common: a data directory, a shell script that serves it, and a place to run that.
import { chmodSync, chownSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { findDocker, startContainer } from './docker.js';
import { freePort, HOST } from './ports.js';
import { spawnServer, temporaryDirectory } from './process.js';
import { waitFor } from './wait.js';

const NOBODY = 65_534;
// Neither database runs as root.
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : { uid: process.getuid(), gid: process.getgid() };

/**
 * Starts a database in a container where Docker runs, and otherwise from the programs that `findPrograms` gives.
 * `script` runs in the server's directory, with the port as $0, and keeps its data in ./data.
 */
export async function startDatabase({ name, image, findPrograms, script, crashSignal, url, query, args }) {
  const directory = temporaryDirectory();
  chmodSync(dirname(directory), 0o711);
  chownSync(directory, user.uid, user.gid);
  const port = await freePort();
  const launch = (await findDocker()) ? containerLauncher(image) : processLauncher(await findPrograms());
  let running;

  const server = {
    host: HOST,
    port,
    url: url(port),
    /** The URL of this database behind another port, such as a proxy's. */
    urlAt: url,
    /** Runs SQL on a connection of its own, and gives the rows. */
    query: (sql) => query(server.url, sql),
    /** Starts a killed server on the same port and data. */
    async start({ args: newArgs = args } = {}) {
      running = await launch(['-c', script, String(port), ...newArgs], directory);
      let exited = false;
      running.exited.then(() => {
        exited = true;
      });
      await waitFor(`${name} to start`, () => exited || server.query('SELECT 1'), { timeoutMs: 120_000 });
      if (exited) throw new Error(`${name} did not start:\n${running.output()}`);
    },
    /** A crash. */
    async kill() {
      const dying = running;
      running = undefined;
      await dying?.kill(crashSignal);
    },
    async restart(options) {
      await server.kill();
      await server.start(options);
    },
    stop: () => server.kill(),
  };
  await server.start();
  return server;
}

const processLauncher =
  ({ directories, env }) =>
  (args, cwd) => {
    const PATH = [...directories, process.env.PATH].join(delimiter);
    return spawnServer('sh', args, { ...user, cwd, env: { PATH, HOME: cwd, ...env } });
  };

const containerLauncher = (image) => (args, directory) =>
  startContainer(image, /ready (for|to accept) connections/, (container) =>
    container
      .withUser(`${user.uid}:${user.gid}`)
      .withBindMounts([
        { source: directory, target: directory },
        // initdb looks its user up by number.
        { source: '/etc/passwd', target: '/etc/passwd', mode: 'ro' },
      ])
      .withWorkingDir(directory)
      .withEntrypoint(['sh'])
      .withCommand(args),
  );
