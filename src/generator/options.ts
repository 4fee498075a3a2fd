import { hostname } from 'node:os';
import { COORDINATOR_KEYS, type CoordinatorOptions } from '../backends/kinds.js';
import type { Layout } from '../layout/layout.js';
import { type LayoutOption, resolveLayout } from '../layout/presets.js';
import { joinSlot, slotTotal } from '../layout/slot.js';
import { longestLeaseMsFor } from '../lease/lateness.js';
import type { LeaseSettings } from '../lease/lease.js';
import type { Pool } from '../lease/search.js';
import { defaultMaxStalenessMs } from '../protocol/reserve.js';
import { checkInteger, checkKeys, checkText, invalidOption, show } from '../shared/validate.js';
import type { WaitOptions } from './types.js';

export interface GeneratorOptions extends CoordinatorOptions {
  /** A preset's name, or the result of `defineLayout`. */
  layout?: LayoutOption | undefined;
  /** Keeps to the slots of one datacenter. */
  datacenter?: number | undefined;
  /** Keeps to one machine number; with `datacenter`, to one slot. */
  machine?: number | undefined;
  /** Keeps to the slots from the first to the last, inclusive. */
  slotRange?: readonly [first: number, last: number] | undefined;
  /** Slots held at once. Each adds a full sequence of IDs to every tick. Default 1. */
  slotCount?: number | undefined;
  /** Shown by `slotflake workers`, beside host and PID. */
  label?: string | undefined;
  /** How long the boot waits for the coordinator or for a free slot. Default 30000. */
  claimTimeoutMs?: number | undefined;
  /** The oldest time that an ID may carry during an outage. Default 1000, or 75000 if a tick is longer than 1 ms. */
  maxStalenessMs?: number | undefined;
  /** Aborts the boot, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface Settings extends LeaseSettings {
  claimTimeoutMs: number;
  maxStalenessMs: number;
  signal: AbortSignal | undefined;
}

export const GENERATOR_KEYS: readonly (keyof GeneratorOptions)[] = [
  ...COORDINATOR_KEYS,
  'layout',
  'datacenter',
  'machine',
  'slotRange',
  'slotCount',
  'label',
  'claimTimeoutMs',
  'maxStalenessMs',
  'signal',
];
const MAX_LABEL_CHARACTERS = 200;
/** One script renews them all, and Lua passes at most 8,000 arguments to a command. */
const MAX_SLOT_COUNT = 1024;
/** The longest delay that setTimeout honours. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export function readSettings(options: GeneratorOptions): Settings {
  checkKeys('the options', options, GENERATOR_KEYS);
  const layout = resolveGeneratingLayout(options.layout);
  const {
    slotCount = 1,
    label = '',
    claimTimeoutMs = 30_000,
    maxStalenessMs = defaultMaxStalenessMs(layout),
  } = options;
  const pool = poolOf(layout, options);
  return {
    layout,
    pool,
    slotCount: checkInteger('slotCount', slotCount, 1, Math.min(pool.size, MAX_SLOT_COUNT)),
    longestLeaseMs: longestLeaseMsFor(pool.size),
    holder: { host: hostname(), pid: process.pid, label: checkText('label', label, 0, MAX_LABEL_CHARACTERS) },
    claimTimeoutMs: checkInteger('claimTimeoutMs', claimTimeoutMs, 1, MAX_TIMEOUT_MS),
    maxStalenessMs: checkInteger('maxStalenessMs', maxStalenessMs, 0, Number.MAX_SAFE_INTEGER),
    signal: checkSignal(options.signal),
  };
}

export function resolveGeneratingLayout(option: LayoutOption | undefined): Layout {
  const layout = resolveLayout(option);
  if (slotTotal(layout) <= Number.MAX_SAFE_INTEGER) return layout;
  throw invalidOption('A generator takes a layout with at most 52 datacenter and machine bits.');
}

export function signalOf(options: WaitOptions | undefined): AbortSignal | undefined {
  if (options === undefined) return undefined;
  checkKeys('the options', options, ['signal']);
  return checkSignal(options.signal);
}

function checkSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  if (signal === undefined || (typeof signal?.aborted === 'boolean' && 'addEventListener' in signal)) return signal;
  throw invalidOption(`signal must be an AbortSignal, but got ${show(signal)}.`);
}

export function checkSlotField(layout: Layout, field: 'datacenter' | 'machine', value: unknown): number {
  return checkInteger(field, value, 0, 2 ** layout.bits[field] - 1);
}

/** The slots that `datacenter`, `machine` and `slotRange` all allow. */
function poolOf(layout: Layout, { datacenter, machine, slotRange }: GeneratorOptions): Pool {
  const machines = 2 ** layout.bits.machine;
  const lastSlot = slotTotal(layout) - 1;
  let { first, last } = checkSlotRange(slotRange, lastSlot);
  if (datacenter !== undefined) {
    const start = joinSlot(layout, checkSlotField(layout, 'datacenter', datacenter), 0);
    first = Math.max(first, start);
    last = Math.min(last, start + machines - 1);
  }
  const stride = machine === undefined ? 1 : machines;
  if (machine !== undefined) {
    const inFirstDatacenter = first - (first % machines) + checkSlotField(layout, 'machine', machine);
    first = inFirstDatacenter >= first ? inFirstDatacenter : inFirstDatacenter + machines;
  }
  if (first > last)
    throw invalidOption('No slot in slotRange has the given datacenter and machine.', 'Drop one of them.');
  return { first, size: Math.floor((last - first) / stride) + 1, stride, lastSlot };
}

function checkSlotRange(slotRange: unknown, lastSlot: number): { first: number; last: number } {
  if (slotRange === undefined) return { first: 0, last: lastSlot };
  if (!Array.isArray(slotRange) || slotRange.length !== 2) {
    throw invalidOption(`slotRange must be [first, last], but got ${show(slotRange)}.`);
  }
  const first = checkInteger('The first slot of slotRange', slotRange[0], 0, lastSlot);
  return { first, last: checkInteger('The last slot of slotRange', slotRange[1], first, lastSlot) };
}
