import { FIRST_FORMAT, FORMAT, HORIZON_MS, SKEW_LIMIT_MS } from '../../protocol/constants.js';
import { fenceAbove } from '../../protocol/fence.js';
import type { Grant } from '../../protocol/grant.js';
import { canMeet, type Half } from '../../protocol/halves.js';
import type { ClaimReply, ClaimRequest, KnownRange, Refused } from '../claim.js';
import { expiryMsOf, isLive, type LossCause, type SlotEntry } from '../state.js';
import { choose, type Offer, slotsThatSuit } from './choose.js';
import type { Step } from './ledger.js';

/** As lua/claim.lua, whose step numbers these are. A store always sees its losses, so no claim is blind. */
export function claim(step: Step, request: ClaimRequest): ClaimReply {
  const { ledger, nowMs, server } = step;
  const { token } = request;
  const { seenMs } = ledger;
  const isMissing = ledger.layout === null;
  const isReplaced = server?.generation !== ledger.server?.generation;
  const setsPin = isMissing || (request.isRunning && nowMs <= ledger.pinOpenUntilMs);

  // 2 and 3. Refuse a caller that this namespace is not for, and a clock that nothing confirms.
  const refusal = refusalOf(step, request, { setsPin, isSuspect: isMissing || isReplaced });
  if (refusal) return refusal;
  ledger.format = FORMAT;
  ledger.seenMs = nowMs;
  if (isMissing) ledger.createdMs = nowMs;
  if (request.endsYouth) ledger.createdMs = 0;

  // 4. Take the half that the last server process did not have.
  const half = takeHalf(step);

  // 5. After a loss, raise the fence. A new ledger may stand in for one that was deleted under running generators.
  const isWallWrong = Math.abs(nowMs - request.wallMs) > SKEW_LIMIT_MS;
  const forgottenUntilMs = fenceAbove(nowMs, isWallWrong ? nowMs : request.wallMs, seenMs);
  let lossCause: LossCause | undefined;
  if (isMissing || isReplaced) {
    lossCause = isMissing ? 'missing' : 'replaced';
    ledger.fenceMs = Math.max(ledger.fenceMs, forgottenUntilMs);
  }
  if (lossCause || ledger.memberId === undefined) ledger.memberId = `${token}.${nowMs}`;

  // 6. Do the same if the ledger does not show what the caller was granted.
  const entries = new Map(ledger.entries.map((entry) => [entry.slot, entry]));
  const entryOf = (slot: number) => entries.get(slot) ?? neverUsed(slot);
  const forgotten = request.known.filter(
    (known) =>
      !isShown(known, entryOf(known.slot), token) && known.ceilingMs > ledger.fenceMs && canMeet(known.half, half),
  );
  if (forgotten.length > 0) {
    lossCause ??= 'forgotten';
    ledger.fenceMs = Math.max(forgottenUntilMs, ...forgotten.map((known) => known.ceilingMs));
  }
  const disputed = request.known.filter((known) => isDisputed(known, entryOf(known.slot), token));

  if (lossCause) {
    ledger.lastLoss = { atMs: nowMs, cause: lossCause };
    step.records.push({ kind: 'loss', atMs: nowMs, seenMs, fenceMs: ledger.fenceMs });
  }
  if (setsPin) {
    ledger.layout = request.layout.signature;
    ledger.pinOpenUntilMs = request.isRunning ? 0 : forgottenUntilMs;
  }

  // 7. A slot can be taken if it is the caller's own, or if its lease has ended.
  const ageMs = nowMs - (ledger.createdMs ?? 0);
  const offers = slotsThatSuit(request, ageMs)
    .filter((slot) => slot !== step.keptSlot?.slot)
    .map((slot) => offerOf(entryOf(slot), token, nowMs));
  const own = offers.filter(({ entry }) => entry.token === token);
  const others = offers.filter(({ entry }) => entry.token !== token);
  const busy = others.filter(({ entry }) => expiryMsOf(entry) >= nowMs);
  const aheadMs = busy.map(({ entry }) => entry.ceilingMs - nowMs);
  const free = others.filter(({ entry }) => expiryMsOf(entry) < nowMs);
  const { taken, freeSlots } = choose(own, free, request, step.isContended);

  // 8. Store each ceiling before any of its range is used.
  const isWithheld = nowMs <= ledger.pinOpenUntilMs || nowMs <= ledger.fenceMs;
  const grants = taken.map((offer): Grant => {
    const entry = take(step, offer, request, half);
    entries.set(entry.slot, entry);
    const { slot, floorMs, ceilingMs, afterMs } = entry;
    return { slot, floorMs, ceilingMs: isWithheld ? Math.min(ceilingMs, floorMs - 1) : ceilingMs, half, afterMs };
  });
  ledger.entries = [...entries.values()];
  return {
    outcome: 'granted',
    nowMs,
    sinceLastClaimMs: nowMs - seenMs,
    ageMs,
    identities: [ledger.memberId],
    isBlind: false,
    grants,
    busyForMs: aheadMs.length > 0 ? [Math.min(...aheadMs), Math.max(...aheadMs)] : [],
    freeSlots,
    disputedSlots: disputed.map((known) => known.slot),
  };
}

function refusalOf(
  { ledger, nowMs, keptSlot }: Step,
  { layout, wallMs }: ClaimRequest,
  { setsPin, isSuspect }: { setsPin: boolean; isSuspect: boolean },
): Refused | undefined {
  const refused = (outcome: Refused['outcome'], detail = '') => ({ outcome, nowMs, detail });
  const sinceLastClaimMs = Math.abs(nowMs - ledger.seenMs);
  if (ledger.format === FIRST_FORMAT && sinceLastClaimMs <= HORIZON_MS) {
    if (ledger.entries.some((entry) => isLive(entry, nowMs))) return refused('oldPods');
  }
  if (ledger.migrating) return refused('migrating', ledger.migrating);
  if (keptSlot && keptSlot.layout !== layout.signature) return refused('serverLayout', keptSlot.layout);
  if (!setsPin && ledger.layout !== layout.signature) return refused('layout', ledger.layout ?? '');
  if (Math.abs(nowMs - wallMs) > SKEW_LIMIT_MS && (isSuspect || sinceLastClaimMs > SKEW_LIMIT_MS)) {
    return refused('skew');
  }
  if (setsPin && (nowMs < layout.epoch || nowMs >= layout.endsAt)) return refused('epoch');
  return undefined;
}

function takeHalf({ ledger, server }: Step): Half {
  if (!server) return 'whole';
  const last = ledger.server;
  const otherHalf = last?.half === 'low' ? 'high' : 'low';
  const half = last?.process === server.process ? last.half : otherHalf;
  ledger.server = { ...server, half };
  return half;
}

function isShown(known: KnownRange, entry: SlotEntry, token: string): boolean {
  return entry.token === token ? entry.ceilingMs >= known.ceilingMs : entry.floorMs > known.ceilingMs;
}

/** Whether another pod was granted some of the caller's milliseconds. */
function isDisputed(known: KnownRange, entry: SlotEntry, token: string): boolean {
  if (entry.token === token) return false;
  const isRival = (floorMs: number, ceilingMs: number) =>
    ceilingMs > known.wonAtMs + HORIZON_MS && Math.max(floorMs, known.floorMs) <= Math.min(ceilingMs, known.ceilingMs);
  const isPresentRival = canMeet(known.half, entry.half) && isRival(entry.floorMs, entry.ceilingMs);
  return isPresentRival || (entry.former !== undefined && isRival(...entry.former));
}

function offerOf(entry: SlotEntry, token: string, nowMs: number): Offer {
  if (entry.token === token) return { entry, floorMs: entry.floorMs, afterMs: entry.afterMs };
  const isHandedOn = entry.token === null && entry.lastUsedMs < nowMs;
  if (!isHandedOn) return { entry, floorMs: entry.ceilingMs + 1, afterMs: 0 };
  return { entry, floorMs: Math.min(entry.floorMs, entry.ceilingMs + 1), afterMs: entry.lastUsedMs };
}

function take({ ledger, records, nowMs }: Step, offer: Offer, request: ClaimRequest, half: Half): SlotEntry {
  const { entry: old, afterMs } = offer;
  const { token, holder, lastUsedMs, reserveUntilMs } = request;
  const isRenewal = old.token === token;
  const floorMs = Math.max(offer.floorMs, ledger.fenceMs + 1);
  const ceilingMs = Math.max(old.ceilingMs, nowMs + HORIZON_MS);
  let former = isRenewal ? old.former : undefined;
  if (isRenewal && floorMs !== old.floorMs) former = [former?.[0] ?? old.floorMs, old.ceilingMs];

  const entry: SlotEntry = {
    slot: old.slot,
    floorMs,
    ceilingMs,
    half,
    afterMs,
    former,
    lastUsedMs,
    claimedAtMs: isRenewal ? old.claimedAtMs : nowMs,
    token,
    holder,
    expiresAtMs: ceilingMs,
    reserveUntilMs,
  };
  if (!isRenewal || floorMs !== old.floorMs || half !== old.half) {
    if (old.token !== null) records.push({ kind: 'expire', atMs: nowMs, entry: old });
    records.push({ kind: 'claim', atMs: nowMs, entry });
  }
  return entry;
}

export function neverUsed(slot: number): SlotEntry {
  const range = { slot, floorMs: 0, ceilingMs: 0, half: 'whole', afterMs: 0 } as const;
  return { ...range, lastUsedMs: 0, claimedAtMs: 0, token: null, holder: { host: '', pid: 0, label: '' } };
}
