import { EventEmitter } from 'node:events';
import type { Layout } from '../layout/layout.js';
import { splitSlot } from '../layout/slot.js';
import { runDetached } from '../shared/detached.js';
import type { System } from '../shared/system.js';
import { invalidOption, show } from '../shared/validate.js';
import type { GeneratorEvents, Listener } from './types.js';

type Name = keyof GeneratorEvents;

const NAMES: readonly Name[] = [
  'claimed',
  'lost',
  'released',
  'stale',
  'recovered',
  'clockRollback',
  'warning',
  'heartbeat',
];

/** Each event gets a microtask of its own, so that a listener that throws stops no heartbeat. */
function deliverSoon(deliver: () => void): void {
  runDetached(() => queueMicrotask(deliver));
}

/** Delivers a generator's events. */
export class Events {
  private emitter = new EventEmitter();
  /** What happened before the caller had a generator to listen to. Undefined once it has been delivered. */
  private backlog: (() => void)[] | undefined = [];

  on<N extends Name>(name: N, listener: Listener<N>): void {
    if (!NAMES.includes(name))
      throw invalidOption(`Unknown event ${show(name)}.`, `The events are: ${NAMES.join(', ')}.`);
    if (typeof listener !== 'function') {
      throw invalidOption(`A listener must be a function, but got ${show(listener)}.`);
    }
    this.emitter.on(name, listener);
  }

  off<N extends Name>(name: N, listener: Listener<N>): void {
    this.emitter.off(name, listener);
  }

  /** From now on its listeners, present and future, hear the other's events. */
  follow(other: Events): void {
    for (const name of NAMES) {
      for (const listener of this.emitter.listeners(name)) other.on(name, listener as Listener<Name>);
    }
    this.emitter = other.emitter;
  }

  isHeard(name: Name): boolean {
    return this.emitter.listenerCount(name) > 0;
  }

  emit<N extends Name>(name: N, event: GeneratorEvents[N]): void {
    const deliver = () => this.emitter.emit(name, event);
    if (this.backlog) this.backlog.push(deliver);
    else deliverSoon(deliver);
  }

  emitSlots(name: 'claimed' | 'lost' | 'released', layout: Layout, slots: readonly number[]): void {
    for (const slot of slots) this.emit(name, { slot, ...splitSlot(layout, slot) });
  }

  /** Starts delivery once the caller has had its turn to add listeners. */
  openSoon(system: System): void {
    system.setTimer(() => this.open(), 0);
  }

  open(): void {
    // Most generators have none, and a microtask costs a boot more than this look.
    const hasListeners = this.emitter.eventNames().length > 0;
    if (hasListeners) for (const deliver of this.backlog ?? []) deliverSoon(deliver);
    this.backlog = undefined;
  }
}
