import { setImmediate } from 'node:timers/promises';
import { claim } from '../../src/backends/ledger/claim.js';
import { emptyLedger } from '../../src/backends/ledger/ledger.js';
import { release } from '../../src/backends/ledger/release.js';
import { startGenerator } from '../../src/generator/leased.js';
import { readSettings } from '../../src/generator/options.js';
import { coordinatorOver } from '../../src/lease/open.js';
import { unavailable } from '../../src/shared/errors.js';
import { nodeSystem } from '../../src/shared/system.js';

export const EVENTS = ['claimed', 'lost', 'released', 'stale', 'recovered', 'clockRollback', 'warning'];

let tokenCount = 0;

/** Generators on a ledger in memory, in time that the test moves, for what would take real clocks too long to show. */
export function createWorld(startMs = Date.UTC(2030, 0, 1)) {
  let timers = [];
  let suspendedMs = 0;
  let busyMs = 0;
  const world = {
    monotonicMs: 0,
    /** How far the coordinator's clock and the pods' wall clock have been stepped. */
    coordinatorOffsetMs: 0,
    wallOffsetMs: 0,
    isDown: false,
    /** Calls are left unanswered. */
    isSilent: false,
    /** How long the next call takes to arrive. */
    nextDelayMs: 0,
    /** How long every reply waits behind a busy event loop. */
    busyMs: 0,
    /** What blocking the thread does to the clocks. */
    block(durationMs) {
      world.monotonicMs += durationMs;
    },
    /** Takes the true uptime, and gives what the system shows. */
    showUptime: (uptimeMs) => uptimeMs + 5,
    /** Runs at the start of each call to the coordinator. */
    onCall() {},
    isBusyServer: false,
    claimCount: 0,
    /** The process warnings. */
    warnings: [],
    ledger: emptyLedger('default'),
    nowMs: () => startMs + Math.floor(world.monotonicMs) + world.coordinatorOffsetMs,
    stepBothClocks(stepMs) {
      world.coordinatorOffsetMs += stepMs;
      world.wallOffsetMs += stepMs;
    },
    /** Time passes for all but the monotonic clock. */
    suspend(durationMs) {
      world.stepBothClocks(durationMs);
      suspendedMs += durationMs;
    },
    async pass(durationMs) {
      const endMs = world.monotonicMs + durationMs;
      await setImmediate();
      while (timers[0]?.atMs <= endMs) {
        const { atMs, callback } = timers.shift();
        world.monotonicMs = Math.max(world.monotonicMs, atMs);
        callback();
        await setImmediate();
      }
      world.monotonicMs = Math.max(world.monotonicMs, endMs);
    },
    /** Lets time pass until the promise settles. */
    async settle(promise) {
      let isSettled = false;
      const mark = () => {
        isSettled = true;
      };
      promise.then(mark, mark);
      await world.pass(0);
      while (!isSettled) {
        // The work may only be waiting for its turn.
        for (let turn = 0; turn < 3; turn++) await setImmediate();
        if (!isSettled) await world.pass(timers[0].atMs - world.monotonicMs);
      }
      return promise;
    },
    /** A generator that nobody listens to. */
    bootUnheard: (options = {}) => world.settle(start(options)),
    /** A generator, with its events collected in `events` as [name, detail]. */
    async boot(options = {}) {
      const ids = await world.settle(start(options).then(listen));
      await world.pass(0);
      return ids;
    },
    /** A generator that boots when the coordinator has been in use for this long. */
    async bootAfter(durationMs, options) {
      await (await world.boot(options)).close();
      world.monotonicMs += durationMs;
      return world.boot(options);
    },
  };

  function start(options) {
    const settings = readSettings(options);
    return startGenerator(settings, coordinatorOver([backend], settings.pool, system), system);
  }

  function listen(ids) {
    const events = [];
    for (const name of EVENTS) ids.on(name, (detail) => events.push([name, detail]));
    return Object.assign(ids, { events, names: () => events.map(([name]) => name) });
  }

  const system = {
    monotonicMs: () => world.monotonicMs,
    uptimeMs: () => world.showUptime(world.monotonicMs + suspendedMs),
    wallMs: () => startMs + Math.floor(world.monotonicMs) + world.wallOffsetMs,
    idleMs: () => world.monotonicMs - busyMs,
    random: () => 0.5,
    uniqueToken: () => `token${tokenCount++}`,
    setTimer(callback, delayMs) {
      const timer = { atMs: world.monotonicMs + delayMs, callback };
      timers = [...timers, timer].sort((a, b) => a.atMs - b.atMs);
      return () => {
        timers = timers.filter((other) => other !== timer);
      };
    },
    nextTurn: () => setImmediate(),
    afterCallback: nodeSystem.afterCallback,
    isBusyServer: () => world.isBusyServer,
    block: (durationMs) => world.block(durationMs),
    warn: (message, code) => world.warnings.push(`${code}: ${message}`),
  };
  const call = async (step, request) => {
    world.onCall();
    if (world.isSilent) return new Promise(() => {});
    if (world.isDown) throw unavailable('Down.');
    world.monotonicMs += world.nextDelayMs;
    const reply = step({ ledger: world.ledger, records: [], nowMs: world.nowMs() }, request);
    world.monotonicMs += world.busyMs;
    busyMs += world.busyMs;
    world.nextDelayMs = 0;
    return reply;
  };
  const backend = {
    usualSlotCount: 64,
    claim(request) {
      world.claimCount++;
      return call(claim, request);
    },
    release: (request) => call(release, request),
    close() {},
  };
  return world;
}
