import os from 'node:os';
import { performance } from 'node:perf_hooks';
import timers from 'node:timers';
import { uniqueToken } from './entropy.js';

/** Time and chance, behind an interface so that the simulator can supply its own. */
export interface System {
  /** It may stand still while the host is suspended. */
  monotonicMs(): number;
  /** It goes on while the host is suspended, but is slow to read, and coarse. */
  uptimeMs(): number;
  wallMs(): number;
  /** How long the event loop has had nothing to do, in all. */
  idleMs(): number;
  /** From 0 up to but not including 1. Quick, but the same in clones of a memory snapshot. */
  random(): number;
  /** Text with no spaces that no other call, in any process, returns. */
  uniqueToken(): string;
  /** Returns a function that cancels it. The timer keeps the process alive only when asked to. */
  setTimer(callback: () => void, delayMs: number, keepsAlive?: boolean): () => void;
  /** Resolves once timers and sockets have had their turn. */
  nextTurn(): Promise<void>;
  /** Whether the process listens for connections, and has many open. */
  isBusyServer(): boolean;
  /** Runs once the present callback is over, with every microtask that it has led to. */
  afterCallback(callback: () => void): void;
  /** Stops the thread. */
  block(durationMs: number): void;
  /** Tells the operator of something that the program does not listen for. */
  warn(message: string, code: string): void;
}

// Taken now, because a test's fake timers would stop a boot and its heartbeats.
const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = timers;
/** gVisor gives this as its kernel's version. Its uptime follows the wall clock, and it is never suspended. */
const GVISOR_KERNEL = '#1 SMP Sun Jan 10 15:06:54 PST 2016';
/** Uptime comes in steps of 10 ms at best, so a reading is good for this long. */
const UPTIME_FRESH_MS = 5;
const BUSY_SERVER_SOCKETS = 16;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

const { nodeTiming } = performance;
/**
 * In Node its duration is `performance.now()` without a check of `this`, which saves a fifteenth of an ID's time. Deno has
 * none, and some versions of Bun throw. `process.hrtime()` is as quick, but fake timers would stop it.
 */
const isNodeTimingLive = !process.versions.bun && performance.now() <= nodeTiming?.duration;

export const nodeSystem: System = {
  monotonicMs: isNodeTimingLive ? () => nodeTiming.duration : () => performance.now(),
  uptimeMs,
  wallMs: () => Date.now(),
  idleMs: () => performance.eventLoopUtilization().idle,
  random: Math.random,
  uniqueToken,
  setTimer(callback, delayMs, keepsAlive = false) {
    // Node ignores a fraction, but storing one makes V8 recompile the code of all timers.
    const timer = setTimeout(callback, Math.floor(delayMs));
    if (!keepsAlive) timer.unref();
    return () => clearTimeout(timer);
  },
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
  isBusyServer() {
    const resources = process.getActiveResourcesInfo();
    // In a cluster, only the primary has the listening socket.
    const listens = resources.includes('TCPServerWrap') || isClusterWorker();
    return listens && resources.filter((kind) => kind === 'TCPSocketWrap').length >= BUSY_SERVER_SOCKETS;
  },
  afterCallback: (callback) => queueMicrotask(() => process.nextTick(callback)),
  block: (durationMs) => Atomics.wait(neverSignalled, 0, 0, durationMs),
  warn: (message, code) => process.emitWarning(message, { type: 'SlotflakeWarning', code }),
};

let lastUptime = { uptimeMs: 0, monotonicMs: Number.NEGATIVE_INFINITY, wallMs: 0 };

/** It takes four system calls, so boots that start together share a reading. Only the wall clock shows a sleep since then. */
function uptimeMs(): number {
  const monotonicMs = performance.now();
  const wallMs = Date.now();
  const ageMs = Math.max(Math.abs(monotonicMs - lastUptime.monotonicMs), Math.abs(wallMs - lastUptime.wallMs));
  if (ageMs > UPTIME_FRESH_MS) {
    lastUptime = { uptimeMs: os.version() === GVISOR_KERNEL ? monotonicMs : os.uptime() * 1000, monotonicMs, wallMs };
  }
  return lastUptime.uptimeMs;
}

/** The module takes a tenth as long to load as this library does, so it is not imported. */
function isClusterWorker(): boolean {
  return (process.getBuiltinModule?.('node:cluster') as { isWorker?: boolean } | undefined)?.isWorker === true;
}

let keptCount = 0;
let keeper: NodeJS.Timeout | undefined;

/** A backend's sockets and timers never hold the process, so whoever awaits one of its calls must. */
export function keepAlive<Result>(work: Promise<Result>): Promise<Result> {
  if (keptCount++ === 0) keeper = setInterval(() => {}, 60_000);
  return work.finally(letGo);
}

function letGo(): void {
  if (--keptCount === 0) clearInterval(keeper);
}
