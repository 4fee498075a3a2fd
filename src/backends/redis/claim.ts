import chooseSource from '../../../lua/choose.lua';
import claimSource from '../../../lua/claim.lua';
import entrySource from '../../../lua/entry.lua';
import firstFormatSource from '../../../lua/first-format.lua';
import historySource from '../../../lua/history.lua';
import type { Grant } from '../../protocol/grant.js';
import type { Half } from '../../protocol/halves.js';
import type { ClaimReply, ClaimRequest, Refused } from '../claim.js';
import { luaOf, Script } from './script.js';
import type { Term } from './transport/server.js';

// The arguments and the reply of lua/claim.lua, which describes both.

export const claimScript = claimScriptWith();

/** `overrides` may replace the functions that write. */
export function claimScriptWith(...overrides: string[]): Script {
  return new Script(luaOf(entrySource, historySource, chooseSource, firstFormatSource, ...overrides, claimSource));
}

/** A server's place among those that the caller names. Alone, it is the first of 1. */
export interface Seat {
  size: number;
  position: number;
}

type GrantRow = [slot: string, floorMs: number, ceilingMs: number, after: string];
type RefusedRow = [outcome: Refused['outcome'], nowMs: number, detail: string];
type GrantedRow = [
  outcome: 'granted',
  nowMs: number,
  sinceLastClaimMs: number,
  ageMs: number,
  memberId: string,
  generation: string,
  half: Half,
  alsoFound: 0 | [busyForMs: number[], freeSlots: string[], disputedSlots: string[]],
  ...grantRows: unknown[],
];

/** Where the grants begin in a `GrantedRow`, and how many items each takes. */
const FIRST_GRANT_INDEX = 8;
const GRANT_LENGTH = 4;

export function claimArguments(request: ClaimRequest, seat: Seat, term: Term): (string | number)[] {
  const { token, holder, layout } = request;
  let known = '';
  for (const { slot, floorMs, ceilingMs, half, wonAtMs } of request.known) {
    known += `${slot} ${floorMs} ${ceilingMs} ${half} ${wonAtMs} `;
  }
  const args = [
    token,
    JSON.stringify({ reserveUntil: request.reserveUntilMs, ...holder }).slice(1),
    layout.signature,
    layout.epoch,
    layout.endsAt,
    seat.size,
    `${token}.${seat.position}`,
    term.name,
    Number(term.isVoted),
    request.wallMs,
    request.expectedNowMs,
    request.lastUsedMs,
    Number(request.isRunning),
    request.blindLeaseMs,
    known,
    request.slots.join(' '),
  ];
  return args.concat(choiceOf(request));
}

/** As lua/choose.lua reads it. */
function choiceOf(request: ClaimRequest): (string | number)[] {
  const {
    slots,
    slotsByAge,
    wantedCount,
    leastCount,
    endsYouth = false,
    spareFromSlot = Number.MAX_SAFE_INTEGER,
  } = request;
  if (!slotsByAge && !endsYouth && wantedCount === slots.length && leastCount === 0) return [];
  const youngSlots = slotsByAge?.young.join(' ') ?? '';
  const oldSlots = slotsByAge?.old.join(' ') ?? '';
  return [wantedCount, leastCount, spareFromSlot, youngSlots, oldSlots, Number(endsYouth)];
}

export function readClaimReply(raw: unknown): ClaimReply {
  const row = raw as GrantedRow | RefusedRow;
  if (row[0] !== 'granted') return { outcome: row[0], nowMs: row[1], detail: row[2] };

  // A pattern in square brackets would go through an iterator, which makes this several times as long to compile.
  const { 1: nowMs, 2: sinceLastClaimMs, 3: ageMs, 4: memberId, 5: generation, 6: half, 7: alsoFound } = row;
  const { 0: busyForMs, 1: free, 2: disputed } = alsoFound || [[], [], []];
  const grants: Grant[] = [];
  for (let index = FIRST_GRANT_INDEX; index < row.length; index += GRANT_LENGTH) {
    const { 0: slot, 1: floorMs, 2: ceilingMs, 3: after } = row.slice(index, index + GRANT_LENGTH) as GrantRow;
    grants.push({ slot: Number(slot), floorMs, ceilingMs, half, afterMs: Number(after) });
  }
  return {
    outcome: 'granted',
    nowMs,
    sinceLastClaimMs,
    ageMs,
    identities: generation === '' ? [memberId] : [memberId, generation],
    isBlind: generation === '',
    grants,
    busyForMs,
    freeSlots: free.map(Number),
    disputedSlots: disputed.map(Number),
  };
}
