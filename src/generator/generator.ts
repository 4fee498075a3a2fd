import { types } from 'node:util';
import { IdWriter } from '../issuer/writer.js';
import type { Layout } from '../layout/layout.js';
import { MAX_WAIT_MS } from '../protocol/constants.js';
import { epochError } from '../protocol/epoch.js';
import { SlotflakeError } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { checkInteger, invalidOption, show } from '../shared/validate.js';
import { Blocking } from './blocking.js';
import { Line } from './line.js';
import { signalOf } from './options.js';
import type { TickSource } from './tick-source.js';
import type { GeneratorEvents, GeneratorStatus, IdGenerator, Listener, WaitOptions } from './types.js';

/** In a burst, a position that was found this recently is still right. No host falls asleep and wakes so quickly. */
const SAME_MOMENT_MS = 0.01;
/** By this, no call comes just after another, so each reads the source's own clock. */
const NO_STOPWATCH = { monotonicMs: () => 0 };
const SHORTEST_BLOCK_MS = 0.25;
/** A renewal may bring a tick at any moment, so a waiting caller looks again this often. */
const POLL_MS = 20;
/** The 32-bit words of this many IDs fill the longest typed array. */
const MAX_TAKE = 2 ** 31 - 1;

/**
 * The members that every kind of generator has. They are arrow functions, so that each can be passed on alone. Its
 * fields are `#private`, so that logging it shows no password.
 */
export class Generator implements IdGenerator {
  readonly layout: Layout;
  next: () => bigint;
  nextString: () => string;
  nextAsync: (options?: WaitOptions) => Promise<bigint>;
  readonly #source: TickSource;
  readonly #blocking: Blocking;
  readonly #writer: IdWriter;
  readonly #line: Line;
  /** Reads the clock and makes sure of a position with room, or throws. */
  readonly #seek: () => void;
  #closing: Promise<void> | undefined;

  constructor(source: TickSource, system: System) {
    this.layout = source.layout;
    this.#source = source;
    this.#blocking = new Blocking(system);
    // V8 compiles a captured constant into the caller, which it cannot do with a field.
    const { issuer } = source;
    const writer = new IdWriter(source.layout, issuer);
    const stopwatch = source.followsMonotonicClock ? system : NO_STOPWATCH;
    const last = { seekMs: Number.NEGATIVE_INFINITY };
    const isInBurst = (monotonicMs: number) => {
      const sinceSeekMs = monotonicMs - last.seekMs;
      return sinceSeekMs > 0 && sinceSeekMs < SAME_MOMENT_MS && issuer.room > 0;
    };
    const seekAt = (monotonicMs: number) => {
      if (writer.seek(source.nowMs(monotonicMs))) last.seekMs = monotonicMs;
      else this.#seekOrBlock();
    };
    this.next = () => {
      const monotonicMs = stopwatch.monotonicMs();
      if (!isInBurst(monotonicMs)) seekAt(monotonicMs);
      return writer.next();
    };
    this.nextString = () => {
      const monotonicMs = stopwatch.monotonicMs();
      // The writer's digits beat `toString` only while they are in the processor's cache.
      if (isInBurst(monotonicMs)) return writer.nextString();
      seekAt(monotonicMs);
      return writer.next().toString();
    };
    const line = new Line({ catchUp: () => this.#catchUp(), seekOrDelayMs: () => this.#seekOrDelayMs() }, system);
    this.nextAsync = async (options) => {
      const signal = signalOf(options);
      const clockMs = source.nowMs();
      const needsNoWait = !signal?.aborted && line.letsPass(clockMs) && !source.catchUp() && writer.seek(clockMs);
      return needsNoWait ? writer.next() : line.join(() => writer.next(), signal);
    };
    this.#seek = () => {
      const monotonicMs = stopwatch.monotonicMs();
      if (!isInBurst(monotonicMs)) seekAt(monotonicMs);
    };
    this.#writer = writer;
    this.#line = line;
    source.events.openSoon(system);
  }

  ready = async (): Promise<void> => {
    if (this.#closing) throw closedError();
  };

  nextNumber = (): number => {
    if (this.layout.totalBits > 53) {
      throw invalidOption(
        `A number holds 53 bits, but this layout has ${this.layout.totalBits}.`,
        "Use next(), or the layout 'safe53'.",
      );
    }
    this.#seek();
    return Number(this.#writer.next());
  };

  fill = <Ids extends BigInt64Array | BigUint64Array>(array: Ids): Ids => {
    const isSigned = types.isBigInt64Array(array);
    if (!isSigned && !types.isBigUint64Array(array)) {
      throw invalidOption(`fill takes a BigInt64Array or a BigUint64Array, but got ${show(array)}.`);
    }
    const words = wordsOf(array);
    for (let index = 0; index < array.length; ) {
      this.#seek();
      index = this.#writer.fillSome(words, index, isSigned);
    }
    return array;
  };

  take = async (count: number, options?: WaitOptions): Promise<BigInt64Array | BigUint64Array> => {
    const signal = signalOf(options);
    checkInteger('count', count, 0, MAX_TAKE);
    const isSigned = this.layout.totalBits < 64;
    const array = isSigned ? new BigInt64Array(count) : new BigUint64Array(count);
    const words = wordsOf(array);
    let index = 0;
    const fillSome = () => {
      index = this.#writer.fillSome(words, index, isSigned);
      return index < count ? undefined : array;
    };
    return count === 0 ? array : this.#line.join(fillSome, signal);
  };

  status = (): GeneratorStatus => {
    const status = { ...this.#source.status(), issued: this.#source.issuer.issuedCount };
    return this.#closing ? { ...status, state: 'closed', slots: [], stalenessMs: 0, reserveMs: 0 } : status;
  };

  on = <Name extends keyof GeneratorEvents>(event: Name, listener: Listener<Name>): this => {
    this.#source.events.on(event, listener);
    return this;
  };

  off = <Name extends keyof GeneratorEvents>(event: Name, listener: Listener<Name>): this => {
    this.#source.events.off(event, listener);
    return this;
  };

  close = (): Promise<void> => {
    this.#source.events.open();
    this.#closing ??= this.#source.close();
    return this.#closing;
  };

  [Symbol.asyncDispose] = (): Promise<void> => this.close();

  #seekOrBlock(): void {
    const { issuer } = this.#source;
    // Only time spent blocking counts. A pause of the process is no reason to give up, and a faked clock never moves.
    let blockedMs = 0;
    for (;;) {
      const clockMs = this.#source.nowMs();
      if (this.#writer.seek(clockMs)) return;
      const error = this.#explain(clockMs);
      if (error) throw error;
      const waitMs = issuer.waitMs(clockMs);
      if (waitMs > MAX_WAIT_MS || blockedMs > MAX_WAIT_MS) throw tooFast();

      // If the last block was not enough, the clock is slow or stands still, so each is longer than the one before.
      const blockMs = Math.max(waitMs, blockedMs / 4, SHORTEST_BLOCK_MS);
      if (!this.#blocking.tryBlock(blockMs)) throw tooFast();
      blockedMs += blockMs;
    }
  }

  #catchUp(): Promise<void> | undefined {
    // Only a reading of the clock finds a jump.
    this.#source.nowMs();
    return this.#source.catchUp();
  }

  #seekOrDelayMs(): number {
    const { issuer } = this.#source;
    const clockMs = this.#source.nowMs();
    if (this.#writer.seek(clockMs)) return 0;
    const error = this.#explain(clockMs);
    if (error && error.code !== 'LEASE_EXHAUSTED' && error.code !== 'CLOCK_ROLLBACK') throw error;
    return Math.max(1, Math.min(issuer.waitMs(clockMs), POLL_MS));
  }

  #explain(clockMs: number): SlotflakeError | undefined {
    if (this.#closing) return closedError();
    return epochError(this.layout, clockMs) ?? this.#source.explain(clockMs);
  }
}

export function closedError(): SlotflakeError {
  return new SlotflakeError('CLOSED', 'This generator is closed.', { remedy: 'Create another.' });
}

function tooFast(): SlotflakeError {
  return new SlotflakeError('LEASE_EXHAUSTED', 'IDs are being taken faster than the ticks in hand allow.', {
    remedy: 'Use nextAsync() or take(), which wait, or raise slotCount.',
  });
}

function wordsOf(array: BigInt64Array | BigUint64Array): Int32Array {
  return new Int32Array(array.buffer, array.byteOffset, array.length * 2);
}
