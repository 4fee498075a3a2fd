import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createChecker } from '../chaos/checker.js';
import { spawnOwned } from './process.js';
import { waitFor } from './wait.js';

const WORKER = fileURLToPath(new URL('fleet-worker.js', import.meta.url));

/** A layout with so few slots that they are reused all the time. */
export const smallLayout = (slotBits = 2) => ({
  epoch: Date.UTC(2020, 0, 1),
  bits: { time: 42, machine: slotBits, sequence: 12 },
});

/** Real processes that issue IDs without rest, and a checker that sees every one. `common` holds generator options. */
export function createFleet(common, { layout = smallLayout(), idsPerSecond = 10_000, clock: commonClock } = {}) {
  const checker = createChecker();
  const running = new Set();
  const crashes = [];
  let workerCount = 0;

  /** `clock` comes from `createFakeClock`, and `host` from a network's `addHost`. The rest are generator options. */
  function spawn({ clock = commonClock, host, ...options } = {}) {
    const settings = { options: { ...common, ...options }, layout, address: host?.address, idsPerSecond };
    const child = spawnOwned(process.execPath, [WORKER, JSON.stringify(settings)], {
      env: { ...process.env, ...clock?.env },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    let stderr = '';
    let isKilled = false;
    const worker = {
      number: ++workerCount,
      pid: child.pid,
      idCount: 0,
      /** The names of the generator's events, in order. */
      events: [],
      /** The codes with which it refused to issue. */
      errors: [],
      /** Resolves with the generator's status, or with the error that ended its boot. */
      booted: Promise.race([once(child, 'message').then(([{ detail }]) => detail), child.exited.then(() => ({}))]),
      /** Resolves when the process has gone and all of its IDs are checked. */
      gone: Promise.all([child.exited, once(child.stdout, 'close'), once(child.stderr, 'close')]).then(() => {
        running.delete(worker);
        if (!isKilled && child.exitCode !== 0) crashes.push(`worker ${worker.number} crashed: ${stderr}`);
      }),
      status: () =>
        new Promise((resolve) => {
          child.once('status', resolve).send('status');
        }),
      /** Waits for a good number of new IDs. */
      issues(timeoutMs) {
        const target = worker.idCount + Math.max(idsPerSecond / 5, 1);
        return waitFor(`worker ${worker.number} to issue IDs`, () => worker.idCount > target, { timeoutMs });
      },
      /** Waits until it issues IDs on a lease that is being renewed. */
      async recovers(timeoutMs) {
        const isFresh = ({ state, stalenessMs }) => state === 'active' && stalenessMs === 0;
        await waitFor(`worker ${worker.number} to recover`, async () => isFresh(await worker.status()), { timeoutMs });
        await worker.issues(timeoutMs);
      },
      pause: () => child.kill('SIGSTOP'),
      resume: () => child.kill('SIGCONT'),
      kill() {
        isKilled = true;
        child.kill('SIGKILL');
        return worker.gone;
      },
      close() {
        if (child.connected) child.disconnect();
        return worker.gone;
      },
    };
    const check = checker.addWorker();
    child.stdout.on('data', (chunk) => {
      check(chunk);
      worker.idCount += chunk.length / 8;
    });
    child.stderr.on('data', (text) => {
      stderr = `${stderr}${text}`.slice(-4000);
    });
    child.on('message', ({ type, detail }) => {
      if (type === 'status') child.emit('status', detail);
      else if (type === 'refused') worker.errors.push(detail.code);
      else if (type === 'event') worker.events.push(detail);
    });
    running.add(worker);
    return worker;
  }

  return {
    checker,
    spawn,
    /** Spawns a worker, and waits until it issues IDs. */
    async boot(options) {
      const worker = spawn(options);
      const { slots, message } = await worker.booted;
      if (!slots) throw new Error(`Worker ${worker.number} did not boot: ${message ?? crashes.at(-1)}`);
      await worker.issues();
      return Object.assign(worker, { slots });
    },
    problems: () => [...checker.violations, ...crashes],
    /** Kills the workers that are left, and gives every duplicate, ID out of order and crash. */
    async stop() {
      await Promise.all([...running].map((worker) => worker.kill()));
      return [...checker.violations, ...crashes];
    },
  };
}
