/** As in src/backends/redis/transport/connection.ts. */
const REPLY_LIMIT_MS = 2000;
const LATEST_ARRIVAL_MS = 12_000;

/** What a server answers with an error reply. Anything else that it throws is a fault of the code under test. */
export class ErrorReply extends Error {}

/** Thrown by a server to have the network lose the request. */
export const UNDELIVERED = Symbol('undelivered');

/** One pod's way to one server, with the production `Server` interface. Calls made together travel together. */
export class Link {
  /** Packets vanish, as in a partition. */
  isCut = false;
  /** Scripted scenarios set these. */
  requestDelayMs = 0;
  replyDelayMs = 0;
  /** Every packet sent, for `repeat`. */
  sent = [];
  #packet;

  constructor(world, pod, server) {
    this.world = world;
    this.pod = pod;
    this.server = server;
  }

  call(...command) {
    return new Promise((resolve, reject) => {
      if (this.#packet?.sentMs !== this.world.nowMs || this.#packet.hasArrived) this.#packet = this.#open();
      this.#packet.calls.push({ command, resolve, reject });
    });
  }

  /** A server's own address never moves. */
  redial() {}

  /** Delivers a packet again, or late. Nobody hears the reply. */
  repeat(packet) {
    if (this.server.isUp) this.#execute(packet);
  }

  #open() {
    const { world } = this;
    const packet = { sentMs: world.nowMs, calls: [], hasArrived: false };
    this.sent.push(packet);
    const mishap = world.random.chance(world.mishapRate) ? world.random.pick(MISHAPS) : undefined;
    if (mishap) world.count(`messages ${mishap}`);
    if (mishap === 'repeated' || mishap === 'late') {
      world.after(world.random.between(0, LATEST_ARRIVAL_MS) * world.random.fraction(), () => this.repeat(packet));
    }
    world.after(this.#latencyMs(mishap === 'slow') + this.requestDelayMs, () => this.#arrive(packet, mishap));
    return packet;
  }

  #arrive(packet, mishap) {
    packet.hasArrived = true;
    const deadlineMs = packet.sentMs + REPLY_LIMIT_MS - this.world.nowMs;
    const isLost = this.isCut || mishap === 'dropped' || mishap === 'late';
    if (!isLost && !this.server.isUp) return this.#fail(packet, this.#latencyMs(false), 'connect ECONNREFUSED');
    const replies = isLost ? undefined : this.#execute(packet);
    const delayMs = this.#latencyMs(mishap === 'slow to return') + this.replyDelayMs;
    if (!replies || mishap === 'unanswered' || delayMs > deadlineMs) return this.#fail(packet, deadlineMs, 'no answer');
    this.#answer(packet, delayMs, replies);
  }

  #execute({ calls }) {
    const replies = [];
    for (const { command } of calls) {
      try {
        replies.push(this.server.execute(this.pod, command));
      } catch (error) {
        if (error === UNDELIVERED) return undefined;
        if (!(error instanceof ErrorReply)) throw error;
        replies.push(error);
      }
    }
    return replies;
  }

  #fail(packet, delayMs, message) {
    this.#answer(packet, delayMs, Array(packet.calls.length).fill(new ErrorReply(message)));
  }

  #answer({ calls }, delayMs, replies) {
    this.pod.after(delayMs, () => {
      calls.forEach(({ resolve, reject }, index) => {
        const reply = replies[index];
        if (!(reply instanceof ErrorReply)) resolve(reply);
        else reject(this.pod.unavailable(`${this.server.name} failed: ${reply.message}.`, reply));
      });
    });
  }

  #latencyMs(isSlow) {
    return this.world.random.between(0.1, isSlow ? REPLY_LIMIT_MS : this.world.latencyMs);
  }
}

const MISHAPS = ['dropped', 'unanswered', 'slow', 'slow to return', 'late', 'repeated'];
