// Thousands of boots at once in one process would make one another's replies late. A late reply tells the time only
// vaguely, so each would ask again, and make the rest later still. So boots take turns.
import { untilAborted } from '../shared/abort.js';
import { withTimeout } from '../shared/timeout.js';
import type { Settings } from './options.js';

const BOOTS_PER_TURN = 32;
/** Boots that wait for a fence, a slot or a silent server hold up the next turn for no longer than this. */
const TURN_LIMIT_MS = 100;

/** When the last turn starts, and when each of its boots ends. */
let turnStart = Promise.resolve();
let bootEnds: Promise<void>[] = [];
/** The same start, but within a limit. The boots of a turn share it, unless one has less patience. */
let wait: { end: Promise<void>; limitMs: number } | undefined;

/**
 * A boot stops waiting for its turn while half of its timeout is left. One that is aborted starts at once, since it is the
 * boot that reports the abort and cleans up.
 */
export function bootInTurn<Result>(
  boot: () => Promise<Result>,
  { signal, claimTimeoutMs }: Pick<Settings, 'signal' | 'claimTimeoutMs'>,
): Promise<Result> {
  if (bootEnds.length === BOOTS_PER_TURN) addTurn();
  const limitMs = claimTimeoutMs / 2;
  if (!wait || limitMs < wait.limitMs) wait = { end: withTimeout(turnStart, { limitMs, onTimeout: ignore }), limitMs };
  const done = untilAborted(wait.end, signal).then(boot, boot);
  bootEnds.push(done.then(ignore, ignore));
  return done;
}

function addTurn(): void {
  // Turns overlap, so that the process and the server work at the same time.
  const halfEnded = Promise.all(bootEnds.slice(0, BOOTS_PER_TURN / 2)).then(ignore);
  turnStart = turnStart.then(() => withTimeout(halfEnded, { limitMs: TURN_LIMIT_MS, onTimeout: ignore }));
  wait = undefined;
  bootEnds = [];
}

function ignore(): void {}
