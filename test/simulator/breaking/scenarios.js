// Short stories that the unbroken code survives. stage.js says how the pods behave.

/** The same scenario on the directory's ledger. */
export const inDirectory = (scenario) => ({ ...scenario, topology: 'directory' });

export const holderCutOff = {
  async play(stage) {
    stage.isolate(await stage.running());
    stage.boot();
  },
};

/** The pod's slot comes back to it while the pod that had it in between still uses its last tick. */
export const slotReturnsFromAStrandedPod = {
  async play(stage) {
    const first = await stage.running({ tickMs: 1000 });
    first.pause();
    stage.isolate(await stage.running({ tickMs: 1000 }));
    first.resume();
  },
};

/** Redis restarts from before the holder's claim, and another pod boots. */
export const grantForgotten = ({ redisLagMs = 0, podLagMs = 0, holder, isBlind = false } = {}) => ({
  async play(stage) {
    stage.redis.refusesInfo = isBlind;
    const snapshot = await stage.freeSnapshot();
    const pod = await stage.running(holder);
    await stage.wait(6000);
    await stage.nextReply(pod);
    stage.isolate(pod);
    stage.redis.restart(snapshot);
    stage.world.setClock(stage.redis, -redisLagMs);
    stage.boot({ clockOffsetMs: -podLagMs });
  },
});

/** Both clocks are far behind, and only the restored data knows the time. */
export const grantForgottenWithBothClocksBehind = {
  async play(stage) {
    stage.world.isBeyondClockLimit = true;
    const snapshot = await stage.freeSnapshot();
    stage.isolate(await stage.running());
    stage.redis.restart(snapshot);
    stage.world.setClock(stage.redis, -6000);
    stage.boot({ clockOffsetMs: -6000 });
  },
};

/** A pod that lost the slot long ago is the first to call after a flush. */
export const flushUnderRivals = {
  async play(stage) {
    const rival = await stage.running();
    rival.pause();
    stage.isolate(await stage.running());
    stage.redis.flush();
    rival.resume();
  },
};

export const rollbackBehindTheFence = {
  async play(stage) {
    const snapshot = await stage.freeSnapshot();
    stage.isolate(await stage.running());
    stage.redis.restart(snapshot);
    // One claim raises the fence, and one after the rollback takes `seen` down with it.
    for (const clockOffsetMs of [0, -6000]) {
      stage.world.setClock(stage.redis, clockOffsetMs);
      const passerby = stage.boot({ slot: 1, clockOffsetMs });
      await stage.nextReply(passerby);
      passerby.crash();
    }
    stage.redis.changeReplicationId();
    stage.boot({ clockOffsetMs: -6000 });
  },
};

export const rollbackUnderALease = {
  async play(stage) {
    const pod = await stage.running();
    stage.world.setClock(stage.redis, -2500);
    await stage.nextReply(pod);
    stage.isolate(pod);
    stage.boot();
  },
};

/** With no INFO, a lapsed lease gets a floor far above its ceiling. Then Redis forgets it. */
export const lossAfterALapse = {
  async play(stage) {
    stage.redis.refusesInfo = true;
    const pod = await stage.running();
    pod.pause();
    await stage.wait(4000);
    pod.resume();
    await stage.nextReply(pod);
    stage.isolate(pod);
    stage.redis.restart();
    stage.boot();
  },
};

/** A restart brings back the lease of a pod whose slot had moved on. */
export const oldLeaseRestored = ({ isBlind = false, redisLagMs = 0 } = {}) => ({
  async play(stage) {
    stage.redis.refusesInfo = isBlind;
    const first = await stage.running();
    const snapshot = stage.redis.snapshot();
    first.pause();
    stage.isolate(await stage.running());
    stage.redis.restart(snapshot);
    stage.world.setClock(stage.redis, -redisLagMs);
    first.resume();
  },
});

/** Redis's clock jumps, so the slot moves on while its holder believes in its lease. */
export const leaseEndsEarly = {
  async play(stage) {
    const first = await stage.running();
    first.pause();
    stage.world.setClock(stage.redis, 3500);
    stage.isolate(await stage.running());
    stage.redis.restart();
    first.resume();
  },
};

/** A rival gets a range after a flush, and at once a restart brings back the lease of a holder that has no INFO. */
export const twoLosses = ({ isRivalBlind, lagMs = 0 }) => ({
  async play(stage) {
    const rival = await stage.running({ refusesInfo: isRivalBlind });
    rival.pause();
    const holder = await stage.running({ refusesInfo: true });
    const snapshot = stage.redis.snapshot();
    holder.pause(lagMs > 0 ? 'frozen' : 'paused');
    stage.redis.flush();
    rival.resume();
    await stage.nextRange(rival);
    stage.isolate(rival);
    stage.redis.restart(snapshot);
    for (const owner of [stage.redis, holder]) stage.world.setClock(owner, -lagMs);
    holder.resume();
    // A frozen pod's timer is not due, but after a jump of its wall clock this renews at once.
    holder.take(1);
  },
});

/** A rival with INFO takes the slot as soon as it is free, and a restart brings back the holder's lease. */
export const blindLeaseRestoredAtItsEnd = {
  async play(stage) {
    await stage.freeSnapshot();
    const holder = await stage.running({ refusesInfo: true });
    const snapshot = stage.redis.snapshot();
    holder.pause('frozen');
    await stage.wait(3010);
    const rival = stage.boot();
    await stage.nextReply(rival);
    stage.isolate(rival);
    stage.redis.restart(snapshot);
    for (const owner of [stage.redis, holder]) stage.world.setClock(owner, -900);
    holder.resume();
    holder.take(1);
  },
};

export const successorWithALaterEpoch = {
  async play(stage) {
    const first = await stage.running();
    await stage.wait(3000);
    first.close();
    stage.boot({ epochShiftMs: 2000 });
  },
};

/** A newcomer pins its layout after a flush and is overruled, but its last grant is still on the way. */
export const pinOverruledLate = {
  async play(stage) {
    const pod = await stage.running();
    await stage.wait(3000);
    pod.pause();
    stage.redis.flush();
    const newcomer = stage.boot({ epochShiftMs: 7000 });
    // The pause puts a claim just before the fence, whatever the jitter of its heartbeats.
    await stage.wait(2000);
    newcomer.pause();
    await stage.wait(1800);
    newcomer.link(stage.redis).replyDelayMs = 1500;
    newcomer.resume();
    await stage.wait(110);
    pod.resume();
  },
};

/** A pod sleeps through a flush and the whole fence, and wakes to another layout with its reserve unspent. */
export const pinLostWhileAsleep = {
  async play(stage) {
    const pod = await stage.running({ tickMs: 1, isIdle: true });
    pod.pause();
    stage.redis.flush();
    await stage.running({ tickMs: 1, epochShiftMs: 8000 });
    pod.resume();
    await stage.nextReply(pod);
    pod.isIdle = false;
  },
};
