import { findOnPath } from '../../test/support/machine.js';
import { acceptsConnections, freePort, HOST } from '../../test/support/ports.js';
import { spawnServer, temporaryDirectory } from '../../test/support/process.js';
import { waitFor } from '../../test/support/wait.js';

/** Starts the `mongod` on the PATH. Debian has no package of it to fall back on. */
export async function startMongoDb() {
  const program = findOnPath('mongod');
  if (!program) throw new Error("Put mongod on the PATH. conda-forge's package of it is called mongodb.");
  const port = await freePort();
  const args = ['--dbpath', temporaryDirectory(), '--bind_ip', HOST, '--port', String(port), '--nounixsocket'];
  const server = spawnServer(program, args);
  let exited = false;
  server.exited.then(() => {
    exited = true;
  });
  // The port opens before the server can answer, and the driver waits for that.
  await waitFor('MongoDB to start', () => exited || acceptsConnections(port), { timeoutMs: 120_000 });
  if (exited) throw new Error(`MongoDB did not start:\n${server.output()}`);
  return { url: `mongodb://${HOST}:${port}/app`, stop: () => server.kill() };
}
