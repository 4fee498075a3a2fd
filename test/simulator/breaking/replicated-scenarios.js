// Scenarios with two primaries at once, or with a quorum.

/** The holder is left with the old primary and the one sentinel that never hears of the failover. */
export const sentinelSplitBrain = {
  topology: 'sentinel',
  async play(stage) {
    const [stale, ...others] = stage.topology.sentinels;
    const snapshot = await stage.freeSnapshot();
    (await stage.running()).cutFrom(...others);
    const term = stage.topology.promote(stage.servers[1], snapshot);
    for (const sentinel of others) sentinel.learn(term);
    stage.boot().cutFrom(stale);
  },
};

/** One sentinel knows of the failover long before the others, and a newcomer hears from it first. */
export const sentinelAheadOfTheRest = {
  topology: 'sentinel',
  async play(stage) {
    const [early, ...others] = stage.topology.sentinels;
    const snapshot = await stage.freeSnapshot();
    const holder = (await stage.running()).cutFrom(early);
    const term = stage.topology.promote(stage.servers[1], snapshot);
    early.learn(term);
    const newcomer = stage.boot();
    for (const sentinel of others) newcomer.link(sentinel).replyDelayMs = 20;
    await stage.wait(6000);
    stage.isolate(holder);
    for (const sentinel of others) sentinel.learn(term);
  },
};

/** A late claim shows a server its new replication ID, long before its term begins. */
export const lateClaimOnTheNextPrimary = {
  topology: 'sentinel',
  async play(stage) {
    const { topology, redis, servers, world } = stage;
    const announce = (term) => topology.sentinels.map((sentinel) => sentinel.learn(term));
    const snapshot = await stage.freeSnapshot({ slot: 1 });
    const link = world.pods[0].link(redis);
    announce(topology.promote(servers[1], snapshot));
    const holder = await stage.running();
    const term = topology.promote(redis, snapshot);
    link.repeat(link.sent[0]);
    await stage.wait(6000);
    stage.isolate(holder);
    announce(term);
    stage.boot();
  },
};

/** The holder is left with the old owner and one other primary, neither of which hears of the failover. */
export const clusterSplitBrain = {
  topology: 'cluster',
  async play(stage) {
    const [oldOwner, stale, ...others] = stage.servers;
    const snapshot = await stage.freeSnapshot();
    (await stage.running()).cutFrom(...others);
    stage.topology.promote(0, snapshot);
    for (const node of others) node.learn(stage.topology.config);
    stage.boot().cutFrom(oldOwner, stale);
  },
};

export const slotFreeOnAMinority = {
  topology: 'quorum',
  async play(stage) {
    const [first, , third] = stage.servers;
    (await stage.running()).cutFrom(first);
    stage.boot().cutFrom(third);
  },
};

export const memberWithAFastClock = {
  topology: 'quorum',
  async play(stage) {
    const pod = await stage.running();
    stage.world.setClock(stage.redis, 5000);
    await stage.nextReply(pod);
    stage.isolate(pod);
    stage.boot().cutFrom(stage.redis);
  },
};

/** For one running pod, the second member's name starts to lead to the first member. */
export const twoNamesForOneMember = {
  topology: 'quorum',
  async play(stage) {
    const [first, ...others] = stage.servers;
    const pod = await stage.running({ members: [...stage.servers] });
    pod.members[1] = first;
    pod.cutFrom(...others);
    stage.boot().cutFrom(first);
  },
};

/** A pod wins the slot on one member, and later on all. Then whatever it sent in between arrives again. */
export const partialWinThenFullWin = {
  topology: 'quorum',
  async play(stage) {
    const holder = (await stage.running()).cutFrom(stage.redis);
    const rival = stage.boot();
    await stage.wait(5000);
    holder.close();
    await stage.until('the rival runs', () => rival.state === 'running');
    stage.isolate(rival);
    stage.repeatReleases(rival);
    stage.boot();
  },
};

export const singlePodOnAMember = {
  topology: 'quorum',
  async play(stage) {
    (await stage.running()).cutFrom(stage.redis);
    stage.boot({ members: [stage.redis] });
  },
};

export const quorumPodAroundASingleRedis = {
  topology: 'quorum',
  async play(stage) {
    await stage.running({ members: [stage.redis] });
    stage.boot();
  },
};
