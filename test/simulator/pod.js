import { coordinatorFor } from './connect.js';
import { Link } from './network.js';

const EXPECTED_CODES = ['LEASE_EXHAUSTED', 'CLOCK_ROLLBACK', 'LAYOUT_MISMATCH', 'CLOSED'];
const DRAIN_LIMIT = 5000;
/** A kernel stops its tasks and devices before its clock, and starts them after it. Real ones take far longer than this. */
const FALLING_ASLEEP_MS = 0.02;
/** A burst takes its short cut only on a clock that moves. This is too little to show as drift. */
const CALL_MS = 0.000_001;

/** One process with one production generator, and clocks and timers that the simulation controls. */
export class Pod {
  /** 'booting', 'running', 'failed' (to boot), 'closed' or 'crashed'. */
  state = 'booting';
  isPaused = false;
  lastId = -1n;
  /** Time that neither its monotonic clock nor its uptime has counted. */
  frozenMs = 0;
  /** Suspensions that were too short to show in an uptime of whole seconds. */
  unseenSleepMs = 0;
  #monotonicOffsetMs;
  #pause;
  #pausedMs = 0;
  /** What came due during a pause. */
  #backlog = [];
  #links = new Map();
  #tokenCount = 0;

  /**
   * - `members`: the servers that it names, where they are not the topology's.
   * - `host`: the host name in its lease.
   * - `refusesInfo`: its Redis user may not call INFO.
   * - `isStranger`: its layout or quorum size is not the fleet's.
   * - `isSuccessor`: it has the layout that the fleet is migrating to.
   * - `isPrevious`: it runs the previous release.
   * - `uptime`: 'fine', 'coarse' as on macOS, or 'wall' as under gVisor.
   * - `longestLeaseMs`: lets it ask for long leases although its pool is small.
   * - The rest are the generator's options.
   */
  constructor(world, name, podOptions) {
    const {
      members,
      host = name,
      refusesInfo = false,
      isStranger = false,
      isSuccessor = false,
      isPrevious = false,
      uptime = 'fine',
      longestLeaseMs,
      clockOffsetMs = 0,
      ...options
    } = podOptions;
    Object.assign(this, { world, name, members, refusesInfo, isStranger, isSuccessor, isPrevious, uptime });
    this.release = isPrevious ? world.production.previous : world.production;
    this.clock = world.topology.sharedClock ?? { offsetMs: clockOffsetMs };
    this.#monotonicOffsetMs = world.random.between(0, 1e6);
    const holder = { host, pid: 1, label: options.label ?? '' };
    const { epoch, tickMs, bits, order } = options.layout;
    const layout = this.release.defineLayout({ epoch, tickMs, bits, order });
    this.settings = {
      ...this.release.readSettings({ ...options, layout }),
      holder,
      ...(longestLeaseMs && { longestLeaseMs }),
    };
    this.isOrdered = this.settings.layout.order.at(-1) === 'sequence' || this.settings.layout.bits.sequence === 0;
    this.network = { at: (address) => this.link(world.serverAt(address)), close() {} };
    this.network.announced = this.network.at;
    this.system = {
      monotonicMs: () => world.nowMs + this.#monotonicOffsetMs,
      uptimeMs: () => {
        if (uptime === 'wall') return world.timeBy(this.clock);
        const stepMs = uptime === 'coarse' ? 1000 : 10;
        return Math.floor((world.nowMs - this.frozenMs) / stepMs) * stepMs;
      },
      wallMs: () => world.timeBy(this.clock),
      idleMs: () => world.nowMs - this.#pausedMs,
      random: () => world.random.fraction(),
      // Only the previous release calls this.
      uniqueRandom: () => world.random.fraction(),
      uniqueToken: () => `${name}.${this.#tokenCount++}`,
      setTimer: (callback, delayMs) => this.#setTimer(callback, Math.max(1, delayMs)),
      nextTurn: () => new Promise((resolve) => this.after(0.1, resolve)),
      // Time cannot pass within an event, so a `next()` that would wait for its tick gives up instead.
      block() {},
      afterCallback: queueMicrotask,
      isBusyServer: () => false,
      warn() {},
    };
  }

  /** The time in the last ID. */
  get lastUsedMs() {
    const { epoch, tickMs, shifts } = this.settings.layout;
    return this.lastId < 0n ? 0 : epoch + Number(this.lastId >> BigInt(shifts.time)) * tickMs;
  }

  boot() {
    const { world } = this;
    this.#say('boots');
    this.release.startGenerator(this.settings, this.#watched(coordinatorFor(this)), this.system).then(
      (generator) => {
        this.generator = generator;
        if (this.state === 'booting') this.state = 'running';
        world.count('boots');
        this.#say('is running');
      },
      (error) => {
        const isExpected = error instanceof this.release.SlotflakeError || error === this.settings.signal?.reason;
        if (!isExpected) world.fail('error', `${this.name}: ${error.stack}`);
        Object.assign(this, { state: 'failed', bootError: error });
        this.#say(`failed to boot: ${error.message}`);
      },
    );
    return this;
  }

  /** The error for a failed call, as its release's connections make it. */
  unavailable(message, cause) {
    return this.release.unavailable(message, { cause });
  }

  link(server) {
    if (!this.#links.has(server)) this.#links.set(server, new Link(this.world, this, server));
    return this.#links.get(server);
  }

  /** Cuts the links to these servers and mends the others. */
  cutFrom(...servers) {
    this.#say(servers.length > 0 ? `is cut off from ${servers.map(({ name }) => name)}` : 'reaches every server');
    for (const server of this.world.servers) this.link(server).isCut = servers.includes(server);
    return this;
  }

  /** Runs a callback in this process, once it is awake. */
  after(delayMs, callback) {
    return this.world.after(delayMs, () => {
      if (this.isPaused) this.#backlog.push(callback);
      else if (this.state !== 'crashed') callback();
    });
  }

  /**
   * - 'paused': every clock goes on, as under SIGSTOP.
   * - 'suspended': the monotonic clock stands still, and uptime goes on, as when a host sleeps.
   * - 'frozen': both stand still, as when a hypervisor stops a machine.
   */
  pause(kind = 'paused') {
    if (this.isPaused) return;
    this.#say(`is ${kind}`);
    this.isPaused = true;
    this.#pause = { kind, sinceMs: this.world.nowMs };
  }

  resume() {
    if (!this.isPaused || this.world.isAsleep) return;
    this.#say('resumes');
    this.isPaused = false;
    const pausedMs = this.world.nowMs - this.#pause.sinceMs;
    this.#pausedMs += pausedMs;
    if (this.#pause.kind === 'suspended') this.#monotonicOffsetMs -= Math.max(0, pausedMs - FALLING_ASLEEP_MS);
    if (this.#pause.kind === 'suspended' && this.uptime === 'coarse' && pausedMs < 2100) this.unseenSleepMs += pausedMs;
    if (this.#pause.kind === 'frozen') {
      this.#monotonicOffsetMs -= pausedMs;
      this.frozenMs += pausedMs;
    }
    for (const callback of this.#backlog.splice(0)) this.after(0, callback);
  }

  crash() {
    this.#say('crashes');
    this.state = 'crashed';
  }

  close() {
    this.#say('closes');
    this.state = 'closed';
    this.generator.close();
  }

  /** Takes IDs one at a time, until there are `limit` or the generator refuses. Returns how many it took. */
  issue(limit, next = (generator) => generator.next()) {
    if (!this.generator || this.isPaused || this.isWaiting || this.state === 'crashed') return 0;
    let count = 0;
    try {
      for (; count < limit; count++) {
        this.#monotonicOffsetMs += CALL_MS;
        this.world.checker.issued(this, next(this.generator));
        // The others lie between the first and the last.
        if (count === 0) this.world.checker.dated(this);
      }
    } catch (error) {
      this.#refused(error);
    }
    if (count > 1) this.world.checker.dated(this);
    if (count > 0 && this.world.trace) this.#say(`issues ${count}, up to ${this.lastId}`);
    return count;
  }

  /** Takes all that the generator will give: every tick that it owns, up to the burst lead. */
  drain() {
    return this.issue(DRAIN_LIMIT);
  }

  /** Takes IDs by the path that waits. */
  async take(count) {
    if (this.isWaiting) return;
    this.isWaiting = true;
    try {
      const ids = count === 1 ? [await this.generator.nextAsync()] : await this.generator.take(count);
      for (const id of ids) this.world.checker.issued(this, id);
      this.world.checker.dated(this);
      this.#say(`takes ${count}, up to ${this.lastId}`);
    } catch (error) {
      this.#refused(error);
    }
    this.isWaiting = false;
  }

  #refused(error) {
    if (!EXPECTED_CODES.includes(error.code)) this.world.fail('error', `${this.name}: ${error.stack}`);
    this.world.count('refusals');
  }

  #setTimer(callback, delayMs) {
    const dueMs = this.system.monotonicMs() + delayMs;
    let isCancelled = false;
    const fire = () => {
      if (isCancelled) return;
      const leftMs = dueMs - this.system.monotonicMs();
      if (leftMs > 0.001) cancel = this.after(leftMs, fire);
      else callback();
    };
    let cancel = this.after(delayMs, fire);
    return () => {
      isCancelled = true;
      cancel();
    };
  }

  /** Shows the checker each range that the lease is about to see. */
  #watched(coordinator) {
    const { world } = this;
    let hasReleased = false;
    const watch = (reply) => {
      this.lastReply = reply;
      if (world.trace) this.#say(`gets ${world.showReply(reply)}`);
      if (!hasReleased) {
        for (const grant of reply.grants ?? []) world.checker.granted(this, grant);
      }
      return reply;
    };
    const watchError = (error) => {
      // The lease would take a TypeError for an outage.
      if (!(error instanceof this.release.SlotflakeError)) world.fail('error', `${this.name}: ${error?.stack}`);
      this.#say(`gets no reply: ${error.message}`);
      throw error;
    };
    return {
      claim: (request) => coordinator.claim(request).then(watch, watchError),
      takeDisputedSlots: () => coordinator.takeDisputedSlots(),
      memberIds: () => coordinator.memberIds(),
      release: (...request) => {
        hasReleased = true;
        world.checker.released(this);
        return coordinator.release(...request);
      },
      close: () => coordinator.close(),
    };
  }

  #say(text) {
    this.world.say(this.name, text);
  }
}
