import type { Layout } from '../layout/layout.js';
import { throwIfAborted, untilAborted, watchingSignal } from '../shared/abort.js';
import { runDetached } from '../shared/detached.js';
import { isError, SlotflakeError } from '../shared/errors.js';
import { keepAlive, nodeSystem } from '../shared/system.js';
import { checkKeys } from '../shared/validate.js';
import { bootGenerator } from './create.js';
import { Events } from './events.js';
import { closedError } from './generator.js';
import { GENERATOR_KEYS, type GeneratorOptions, resolveGeneratingLayout, signalOf } from './options.js';
import type { GeneratorEvents, GeneratorStatus, IdGenerator, Listener, WaitOptions } from './types.js';

/** After a failed boot the next one waits this long, so that a busy program with a wrong password does not flood Redis. */
const REBOOT_PAUSE_MS = 1000;

type Booter = (options: GeneratorOptions, events: Events) => Promise<IdGenerator>;

/**
 * A generator that exists before its boot, and boots when it is first used. As in `Generator`, its members are arrow
 * functions and its fields are `#private`.
 */
export class LazyGenerator implements IdGenerator {
  readonly #options: GeneratorOptions;
  readonly #onClose: () => void;
  readonly #bootWith: Booter;
  readonly #events = new Events();
  #booted: IdGenerator | undefined;
  #boot: { done: Promise<IdGenerator>; stop(reason: unknown): void } | undefined;
  #lastFailure: unknown;
  /** Set during the pause after a failed boot. */
  #pause: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: GeneratorOptions, onClose: () => void, bootWith: Booter = bootGenerator) {
    this.#bootWith = bootWith;
    this.#options = options;
    this.#onClose = onClose;
    this.#events.open();
  }

  get layout(): Layout {
    return this.#booted?.layout ?? resolveGeneratingLayout(this.#options?.layout);
  }

  ready = async (): Promise<void> => {
    const ids = await keepAlive(this.#start());
    await ids.ready();
  };

  readonly #nextOrRefuse = (): bigint => (this.#booted ?? this.#refuse()).next();

  next = this.#nextOrRefuse;

  readonly #nextStringOrRefuse = (): string => (this.#booted ?? this.#refuse()).nextString();

  nextString = this.#nextStringOrRefuse;

  nextNumber = (): number => (this.#booted ?? this.#refuse()).nextNumber();

  fill = <Ids extends BigInt64Array | BigUint64Array>(array: Ids): Ids => (this.#booted ?? this.#refuse()).fill(array);

  readonly #nextAsyncAfterBoot = (options?: WaitOptions): Promise<bigint> =>
    this.#booted?.nextAsync(options) ?? this.#awaitBoot(options).then((ids) => ids.nextAsync(options));

  nextAsync = this.#nextAsyncAfterBoot;

  take = (count: number, options?: WaitOptions): Promise<BigInt64Array | BigUint64Array> =>
    this.#booted?.take(count, options) ?? this.#awaitBoot(options).then((ids) => ids.take(count, options));

  status = (): GeneratorStatus => {
    if (this.#booted) return this.#booted.status();
    const state = this.#closing ? 'closed' : 'starting';
    return { state, slots: [], stalenessMs: 0, reserveMs: 0, clockSkewMs: 0, coordinator: null, issued: 0 };
  };

  on = <Name extends keyof GeneratorEvents>(event: Name, listener: Listener<Name>): this => {
    this.#events.on(event, listener);
    return this;
  };

  off = <Name extends keyof GeneratorEvents>(event: Name, listener: Listener<Name>): this => {
    this.#events.off(event, listener);
    return this;
  };

  close = (): Promise<void> => {
    this.#closing ??= this.#close();
    return this.#closing;
  };

  [Symbol.asyncDispose] = (): Promise<void> => this.close();

  async #close(): Promise<void> {
    this.#onClose();
    if (this.#booted) return this.#booted.close();
    this.#boot?.stop(closedError());
    // It may have been about to succeed.
    const ids = await this.#boot?.done.catch(() => undefined);
    await ids?.close();
  }

  /** Starts a boot unless one is under way or has succeeded. Throws at once for a wrong option. */
  #start(): Promise<IdGenerator> {
    if (this.#closing) throw closedError();
    if (this.#boot) return this.#boot.done;

    checkKeys('the options', this.#options, GENERATOR_KEYS);
    const userSignal = signalOf({ signal: this.#options.signal });
    throwIfAborted(userSignal);
    const controller = new AbortController();
    const boot = () => this.#bootWith({ ...this.#options, signal: controller.signal }, this.#events);
    const booting = this.#pause ? untilAborted(this.#pause, controller.signal).then(boot) : boot();
    const done = watchingSignal(booting, userSignal, (reason) => controller.abort(reason));
    done.then(
      (ids) => {
        if (!this.#closing) this.#adopt(ids);
      },
      (error) => {
        this.#boot = undefined;
        this.#lastFailure = error;
        this.#pause = runDetached(() => this.#pauseAfterFailure());
      },
    );
    this.#boot = { done, stop: (reason) => controller.abort(reason) };
    return done;
  }

  async #pauseAfterFailure(): Promise<void> {
    await new Promise<void>((resolve) => nodeSystem.setTimer(resolve, REBOOT_PAUSE_MS));
    this.#pause = undefined;
  }

  #adopt(ids: IdGenerator): void {
    this.#booted = ids;
    // The fastest members lose speed by going through this object. A test's spy on one is left in place.
    if (this.next === this.#nextOrRefuse) this.next = ids.next;
    if (this.nextString === this.#nextStringOrRefuse) this.nextString = ids.nextString;
    if (this.nextAsync === this.#nextAsyncAfterBoot) this.nextAsync = ids.nextAsync;
  }

  /** The caller's signal ends its own wait, and not the boot that others may be waiting for. */
  async #awaitBoot(options: WaitOptions | undefined): Promise<IdGenerator> {
    const signal = signalOf(options);
    throwIfAborted(signal);
    return keepAlive(untilAborted(this.#start(), signal));
  }

  #refuse(): never {
    this.#start();
    const failure = isError(this.#lastFailure) ? ` Its last boot failed: ${this.#lastFailure.message}` : '';
    throw new SlotflakeError('NOT_READY', `This generator has no slot yet.${failure}`, {
      remedy: 'Await its ready() at start-up, or use nextAsync(), which waits.',
      cause: this.#lastFailure,
    });
  }
}
