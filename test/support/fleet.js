import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { listWorkers } from 'slotflake';
import { createChecker } from '../chaos/checker.js';
import { machineMs } from './date-reports.js';
import { refuseIfPortable } from './portable.js';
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
  const timeShift = BigInt(layout.bits.machine + layout.bits.sequence);
  const running = new Set();
  const crashes = [];
  let workerCount = 0;

  /**
   * `clock` comes from `createFakeClock`, and `host` from a network's `addHost`. `onDates` is given the reports of
   * date-reports.js. `load` may set `idsPerSecond` and `burstSize`. The rest are generator options.
   */
  function spawn({ clock = commonClock, host, onDates, load, ...options } = {}) {
    if (host) refuseIfPortable('an address alias');
    const settings = { options: { ...common, ...options }, layout, address: host?.address, idsPerSecond, ...load };
    if (onDates) settings.trueTimeOffsetMs = Date.now() - machineMs();
    const child = spawnOwned(process.execPath, [WORKER, JSON.stringify(settings)], {
      env: { ...process.env, ...clock?.env },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    let stderr = '';
    let isKilled = false;
    const told = (type) => new Promise((resolve) => child.once(type, resolve).once('exit', () => resolve({})));
    const worker = {
      number: ++workerCount,
      pid: child.pid,
      idCount: 0,
      /** The slots on which it booted. */
      slots: [],
      /** The names of the generator's events, in order. */
      events: [],
      /** The codes with which it refused to issue. */
      errors: [],
      /** Resolves when it has loaded, and asks for a slot. */
      claiming: told('claiming'),
      /** Resolves with the generator's status, or with the error that ended its boot. */
      booted: told('booted'),
      /** The time in its first ID. */
      firstIdAt: undefined,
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
        const target = worker.idCount + Math.max(settings.idsPerSecond / 5, 1);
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
      worker.firstIdAt ??= layout.epoch + Number(chunk.readBigUInt64LE() >> timeShift);
      worker.idCount += chunk.length / 8;
    });
    child.stderr.on('data', (text) => {
      stderr = `${stderr}${text}`.slice(-4000);
    });
    child.on('message', ({ type, detail }) => {
      if (type === 'booted') worker.slots = detail.slots ?? [];
      if (type === 'refused') worker.errors.push(detail.code);
      else if (type === 'event') worker.events.push(detail);
      else if (type === 'dates') onDates(detail);
      else child.emit(type, detail);
    });
    running.add(worker);
    return worker;
  }

  /** On a loaded machine, a holder can stall past its lease, so that a later worker rightly has its slot. */
  const isDisplaced = (holder) =>
    [...running].some((other) => other.number > holder.number && other.slots.includes(holder.slots[0]));

  return {
    checker,
    spawn,
    /** Spawns a worker, and waits until it issues IDs. */
    async boot(options) {
      const worker = spawn(options);
      const { slots, message } = await worker.booted;
      if (!slots) throw new Error(`Worker ${worker.number} did not boot: ${message ?? crashes.at(-1)}`);
      await worker.issues();
      return worker;
    },
    /**
     * Notes the leases that `holders` have now, and gives a check that a successor began above the one on its slot.
     * Unlike the checker, this does not need the two to meet in one millisecond.
     */
    async noteLeases(holders) {
      const kind = ['redis', 'postgres', 'directory'].find((name) => name in common);
      const leases = await waitFor('a lease for every holder', async () => {
        const all = await listWorkers({ [kind]: common[kind] });
        const isListed = (holder) => all.some(({ pid }) => pid === holder.pid);
        if (!holders.every((holder) => isListed(holder) || isDisplaced(holder))) return undefined;
        return all.filter((lease) => holders.some(({ pid }) => pid === lease.pid));
      });
      const slotsOfOthers = [...running].filter((worker) => !holders.includes(worker)).flatMap(({ slots }) => slots);
      return async (successor) => {
        await Promise.all([successor.booted, successor.issues()]);
        const [slot] = successor.slots;
        const lease = leases.find((noted) => noted.slot === slot);
        if (!lease && slotsOfOthers.includes(slot)) return;
        if (!lease) throw new Error(`Worker ${successor.number} took slot ${slot}, on which no lease was noted.`);
        const overlapMs = lease.expiresAt - successor.firstIdAt;
        if (overlapMs > 0) throw new Error(`Worker ${successor.number} began ${overlapMs} ms inside an older lease.`);
      };
    },
    problems: () => [...checker.violations, ...crashes],
    /** Kills the workers that are left, and gives every duplicate, ID out of order and crash. */
    async stop() {
      await Promise.all([...running].map((worker) => worker.kill()));
      return [...checker.violations, ...crashes];
    },
  };
}
