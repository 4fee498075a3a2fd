// Background work belongs to no caller. Its timers, sockets and promises would otherwise join the trace of whichever
// request set it off, and keep that request's data alive.
import { AsyncResource } from 'node:async_hooks';
import { MessageChannel, type MessagePort } from 'node:worker_threads';

/** At first this is the context of the import, which is a request's if the import was lazy. `startDetached` replaces it. */
let context = new AsyncResource('slotflake');
let replacing: Promise<void> | undefined;

/** For the boot of anything that works in the background. The first call in a thread waits a turn of the event loop. */
export async function startDetached<Result>(work: () => Promise<Result>): Promise<Result> {
  replacing ??= findEmptyContext().then((empty) => {
    context = empty;
  });
  await replacing;
  return runDetached(work);
}

/** For later background work, which it runs at once. */
export function runDetached<Result>(work: () => Result): Result {
  return context.runInAsyncScope(work);
}

/**
 * Node has no call that leaves every async context. But it builds a port that arrives in a message while none is
 * active, and runs that port's listeners in the context in which it was built.
 */
function findEmptyContext(): Promise<AsyncResource> {
  // Bun 1.2 never delivers the port, so a boot would wait for ever.
  if (process.versions.bun) return Promise.resolve(context);
  const carrier = new MessageChannel();
  const carried = new MessageChannel();
  return new Promise((resolve) => {
    carrier.port2.once('message', (port: MessagePort) => {
      carrier.port2.close();
      port.once('message', () => {
        port.close();
        resolve(new AsyncResource('slotflake'));
      });
    });
    carried.port1.postMessage(null);
    carrier.port1.postMessage(carried.port2, [carried.port2]);
  });
}
