import { rename } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { createFakeClock } from '../support/fake-clock.js';
import { temporaryDirectory } from '../support/process.js';
import { commonScenarios, expectSafeRollback, fill, startFleet } from './scenarios.js';

function start() {
  const directory = temporaryDirectory();
  // In one step, because a boot that meets a half-deleted directory is refused.
  return { options: { directory }, flush: () => rename(directory, temporaryDirectory()) };
}

describe.concurrent('a fleet on a directory', () => {
  commonScenarios(start);

  test("the host's clock steps back 5 s and every pod is replaced: each successor starts above its predecessor", async (context) => {
    const clock = await createFakeClock();
    await expectSafeRollback(startFleet(context, start().options, { clock }), () => clock.set(-5));
  });

  test("the host's clock is an hour back after a restart: a booting pod gets CLOCK_ROLLBACK until it is put right", async (context) => {
    const clock = await createFakeClock();
    const fleet = startFleet(context, start().options, { clock });
    await Promise.all((await fill(fleet)).map((worker) => worker.kill()));
    clock.set(-3600);
    expect(await fleet.spawn({ claimTimeoutMs: 5000 }).booted).toMatchObject({ code: 'CLOCK_ROLLBACK' });
    clock.set(0);
    await fleet.boot();
    expect(await fleet.stop()).toEqual([]);
  });
});
