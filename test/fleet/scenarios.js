// Faults that mean the same on every coordinator. Real processes share four slots, and every ID is checked.
import { expect, test } from 'vitest';
import { createFleet } from '../support/fleet.js';
import { times } from '../support/network.js';

const SLOT_COUNT = 4;

export function startFleet({ onTestFinished }, options, settings) {
  const fleet = createFleet({ claimTimeoutMs: 60_000, ...options }, settings);
  onTestFinished(fleet.stop);
  return fleet;
}

export const fill = (fleet, options) => times(SLOT_COUNT, () => fleet.boot(options));

/** `start(context)` gives `{ options, flush }` for a new coordinator. */
export function commonScenarios(start) {
  test('pods are killed and replaced, again and again: no duplicate', async (context) => {
    const fleet = startFleet(context, (await start(context)).options);
    await times(SLOT_COUNT + 1, async (seat) => {
      for (let life = 0; life < 3; life++) {
        const worker = await fleet.boot();
        await ((seat + life) % 3 ? worker.kill() : worker.close());
      }
    });
    expect(await fleet.stop()).toEqual([]);
  });

  test('a pod is paused past its lease and its slot is taken: no duplicate, and it moves on to another', async (context) => {
    const fleet = startFleet(context, (await start(context)).options);
    const [paused, other] = await fill(fleet);
    paused.pause();
    const successor = await fleet.boot({ slotRange: [paused.slots[0], paused.slots[0]] });
    paused.resume();
    await Promise.all([paused.issues(), successor.issues()]);

    await other.close();
    await Promise.all([paused.recovers(), successor.recovers()]);
    expect((await paused.status()).slots).not.toEqual(successor.slots);
    expect(await fleet.stop()).toEqual([]);
  });

  test('all data is flushed under a full pool, and new pods take the slots: no duplicate, and the old pods keep issuing', async (context) => {
    const { options, flush } = await start(context);
    await expectSafeLoss(startFleet(context, options), async () => flush);
  });
}

/** Newcomers take slots whose leases the coordinator has lost. `prepareLoss` runs first, and gives the loss. */
export async function expectSafeLoss(fleet, prepareLoss) {
  const lose = await prepareLoss();
  // With a past of seconds, the reserve has only a few ticks a second. The usual load would rightly be refused.
  const load = { idsPerSecond: 1000, burstSize: 500 };
  const holders = await fill(fleet, { load });
  // Paused, so that they cannot claim their slots again before the newcomers do.
  const quiet = holders.slice(0, 2);
  const newcomers = quiet.map(() => fleet.spawn());
  await Promise.all(newcomers.map((newcomer) => newcomer.claiming));
  const beginsAbove = await fleet.noteLeases(holders);
  for (const holder of quiet) holder.pause();
  await lose();
  await Promise.all(newcomers.map(beginsAbove));
  for (const holder of quiet) holder.resume();
  await Promise.all([...holders, ...newcomers].map((worker) => worker.issues()));
  expect(await fleet.stop()).toEqual([]);
  expect(holders.flatMap((holder) => holder.errors)).toEqual([]);
}

/** Sets the coordinator's clock back, and replaces a full pool of pods that issued right up to that moment. */
export async function expectSafeRollback(fleet, stepBack) {
  const holders = await fill(fleet);
  const successors = holders.map(() => fleet.spawn());
  await Promise.all(successors.map((successor) => successor.claiming));
  const beginsAbove = await fleet.noteLeases(holders.slice(1));
  stepBack();
  await Promise.all([holders[0].close(), ...holders.slice(1).map((holder) => holder.kill())]);
  await Promise.all(successors.map(beginsAbove));
  expect(await fleet.stop()).toEqual([]);
}
