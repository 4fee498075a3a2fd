// Scenarios with two primaries behind one address, and with data that comes back unannounced.

/** A holder that has run long enough for the replicas to have confirmed its primary. */
async function confirmedHolder(stage) {
  const holder = await stage.running();
  await stage.wait(4000);
  return holder;
}

/** The holder's connection stays with the old primary, and a newcomer finds the promoted replica. */
export const replicaPromoted = ({ topology = 'address', isNoticed = true } = {}) => ({
  topology,
  async play(stage) {
    const holder = await confirmedHolder(stage);
    const [replica] = stage.topology.replicas;
    // The worst moment: a call has just seen the answer to a probe, and raised the highest ceiling.
    await stage.nextReply(holder);
    replica.promote({ isNoticed });
    holder.cutFrom(replica.server);
    stage.stayOn(holder, stage.redis);
    stage.topology.leadTo(replica.server);
    stage.boot();
    await stage.wait(10_000);
  },
});

/** The replica is promoted just after it first attached, with data that tells of no replica. */
export const promotedBeforeItsFirstAnswer = {
  topology: 'address',
  async play(stage) {
    const [replica] = stage.topology.replicas;
    replica.detach();
    const holder = await confirmedHolder(stage);
    await stage.nextReply(holder);
    replica.attach();
    replica.promote({ isNoticed: false });
    stage.stayOn(holder, stage.redis);
    stage.topology.leadTo(replica.server);
    stage.boot();
  },
};

/** A holder on the promoted replica. The old primary has heard no call since the promotion. */
async function holderOnTheSuccessor(stage, beforePromotion) {
  const first = await confirmedHolder(stage);
  await beforePromotion?.();
  const [replica] = stage.topology.replicas;
  first.crash();
  replica.promote();
  stage.topology.leadTo(replica.server);
  const holder = await stage.running();
  await stage.wait(10_000);
  return holder;
}

/** The address goes back to the old primary, and the successor's holder is cut off for good. */
export const failback = ({ isReplicaAgain }) => ({
  topology: 'address',
  async play(stage) {
    const holder = await holderOnTheSuccessor(stage);
    await stage.wait(20_000);
    stage.isolate(holder);
    if (isReplicaAgain) stage.topology.regroup(stage.redis);
    stage.topology.leadTo(stage.redis);
    stage.boot();
    await stage.wait(isReplicaAgain ? 0 : 40_000);
  },
});

/** The same with the successor as a replica again, whose full sync only makes up for a reset of the count. */
export const failbackAfterAReset = ({ resetAgoMs }) => ({
  topology: 'address',
  async play(stage) {
    const holder = await holderOnTheSuccessor(stage, async () => {
      stage.redis.resetCounts();
      await stage.wait(resetAgoMs);
      // On a busy server, the count of commands soon passes where it was.
      if (resetAgoMs > 0) stage.redis.commandCount += 1e6;
    });
    stage.isolate(holder);
    stage.topology.regroup(stage.redis);
    stage.topology.leadTo(stage.redis);
    stage.boot();
  },
});

/** The replica is promoted while an old pod keeps the first format. Two new pods are then on different primaries. */
export const promotedInARollingUpgrade = {
  topology: 'address',
  async play(stage) {
    const old = await stage.running({ slot: 1, isIdle: true, isFirstRelease: true });
    const holder = await confirmedHolder(stage);
    const [replica] = stage.topology.replicas;
    old.crash();
    replica.promote();
    stage.stayOn(holder, stage.redis);
    stage.topology.leadTo(replica.server);
    stage.boot();
  },
};

/** The address goes back after a minute, and the holder's connection stays with the successor until it dials again. */
export const lateFailback = ({ wasInDoubt = false } = {}) => ({
  topology: 'address',
  async play(stage) {
    await holderOnTheSuccessor(stage);
    if (wasInDoubt) {
      const straggler = stage.stayOn(stage.boot({ slot: 1 }), stage.redis);
      await stage.nextReply(straggler);
      straggler.crash();
    }
    await stage.wait(55_000);
    await stage.nextDial(stage.world.pods[1]);
    stage.topology.leadTo(stage.redis);
    stage.boot();
    await stage.wait(50_000);
  },
});

/** The address follows 45 s late, so only a pod that dials often has left the old primary before its doubt ends. */
export const addressFollowsLate = {
  topology: 'address',
  async play(stage) {
    const holder = await confirmedHolder(stage);
    const [replica] = stage.topology.replicas;
    await stage.nextDial(holder);
    replica.promote();
    await stage.wait(53_000);
    stage.topology.leadTo(replica.server);
    stage.boot();
    await stage.wait(10_000);
  },
};

/** The only shard's replica takes over while cut off from its primary. One pod reaches each of them. */
export const oneShardTakenOver = {
  topology: 'one shard',
  async play(stage) {
    const [owner, successor] = stage.servers;
    const replica = stage.replicate(owner, successor);
    (await confirmedHolder(stage)).cutFrom(successor);
    replica.isSilent = true;
    stage.topology.promote(0, replica.data);
    stage.boot().cutFrom(owner);
  },
};

/** Old data comes back under the same replication ID. A running pod on another slot is the first to call. */
export const restoreBeforeAWitness = {
  async play(stage) {
    const witness = await stage.running({ slot: 1, isIdle: true });
    await stage.wait(2000);
    const snapshot = stage.redis.snapshot();
    const holder = await stage.running();
    await stage.wait(8000);
    stage.isolate(holder);
    stage.redis.load(snapshot);
    await stage.nextReply(witness);
    stage.boot();
  },
};

/** The same, but a newcomer is first and gets the holder's past. Neither makes an ID until the holder has called. */
export const restoreBeforeANewcomer = {
  hasOverlap: true,
  async play(stage) {
    const snapshot = await stage.freeSnapshot();
    const holder = await stage.running({ isIdle: true });
    await stage.wait(20_000);
    holder.pause();
    stage.redis.load(snapshot);
    const newcomer = await stage.running({ isIdle: true });
    holder.resume();
    await stage.nextReply(holder);
    holder.isIdle = false;
    newcomer.isIdle = false;
  },
};

/** Its replication ID is all zeros, before and after a restart that loses a lease. */
export const serverWithNoGeneration = {
  async play(stage) {
    const zeros = '0'.repeat(40);
    stage.redis.replicationId = zeros;
    const first = stage.boot();
    await stage.wait(5000);
    if (first.state !== 'running') return;
    first.close();
    await stage.wait(500);
    const snapshot = stage.redis.snapshot();
    stage.isolate(await stage.running());
    stage.redis.restart(snapshot);
    stage.redis.replicationId = zeros;
    stage.boot();
  },
};

/** Two servers copy each other's writes some time later, and both take them. */
export const activeReplicas = {
  topology: 'address',
  async play(stage) {
    const [replica] = stage.topology.replicas;
    replica.promote();
    for (const server of stage.servers) {
      server.role = 'active-replica';
      stage.stayOn(stage.boot(), server);
    }
  },
};
