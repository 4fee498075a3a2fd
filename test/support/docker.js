let docker;

/** Testcontainers' client where Docker runs, else undefined. Containers use the host's network, which takes Linux. */
export function findDocker() {
  if (process.platform !== 'linux') return undefined;
  docker ??= import('testcontainers').then((module) => module.getContainerRuntimeClient()).catch(() => undefined);
  return docker;
}

/** A container with the same members as `spawnServer` gives. `configure` adds to its GenericContainer. */
export async function startContainer(image, readyMessage, configure) {
  const { GenericContainer, Wait } = await import('testcontainers');
  const started = await configure(new GenericContainer(image))
    .withNetworkMode('host')
    .withWaitStrategy(Wait.forLogMessage(readyMessage))
    .start();
  const container = (await findDocker()).container.getById(started.getId());
  return {
    exited: new Promise(() => {}),
    output: () => `See: docker logs ${started.getId()}`,
    pause: () => container.kill({ signal: 'SIGSTOP' }),
    resume: () => container.kill({ signal: 'SIGCONT' }),
    async kill(signal = 'SIGKILL') {
      await container.kill({ signal });
      await started.stop();
    },
  };
}
