// Where a Redis server comes from. A launcher takes its arguments and gives { kill, pause, resume, output }.
import { join } from 'node:path';
import { findOnPath, unpackDebian } from './debian.js';
import { spawnOwned } from './process.js';

const IMAGE = 'redis:7.4';
let docker;

/** `needsProcess` rules out a container, for a server with a fake clock or with links to its peers. */
export async function findLauncher({ needsProcess }) {
  if (process.env.SLOTFLAKE_REDIS_SERVER) return processLauncher(process.env.SLOTFLAKE_REDIS_SERVER);
  if (!needsProcess && process.platform === 'linux') {
    docker ??= import('testcontainers').then((module) => module.getContainerRuntimeClient()).catch(() => undefined);
    if (await docker) return launchContainer;
  }
  const onPath = findOnPath('redis-server');
  if (onPath) return processLauncher(onPath);
  const { root, env } = await unpackDebian(['redis-server', 'redis-tools']);
  return processLauncher(join(root, 'usr/bin/redis-server'), env);
}

const processLauncher = (program, libraryEnv) => (args, _directory, env) => {
  const child = spawnOwned(program, args, { env: { ...process.env, ...libraryEnv, ...env } });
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
    kill() {
      child.kill('SIGKILL');
      return child.exited;
    },
  };
};

// On the host's network and with the same directory, so that the arguments mean what they do to a plain process.
async function launchContainer(args, directory) {
  const { GenericContainer, Wait } = await import('testcontainers');
  const started = await new GenericContainer(IMAGE)
    .withNetworkMode('host')
    .withUser(`${process.getuid()}:${process.getgid()}`)
    .withBindMounts([{ source: directory, target: directory }])
    .withCommand(['redis-server', ...args])
    .withWaitStrategy(Wait.forLogMessage(/Ready to accept connections/))
    .start();
  const container = (await docker).container.getById(started.getId());
  return {
    exited: new Promise(() => {}),
    output: () => `See: docker logs ${started.getId()}`,
    pause: () => container.kill({ signal: 'SIGSTOP' }),
    resume: () => container.kill({ signal: 'SIGCONT' }),
    async kill() {
      await container.kill();
      await started.stop();
    },
  };
}
