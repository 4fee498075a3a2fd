/** As `signal.throwIfAborted()`, which the signals of Jest 29's jsdom lack. */
export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw signal.reason;
}

/** Calls `onAbort` if the signal fires before the work has settled. */
export function watchingSignal<Result>(
  work: Promise<Result>,
  signal: AbortSignal | undefined,
  onAbort: (reason: unknown) => void,
): Promise<Result> {
  if (!signal) return work;
  const listener = () => onAbort(signal.reason);
  signal.addEventListener('abort', listener);
  return work.finally(() => signal.removeEventListener('abort', listener));
}

/** Rejects as soon as the signal fires. The work itself goes on. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    watchingSignal(work, signal, reject).then(resolve, reject);
    throwIfAborted(signal);
  });
}
