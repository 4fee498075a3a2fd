import type { Grantor } from '../backends/backend.js';
import { type ClaimReply, type ClaimRequest, everySlotOf, type Granted, type KnownRange } from '../backends/claim.js';
import { isEmpty, slotsOf } from '../protocol/grant.js';
import { unavailable } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { withTimeout } from '../shared/timeout.js';
import type { Coordinator } from './coordinator.js';
import { type Batch, type Pool, SlotSearch } from './search.js';

/** What a quorum knows, and one of its members does not. */
export interface SearchAdvice {
  ageMs?: number;
  avoided?: ReadonlySet<number>;
}

/** How long a release waits for a claim that is under way. */
const LAST_CLAIM_LIMIT_MS = 500;

/** One generator's dealings with one backend. It remembers what was granted, so it can tell when that is forgotten. */
export class Member implements Coordinator {
  /** By slot held, the last range that this backend granted on it. A range that has yet to begin counts as none. */
  private known = new Map<number, KnownRange>();
  /** A call that got no reply, and so may have won some of its slots. */
  private unanswered: Batch | undefined;
  /** Slots that were seen free, while too few were. */
  private free: readonly number[] = [];
  private disputedSlots: number[] = [];
  private search: SlotSearch | undefined;
  private lastCall: Promise<unknown> = Promise.resolve();
  /** Undefined after a call that was not granted. */
  private memberId: string | undefined;
  private hasEverGranted = false;
  private isClosed = false;

  constructor(
    private readonly backend: Grantor,
    private readonly pool: Pool,
    private readonly system: System,
  ) {}

  async claim(request: ClaimRequest, { ageMs, avoided }: SearchAdvice = {}): Promise<ClaimReply> {
    const { wantedCount } = request;
    let held = request.slots;
    const replies: Granted[] = [];
    if (held.length > 0) {
      const reply = await this.claimExactly(request, held);
      if (reply.outcome !== 'granted') return reply;
      held = slotsOf(reply.grants);
      if (held.length === wantedCount) return reply;
      replies.push(reply);
    }

    this.search ??= new SlotSearch(this.pool, this.backend.usualSlotCount, this.system.random, request.token);
    const { isThorough: hasSeenWholePool, spareFromSlot } = this.search;
    // Rivals that each booted with a part of what they need would starve one another.
    const leastCount = request.isRunning || held.length > 0 ? 0 : wantedCount;
    const batches = this.search.batches(wantedCount - held.length, () => ageMs ?? replies.at(-1)?.ageMs);
    for (const batch of this.afterUnanswered(batches)) {
      this.unanswered = batch;
      const slots = held.concat(this.free.concat(batch.slots).filter((slot) => !avoided?.has(slot)));
      const { slotsByAge, endsYouth } = batch;
      const reply = await this.ask({ ...request, slots, slotsByAge, endsYouth, leastCount, spareFromSlot });
      this.unanswered = undefined;
      if (reply.outcome !== 'granted') return reply;
      replies.push(reply);
      this.free = reply.freeSlots;
      held = slotsOf(reply.grants);
      if (held.length === wantedCount) {
        this.search = undefined;
        break;
      }
    }
    return { hasSeenWholePool, ...merge(replies) };
  }

  /** Claims these slots and no others. */
  claimExactly(request: ClaimRequest, slots: readonly number[]): Promise<ClaimReply> {
    return this.ask({ ...request, slots, wantedCount: slots.length });
  }

  takeDisputedSlots(): number[] {
    return this.disputedSlots.splice(0);
  }

  memberIds(): string[] {
    return this.memberId === undefined ? [] : [this.memberId];
  }

  async release(token: string, lastUsedMs: number, held: readonly number[] = []): Promise<void> {
    this.isClosed = true;
    // A claim that arrived after the release would take its slots again, and would look like a loss of data.
    await withTimeout(this.lastCall, { limitMs: LAST_CLAIM_LIMIT_MS, onTimeout() {}, system: this.system });
    const mayHaveWon = this.unanswered ? [...this.free, ...everySlotOf(this.unanswered)] : [];
    const slots = [...new Set([...held, ...this.known.keys(), ...mayHaveWon])];
    // A backend that cannot be reached, or refuses this pod, would only hold up the end of a failed boot.
    if (this.hasEverGranted && slots.length > 0) await this.backend.release({ token, lastUsedMs, slots });
  }

  close(): void {
    this.isClosed = true;
    this.backend.close();
  }

  /** A call whose reply was lost is repeated first, so that the slots it won are found again. */
  private *afterUnanswered(batches: Iterable<Batch>): Generator<Batch> {
    if (this.unanswered) yield this.unanswered;
    yield* batches;
  }

  private ask(request: ClaimRequest): Promise<ClaimReply> {
    if (this.isClosed) return Promise.reject(unavailable('The generator is closed.'));
    const known = request.slots.flatMap((slot) => this.known.get(slot) ?? []).filter((range) => !isEmpty(range));
    const call = this.backend.claim({ ...request, known }).then((reply) => this.note(reply));
    this.lastCall = call.catch(() => {
      this.memberId = undefined;
    });
    return call;
  }

  private note(reply: ClaimReply): ClaimReply {
    this.memberId = reply.outcome === 'granted' ? reply.identities[0] : undefined;
    if (reply.outcome !== 'granted') return reply;
    const known = new Map<number, KnownRange>();
    for (const grant of reply.grants) {
      const earlier = this.known.get(grant.slot);
      const wonAtMs = earlier?.wonAtMs ?? reply.nowMs;
      known.set(grant.slot, earlier && isEmpty(grant) ? earlier : { wonAtMs, ...grant });
    }
    this.known = known;
    this.disputedSlots.push(...reply.disputedSlots);
    this.hasEverGranted = true;
    return reply;
  }
}

/** The last reply has every grant. The others add what the search met. */
function merge(replies: readonly Granted[]): Granted {
  return {
    ...(replies.at(-1) as Granted),
    sinceLastClaimMs: replies.reduce((leastMs, reply) => Math.min(leastMs, reply.sinceLastClaimMs), 0),
    busyForMs: replies.flatMap((reply) => reply.busyForMs),
  };
}
