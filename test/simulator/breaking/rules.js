import * as halves from './halves-scenarios.js';
import * as lateness from './lateness-scenarios.js';
import * as postgres from './postgres-scenarios.js';
import * as released from './release-scenarios.js';
import * as replicated from './replicated-scenarios.js';
import * as reserve from './reserve-scenarios.js';
import * as restored from './restore-scenarios.js';
import * as scenarios from './scenarios.js';
import * as starter from './starter-scenarios.js';

const patcher = (file) => (text, replacement) => [file, text, replacement];
const common = patcher('lua/common.lua');
const claim = patcher('lua/claim.lua');
const choose = patcher('lua/choose.lua');
const release = patcher('lua/release.lua');
const holdings = patcher('src/issuer/holdings.ts');
const generator = patcher('src/generator/generator.ts');
const issuer = patcher('src/issuer/issuer.ts');
const writer = patcher('src/issuer/writer.ts');
const lease = patcher('src/lease/lease.ts');
const clock = patcher('src/lease/clock.ts');
const search = patcher('src/lease/search.ts');
const quorum = patcher('src/lease/quorum.ts');
const majority = patcher('src/protocol/majority.ts');
const ledger = patcher('src/backends/ledger/claim.ts');
const ledgerRelease = patcher('src/backends/ledger/release.ts');
const rows = patcher('src/backends/postgres/rows.ts');
const store = patcher('src/backends/postgres/store.ts');
const elected = patcher('src/backends/redis/transport/elected.ts');
const sentinel = patcher('src/backends/redis/transport/sentinel.ts');
const cluster = patcher('src/backends/redis/transport/cluster.ts');
const plan = patcher('src/admin/migrate/plan.ts');

/** The issuer's own checks would stop some broken rules short of the duplicate that they are there to prevent. */
export const WITHOUT_INVARIANTS = ['src/shared/invariant.ts', 'if (!holds)', 'if (false)'];

const { grantForgotten, holderCutOff, inDirectory, oldLeaseRestored, twoLosses } = scenarios;
const { idleHolderWithinATick, successorWithinATick } = released;
const { restoreBeforeANewcomer } = restored;
const rule = (name, scenario, ...patches) => ({ name, scenario, patches, harm: 'duplicate' });
/** Without it IDs stay unique, but pods stop or wait when they need not. */
const availabilityRule = (...parts) => ({ ...rule(...parts), harm: 'outage' });
/** Without it IDs stay unique, but carry a wrong time. */
const dateRule = (...parts) => ({ ...rule(...parts), harm: 'date' });

const LATEST_CLOCK = 'fenceAbove(math.max(nowMs, wallMs, seenMs))';
const RAISE_FENCE = 'fenceMs = math.max(fenceMs, forgottenUntilMs)\n';
const CEILING = 'math.max(old.ceilingMs, nowMs + HORIZON_MS)';
const SELF_FENCE = 'floorMs = math.max(floorMs, forgottenUntilMs + HORIZON_MS + 1)';
const IS_LIVE = 'old.expiresAtMs >= math.max(nowMs, tonumber(expectedNowMs)) + MARGIN_MS';
const LEASE_MAY_SHRINK = claim('isRenewal and old.expiresAtMs or 0', '0');
const IS_HANDED_ON = 'entry.token == RELEASED and tonumber(entry.lastUsed) < nowMs';
const LEDGER_HANDS_ON = 'entry.token === null && entry.lastUsedMs < nowMs';
/** For a rule that the witness would make up for, when the pod that was granted more is the first to call. */
const NO_WITNESS = claim('if not isShown and', 'if false and');

/** A boot waits for a reply from after the fence, which would hide a range that came too early. */
const EAGER_BOOT = ['src/lease/reading.ts', ' && grant.floorMs <= nowMs', ''];

/** Frees some claims from both parts of the fence: the floor, and the wait for a range. */
const exemptFromFence = (condition) => [
  claim(
    'math.max(old.nextFloorMs, fenceMs + 1)',
    `(${condition}) and old.nextFloorMs or math.max(old.nextFloorMs, fenceMs + 1)`,
  ),
  claim('= isWithheld and', `= isWithheld and not (${condition}) and`),
];

const PINS = [
  rule('Another layout is refused', scenarios.successorWithALaterEpoch, claim('pinnedLayout ~= layout', 'false')),
  rule(
    'Another quorum size is refused',
    replicated.singlePodOnAMember,
    claim('pinnedQuorumSize ~= quorumSize', 'false'),
  ),
  rule(
    'A range stays empty while the pin can be overruled',
    scenarios.pinOverruledLate,
    claim('isWithheld = nowMs <= pinOpenUntilMs or nowMs <= fenceMs', 'isWithheld = false'),
    EAGER_BOOT,
  ),
  rule(
    'A generator that is told of a mismatch stops at once',
    scenarios.pinLostWhileAsleep,
    lease("this.problem?.code === 'LAYOUT_MISMATCH'", 'false'),
  ),
  rule(
    'A migration allows for the old reserve',
    reserve.migrationPastAStrandedPod,
    plan('? 0 : MAX_ADVANCE_MS', '? 0 : 0'),
  ),
];

const FENCE = [
  rule(
    'The horizon is the same for every pod',
    grantForgotten({ holder: { label: 'patient' } }),
    claim('local nowMs = ', "if string.find(holder, 'patient') then HORIZON_MS = 10000 end\nlocal nowMs = "),
  ),
  rule(
    'A new generation makes the state suspect',
    grantForgotten(),
    claim('generation ~= storedGeneration', 'isMissing'),
  ),
  rule(
    'A generation of zeros is refused',
    halves.serverWithAConstantId({ replicationId: '0'.repeat(40) }),
    claim("not string.find(generation, '[^0]')", 'false'),
  ),
  rule(
    'A run ID stands in for the generation only if it is a random one',
    halves.serverWithAConstantId({ showsOnlyRunId: true, runId: 'serverless' }),
    common("#runId == 40 and string.find(runId, '^%x+$') and", ''),
  ),
  rule('A role other than master is refused', halves.activeReplicas, claim("role ~= 'master'", 'false')),
  rule('A suspect state raises the fence', scenarios.flushUnderRivals, claim(RAISE_FENCE, ''), NO_WITNESS),
  rule(
    'The fence includes the margin',
    grantForgotten({ redisLagMs: 900, podLagMs: 900 }),
    common('timeMs + HORIZON_MS + MARGIN_MS', 'timeMs + HORIZON_MS'),
  ),
  rule(
    "The fence heeds Redis's clock",
    grantForgotten({ podLagMs: 5000 }),
    claim(LATEST_CLOCK, LATEST_CLOCK.replace('nowMs, ', '')),
  ),
  rule(
    "The fence heeds the caller's clock",
    grantForgotten({ redisLagMs: 5000 }),
    claim(LATEST_CLOCK, LATEST_CLOCK.replace('wallMs, ', '')),
  ),
  rule(
    'The fence heeds the time of the last call',
    scenarios.grantForgottenWithBothClocksBehind,
    claim(LATEST_CLOCK, LATEST_CLOCK.replace(', seenMs', '')),
  ),
  rule(
    'The fence is never lowered',
    scenarios.rollbackBehindTheFence,
    claim(RAISE_FENCE, 'fenceMs = forgottenUntilMs\n'),
  ),
  rule('The fence binds renewals', oldLeaseRestored(), ...exemptFromFence('isRenewal')),
  rule(
    'The fence binds a holder that says its lease is good',
    scenarios.leaseEndsEarly,
    ...exemptFromFence('tonumber(expectedNowMs) < tonumber(string.match(knownRanges, "(%d+) %a") or 0)'),
  ),
  rule(
    'A ceiling is never lowered',
    scenarios.rollbackUnderALease,
    claim(CEILING, 'nowMs + HORIZON_MS'),
    LEASE_MAY_SHRINK,
  ),
  rule(
    'A ceiling never reaches beyond the horizon',
    scenarios.lossAfterALapse,
    claim(SELF_FENCE, `${SELF_FENCE} ceilingMs = floorMs + 1000`),
  ),
  rule('A pod that was granted more than is stored raises the fence', restored.restoreBeforeAWitness, NO_WITNESS),
];

const DISPUTES = [
  rule(
    'Dispute: a pod gives up a slot on which another has its milliseconds',
    restoreBeforeANewcomer(),
    lease('disputed.size > 0', 'false'),
  ),
  rule(
    'Dispute: it does so whatever the fence',
    restoreBeforeANewcomer({ hasWitness: true }),
    claim('if not isOwn then', 'if not isOwn and knownCeilingMs > fenceMs then'),
  ),
  rule(
    "Dispute: a rival's former range counts",
    restoreBeforeANewcomer({ hasWitness: true, hasRenewed: true }),
    claim('isPresentRival or isFormerRival', 'isPresentRival'),
  ),
  availabilityRule(
    'Dispute: an earlier holder is no rival',
    restored.earlierHolderComesBack,
    claim('not isEarlierHolder and', ''),
  ),
  availabilityRule(
    'Dispute: nor is a holder in the other half',
    halves.slotTakenInTheOtherHalf,
    claim('canMeet(knownHalf, entry.half) and', ''),
  ),
];

const RELEASE = [
  rule('A release checks the token', released.releaseArrivesTwice, release('entry.token == token', 'true')),
  rule(
    'A generator stops before it releases',
    released.closeAndGoOn,
    lease('this.stop();\n\n    const isReleased', 'this.isStopped = true;\nconst isReleased'),
  ),
  rule(
    'A token is never used again',
    released.releaseArrivesTwice,
    lease('system.uniqueToken()', 'settings.holder.host'),
  ),
  rule(
    'Release: only a released range is handed on',
    reserve.successorOfAStrandedPod,
    claim(IS_HANDED_ON, 'tonumber(entry.lastUsed) < nowMs'),
  ),
  rule(
    "Release: the next holder is told the time of the last holder's last ID",
    successorWithinATick(),
    claim('entry.ceilingMs + 1), entry.lastUsed', "entry.ceilingMs + 1), '0'"),
  ),
  rule('Release: it uses only later ticks', successorWithinATick(), holdings(' && startMs > range.afterMs', '')),
  rule(
    'Release: every grant repeats that time',
    released.successorOnAnotherMajority,
    claim('entry.floorMs, entry.after', "entry.floorMs, '0'"),
  ),
  rule(
    'Release: a holder that made no ID passes that time on',
    idleHolderWithinATick(),
    release('digits(lastUsedMs)', 'digits(lastIdMs)'),
  ),
  rule(
    'Release: the ceiling goes no lower than that time, for pods that take no range on',
    idleHolderWithinATick({ isPrevious: true }),
    release('math.max(lastUsedMs, entry.floorMs - 1)', 'math.max(lastIdMs, entry.floorMs - 1)'),
  ),
  rule(
    "Release: a quorum takes the latest of its shares' times",
    released.successorOnAnotherMajority,
    majority('Math.max(...shares.map((share) => share.afterMs))', 'Math.min(...shares.map((share) => share.afterMs))'),
  ),
  rule(
    'Release: so do ranges that are joined',
    released.slotReturnsWithinATick,
    holdings('previous.afterMs = Math.max(previous.afterMs, afterMs);', ''),
  ),
  availabilityRule('Release: the range is handed on', released.restartKeepsTheReserve, claim(IS_HANDED_ON, 'false')),
  availabilityRule(
    'Release: unless its last ID lies ahead',
    released.lastIdLiesAhead,
    claim(IS_HANDED_ON, 'entry.token == RELEASED'),
  ),
];

const NO_INFO = [
  rule('No INFO: a claim fences itself', grantForgotten({ isBlind: true }), claim(SELF_FENCE, '')),
  rule(
    'No INFO: that fence is two horizons ahead',
    twoLosses({ isRivalBlind: true }),
    claim(SELF_FENCE, SELF_FENCE.replace('HORIZON_MS + ', '')),
    NO_WITNESS,
  ),
  rule('No INFO: only a live lease skips it', oldLeaseRestored({ isBlind: true }), claim(IS_LIVE, 'true')),
  rule(
    'No INFO: live with the margin to spare',
    twoLosses({ isRivalBlind: false, lagMs: 990 }),
    claim(IS_LIVE, IS_LIVE.replace(' + MARGIN_MS', '')),
  ),
  rule(
    "No INFO: live by the caller's clock too",
    oldLeaseRestored({ isBlind: true, redisLagMs: 9500 }),
    claim(IS_LIVE, 'old.expiresAtMs >= nowMs + MARGIN_MS'),
  ),
  rule("No INFO: a lease's end never falls", lateness.longLeaseComesBack, LEASE_MAY_SHRINK),
  rule(
    'No INFO: the ceiling of a long lease still reaches only a horizon',
    lateness.longLeaseIsFlushed,
    claim(CEILING, 'math.max(old.ceilingMs, nowMs + tonumber(blindLeaseMs) - MARGIN_MS)'),
  ),
  availabilityRule('No INFO: a pod that is always late asks for a longer lease', lateness.frozenBetweenRequests, [
    'src/lease/lateness.ts',
    'this.lateCount < 2',
    'true',
  ]),
  rule(
    'Mixed INFO: a range stays empty until the fence',
    twoLosses({ isRivalBlind: false }),
    claim(' or nowMs <= fenceMs', ''),
  ),
  rule(
    "Mixed INFO: a slot is free only after its lease's own expiry",
    scenarios.blindLeaseRestoredAtItsEnd,
    claim('elseif expiresAtMs >= nowMs', 'elseif ceilingMs >= nowMs'),
  ),
];

const WITH_SEQUENCE = { sequenceBits: 2 };
const HALVES = [
  rule(
    'Halves: a primary that may have a replica grants a half',
    halves.replicaPromoted(WITH_SEQUENCE),
    claim("isHalved and ownHalf or 'whole'", "'whole'"),
  ),
  rule(
    'Halves: another process takes the other half',
    halves.replicaPromoted(WITH_SEQUENCE),
    claim('process ~= halfProcess', 'not halfProcess'),
  ),
  rule(
    'Halves: a new generation in the same process keeps its half',
    halves.promotedJustAfterAttaching,
    claim('readRunId() or generation', 'generation'),
  ),
  rule(
    'Halves: the half is stored before there is a replica',
    halves.promotedJustAfterAttaching,
    claim('generation ~= halfGeneration then', "generation ~= halfGeneration and string.find(info, 'active:1') then"),
  ),
  rule(
    'Halves: the half has a record of its own, which the previous release does not touch',
    halves.previousReleaseSeesTheFailover,
    claim('generation ~= halfGeneration', 'generation ~= storedGeneration'),
  ),
  rule('Halves: a namespace is halved for good', halves.backlogExpires, claim("set('halved', '1')", '')),
  rule(
    'Halves: then callers with voters get the half too',
    halves.directPodAmongSentinelPods,
    claim('isHalved and ownHalf', 'isHalved and not isVoted and ownHalf'),
  ),
  rule(
    'Halves: the only shard of a Cluster has no voters',
    halves.oneShardTakenOver,
    cluster('isVoted: view.voters.length > 0', 'isVoted: true'),
  ),
  rule(
    'Halves: the sequence stays within the half',
    halves.replicaPromoted(WITH_SEQUENCE),
    issuer("range.half === 'whole' ? this.wholeSize : this.halfSize", 'this.wholeSize'),
  ),
  rule(
    'Halves: the high half has the top bit',
    halves.replicaPromoted(WITH_SEQUENCE),
    writer("half === 'high' ? this.highHalf : 0", '0'),
  ),
  rule(
    'Halves: with no sequence bits, the ticks are halved',
    halves.replicaPromoted(),
    holdings('layout.bits.sequence === 0', 'false'),
  ),
  rule(
    'Halves: only ranges of the same half are joined',
    halves.holderChangesHalves,
    holdings('(range) => range.half === half', '() => true'),
  ),
  rule(
    'Halves: in a quorum each needs a majority of its own',
    halves.memberWithTwoPrimaries,
    majority("share.half === half || share.half === 'whole'", 'true'),
  ),
  availabilityRule(
    'Halves: a range of the other half is no sign of a loss',
    halves.podFollowsTheAddress,
    claim(' and canMeet(knownHalf, half)', ''),
  ),
];

const TICKS = [
  rule(
    'A tick is never granted above its range',
    holderCutOff,
    holdings('&& grantedMs <= range.ceilingMs', '&& grantedMs <= range.ceilingMs + 1000'),
    holdings('grantedMs > this.latestCeilingMs', 'false'),
  ),
  rule(
    'A tick is never granted below its range',
    reserve.successorOfAStrandedPod,
    holdings('range.floorMs <= grantedMs && ', ''),
    holdings('grantedMs < this.earliestFloorMs', 'startMs < this.earliestFloorMs'),
  ),
  rule(
    'The usual step ends at the ceiling',
    reserve.steadyCaller('stranded'),
    issuer('Math.min(this.tickAt(range.ceilingMs), this.finalTick)', 'this.finalTick'),
  ),
  rule(
    'The usual step takes no reserve tick',
    reserve.steadyCaller('successor'),
    issuer(' && (clockTick & (RESERVE_STRIDE - 1)) !== 0', ''),
  ),
  rule(
    'An old range is never stretched',
    scenarios.slotReturnsFromAStrandedPod,
    holdings(' && floorMs <= previous.ceilingMs + 1', ''),
  ),
  rule(
    'One millisecond decides a long tick',
    scenarios.slotReturnsFromAStrandedPod,
    holdings('range.floorMs <= grantedMs', 'range.floorMs < grantedMs + this.layout.tickMs'),
  ),
  rule(
    "A range does not give an earlier holder's reserve",
    reserve.successorOfAStrandedPod,
    holdings('startMs - advanceMs(tick)', 'startMs <= this.latestCeilingMs ? startMs : startMs - advanceMs(tick)'),
  ),
  dateRule(
    'No tick is used while the host may have slept for longer than maxStalenessMs',
    reserve.idJustAfterASuspension,
    issuer('this.limits.maxStalenessMs - lagMs', 'this.limits.maxStalenessMs'),
  ),
  dateRule(
    'A short sleep that a slow reply cannot rule out still counts against maxStalenessMs',
    reserve.shortSleepBeforeAnOutage,
    clock('Math.min(this.maybeAsleepMs(sent), highestMs - this.offsetMs)', '0'),
  ),
  availabilityRule(
    'A doubt of up to 100 ms that a reply leaves stops no pod',
    reserve.sleepOfAStrictPodFarAway,
    clock('doubtMs > QUICK_ROUND_TRIP_MS', 'true'),
  ),
];

const STARTER_SLOTS = [
  rule(
    'Starter slots: a new namespace stores when it began',
    starter.newFleetOnAnEmptyServer,
    claim('  createdMs = nowMs\n', ''),
    claim("set('created', now)", ''),
  ),
  rule(
    'Starter slots: the backend takes the kind that suits its age',
    starter.newFleetOnAnEmptyServer,
    choose('(ageMs < YOUNG_FOR_MS)', 'true'),
  ),
  rule(
    'Starter slots: an old namespace prefers the others',
    starter.newFleetOnAnEmptyServer,
    search('[isOther, isStarter]', '[isStarter, isOther]'),
  ),
  rule(
    'Starter slots: a quorum has the age of its majority',
    starter.oneMemberIsYoung,
    quorum('{ ageMs, avoided }', '{ avoided }'),
  ),
  availabilityRule(
    'Starter slots: a namespace that outgrows them is old',
    starter.layoutIsOutgrown,
    claim("set('created', '0')", ''),
  ),
  rule(
    'Starter slots: but not for a part of the layout',
    starter.partOfTheLayoutIsOutgrown,
    search(' && size === lastSlot + 1', ''),
  ),
  availabilityRule(
    "Starter slots: the layout's last slot comes last",
    starter.lastSlotIsLeftAlone,
    search('slot !== lastSlot && !isStarterSlot(slot)', '!isStarterSlot(slot)'),
  ),
];

const WRITER = [
  rule(
    'Writer: all the IDs of a step are taken from the issuer',
    reserve.bursts,
    writer('handOut(count)', 'handOut(1)'),
  ),
  rule('Writer: a burst leaves a tick that is full', reserve.bursts, generator(' && issuer.room > 0', '')),
  rule('Writer: a step ends within its tick', reserve.bursts, writer('issuer.room, leftInBlock', 'leftInBlock')),
];

const VOTES = [
  rule(
    'Sentinel: a majority names the primary before a claim',
    replicated.sentinelAheadOfTheRest,
    elected('known ?? (await this.electorate.poll())', 'await this.electorate.first()'),
    sentinel(
      '  close(): void {',
      `async first() {
        const { termName, primary } = await Promise.any(this.listed.map((at) => this.voteOf(this.sentinels.at(at))))
          .catch((error) => Promise.reject(error.errors[0]));
        return { term: { name: termName, isVoted: true }, server: this.primaries.announced(primary) };
      }
      close(): void {`,
    ),
    cluster('  close(): void {', 'first() { return this.poll(); }\n close(): void {'),
  ),
  rule(
    'Sentinel: the term is checked after a claim',
    replicated.sentinelSplitBrain,
    elected('after = await this.electorate.poll()', 'after = before'),
  ),
  rule(
    'Sentinel: one sentinel is not enough',
    replicated.sentinelSplitBrain,
    sentinel('voters.size > total / 2', 'true'),
  ),
  rule(
    'Sentinel: a new term makes the state suspect',
    replicated.lateClaimOnTheNextPrimary,
    claim('term ~= storedTerm', 'false'),
  ),
  rule(
    "Cluster: the owner's own word is not enough",
    replicated.clusterSplitBrain,
    cluster(
      '(await this.askVoters()) ?? (await this.askAll())',
      'await this.viewOf((this.view ?? (await this.firstView())).owner.server())',
    ),
  ),
  rule(
    'Cluster: one other primary is not enough',
    replicated.clusterSplitBrain,
    cluster('voters.size > voterCount / 2', 'true'),
  ),
];

const QUORUM = [
  rule(
    'Quorum: a slot takes a majority',
    replicated.slotFreeOnAMinority,
    quorum('majorityGrants(shares, majority)', 'majorityGrants(shares, 1)'),
  ),
  rule(
    'Quorum: each millisecond takes a majority',
    replicated.memberWithAFastClock,
    majority('reachedByMajority(begun, majority,', 'reachedByMajority(shares, 1,'),
  ),
  rule('Quorum: the members are distinct', replicated.twoNamesForOneMember, quorum('return !isTwin', 'return true')),
  rule(
    'Quorum: a partial win is not released',
    replicated.partialWinThenFullWin,
    quorum(
      'if (!Array.isArray(replies)) return replies;',
      `if (!Array.isArray(replies)) return replies;
      if (this.combine(replies, wanted).grants.length === 0) {
        const release = { token: request.token, slots: wanted, lastUsedMs: request.lastUsedMs };
        await Promise.allSettled(this.members.map((member) => member.backend.release(release)));
      }`,
    ),
  ),
  rule(
    "Quorum: one member's pin to another size ends a boot",
    replicated.quorumPodAroundASingleRedis,
    quorum('foreign && !request.isRunning', 'false'),
  ),
];

const inLedger = (name, scenario, ...patches) => rule(`Directory: ${name}`, inDirectory(scenario), ...patches);
const NO_LEDGER_WITNESS = ledger('forgotten.length > 0', 'false');
const DIRECTORY = [
  inLedger(
    'another layout is refused',
    scenarios.successorWithALaterEpoch,
    ledger('ledger.layout !== layout.signature', 'false'),
  ),
  inLedger(
    'a range stays empty while the pin can be overruled',
    scenarios.pinOverruledLate,
    ledger('nowMs <= ledger.pinOpenUntilMs || nowMs <= ledger.fenceMs', 'false'),
    EAGER_BOOT,
  ),
  inLedger(
    'a new ledger has a fence',
    scenarios.flushUnderRivals,
    ledger('ledger.fenceMs = Math.max(ledger.fenceMs, forgottenUntilMs);', ''),
    NO_LEDGER_WITNESS,
  ),
  inLedger(
    'a ceiling is never lowered',
    scenarios.rollbackUnderALease,
    ledger('Math.max(old.ceilingMs, nowMs + HORIZON_MS)', 'nowMs + HORIZON_MS'),
  ),
  inLedger(
    'a release checks the token',
    released.releaseArrivesTwice,
    ledgerRelease('entry.token !== request.token', 'false'),
  ),
  inLedger(
    'a pod that was granted more than is stored raises the fence',
    restored.restoreBeforeAWitness,
    NO_LEDGER_WITNESS,
  ),
  inLedger(
    'only a released range is handed on',
    reserve.successorOfAStrandedPod,
    ledger(LEDGER_HANDS_ON, 'entry.lastUsedMs < nowMs'),
  ),
  inLedger(
    'the next holder is told the time of the last ID',
    successorWithinATick(),
    ledger('afterMs: entry.lastUsedMs', 'afterMs: 0'),
  ),
  inLedger(
    'a holder that made no ID passes that time on',
    idleHolderWithinATick(),
    ledgerRelease('Math.max(request.lastUsedMs, entry.afterMs)', 'request.lastUsedMs'),
  ),
  inLedger(
    "a rival's former range is disputed, whatever the fence",
    restoreBeforeANewcomer({ hasWitness: true, hasRenewed: true }),
    ledger('entry.former !== undefined &&', 'false &&'),
  ),
];

const onPostgres = (name, ...parts) => rule(`PostgreSQL: ${name}`, ...parts);
const { grantLost, podBesideTheColumn } = postgres;
const pointInTime = (server, snapshot) => server.restart(snapshot);
const restoreRows = (server, snapshot) => server.restoreDump(snapshot, { makesTables: false });
const EXPECTED = '{ generation, version };';
const TAKE_HALF = 'last?.process === server.process ? last.half : otherHalf';
const POSTGRES = [
  onPostgres(
    'a new generation raises the fence',
    grantLost(pointInTime),
    ledger('const isReplaced = server?.generation !== ledger.server?.generation', 'const isReplaced = false'),
    ledger(TAKE_HALF, "'low'"),
  ),
  onPostgres(
    'a row that a restore wrote raises the fence',
    grantLost(restoreRows),
    rows('!namespace.isIntact', 'false'),
  ),
  onPostgres(
    'a write that is no claim does not hide a restore',
    postgres.restoreBeforeAMigrator,
    rows('JSON.stringify(rest)', "JSON.stringify(rest).replace('restored', rest.server?.real)"),
    rows(
      "ledger.server.generation = 'restored'",
      "ledger.server = { ...ledger.server, real: ledger.server.generation, generation: 'restored' }",
    ),
  ),
  onPostgres('another process takes the other half', postgres.standbyPromoted, ledger(TAKE_HALF, "'low'")),
  onPostgres(
    'the same process keeps its half',
    postgres.oldPrimaryGetsNewFiles,
    ledger('last?.process === server.process', 'last?.generation === server.generation'),
  ),
  onPostgres(
    'a write that lost the race for a slot grants nothing',
    postgres.twoPodsReadOneFreeSlot,
    store('write && (await this.tables.write(write))', 'write && [await this.tables.write(write)]'),
  ),
  onPostgres(
    "a write expects the slot's version",
    postgres.twoPodsReadOneFreeSlot,
    rows('version: stored.get(entry.slot)?.version ?? null', 'version: undefined'),
  ),
  onPostgres(
    'a write expects the generation',
    grantLost(pointInTime, { isUnderWay: true }),
    rows(EXPECTED, '{ version };'),
  ),
  onPostgres(
    "a write expects the namespace's version",
    grantLost((server) => server.emptySlots({ truncates: false }), { isUnderWay: true }),
    rows(EXPECTED, '{ generation };'),
  ),
  onPostgres(
    'a new namespace takes its fence from a later read',
    postgres.namespaceComesAndGoes,
    store('await this.beginNamespace(snapshot);', 'await this.tables.addNamespace(namespaceRowOf(step.ledger));'),
  ),
  availabilityRule(
    'PostgreSQL: the first range closes the pin',
    postgres.pinOverruledFromAStaleRead,
    rows('slots.length > 0 && nowMs > ledger.pinOpenUntilMs', 'false'),
  ),
  onPostgres(
    "no pod gets the column default's slot",
    podBesideTheColumn(),
    ledger('slot !== step.keptSlot?.slot', 'true'),
  ),
  onPostgres(
    "no pod has another layout than the column default's",
    podBesideTheColumn({ slot: 0, machineBits: 0, tickMs: 5 }),
    ledger('keptSlot && keptSlot.layout !== layout.signature', 'false'),
  ),
  onPostgres(
    'a write to the last slot expects no new column default',
    podBesideTheColumn({ isUnderWay: true }),
    rows('expected.columnLayout = columnLayout', ''),
  ),
];

/** Each rule, the scenario that needs it, and the patches that break it. */
export const RULES = [
  PINS,
  FENCE,
  RELEASE,
  NO_INFO,
  HALVES,
  DISPUTES,
  TICKS,
  STARTER_SLOTS,
  WRITER,
  VOTES,
  QUORUM,
  DIRECTORY,
  POSTGRES,
].flat();
