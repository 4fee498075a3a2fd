// Scenarios about who owns a tick: the reserve, and bursts.

const FINE = { tickMs: 1 };
/** Long enough for a pod to own several ticks in each second of the next minute. */
const PAST_MS = 10_000;

/** A pod with a past that is cut off, and so lives on its reserve. */
async function strandWithReserve(stage, options) {
  const pod = await stage.running({ ...FINE, isIdle: true, ...options });
  await stage.wait(PAST_MS);
  pod.isIdle = false;
  return stage.isolate(pod);
}

export const successorOfAStrandedPod = {
  async play(stage) {
    await strandWithReserve(stage);
    stage.boot(FINE);
  },
};

/** As above, but one of the two asks for an ID in each millisecond, as a server does, and so never borrows ticks. */
export const steadyCaller = (who) => ({
  async play(stage) {
    const options = { ...FINE, sequenceBits: 2 };
    const pods = { stranded: await strandWithReserve(stage, options), successor: stage.boot(options) };
    pods[who].isIdle = true;
    for (let waitedMs = 0; waitedMs < 12_000; waitedMs++) {
      pods[who].issue(1);
      await stage.wait(1);
    }
  },
});

/** The namespace moves to longer ticks, whose numbers start just above the old ones, while an old pod is cut off. */
export const migrationPastAStrandedPod = {
  async play(stage) {
    await strandWithReserve(stage);
    await stage.wait(3100);
    const oldTick = stage.world.timeBy(stage.redis.clock) + 5000 - stage.layout(FINE).epoch;
    const options = { tickMs: 2, epochShiftMs: -oldTick - 200 };
    const migrator = stage.migrate(options);
    await stage.until('the migration ends', () => migrator.outcome);
    stage.boot(options);
    await stage.wait(15_000);
  },
};

const BURSTS = { sequenceBits: 8, isIdle: true };

export const bursts = {
  async play(stage) {
    const neighbour = await stage.running({ ...BURSTS, slot: 1 });
    const pod = await stage.running(BURSTS);
    for (const count of [20, 100, 1000, 20]) {
      for (const each of [pod, neighbour]) {
        each.issue(count);
        each.take(count);
        await stage.wait(5);
      }
    }
  },
};

/** The host sleeps, and asks for an ID before any reply has told it the time. */
export const idJustAfterASuspension = {
  async play(stage) {
    const pod = await stage.running({ ...FINE, isIdle: true });
    pod.pause('suspended');
    await stage.wait(20_000);
    pod.resume();
    pod.issue(1);
  },
};

/** The only reply after a short sleep is too slow to show it. Then the reserve thins out, until IDs are as old as they may be. */
export const shortSleepBeforeAnOutage = {
  async play(stage) {
    const pod = await stage.running({ ...FINE, sequenceBits: 8, isIdle: true });
    await stage.wait(PAST_MS);
    await stage.nextReply(pod);
    pod.pause('suspended');
    await stage.wait(90);
    pod.resume();
    pod.link(stage.redis).replyDelayMs = 150;
    await stage.nextReply(pod);
    stage.isolate(pod);
    for (let waitedMs = 0; waitedMs < 600_000; waitedMs += 50) {
      pod.issue(1);
      await stage.wait(50);
    }
  },
};

/** Calls take so long to arrive that no reply can rule out more sleep than the pod's IDs may be old. */
export const sleepOfAStrictPodFarAway = {
  async play(stage) {
    const pod = await stage.running({ ...FINE, maxStalenessMs: 50, isIdle: true });
    pod.link(stage.redis).requestDelayMs = 80;
    pod.pause('suspended');
    await stage.wait(1000);
    pod.resume();
    await stage.wait(5000);
    stage.expect('the pod gets an ID', pod.issue(1) === 1);
  },
};
