import { createHash } from 'node:crypto';
import { ClockLimit } from './limits.js';
import { EMPTY } from './lua-vm.js';
import { ErrorReply, UNDELIVERED } from './network.js';

const READS = ['TIME', 'HGET', 'HGETALL'];

const sourcesBySha = new Map();
const knownSources = new Set();

/** A Redis server whose data and scripts live in the Lua VM. */
export class RedisServer {
  isUp = true;
  isReplica = false;
  refusesInfo = false;
  clock = { offsetMs: 0 };
  #loadedSources = new Set();

  constructor(world, name) {
    this.world = world;
    this.name = name;
    this.address = world.register(this);
    this.limit = new ClockLimit(world.production.MARGIN_MS);
    this.changeReplicationId();
  }

  /** Redis does this at every restart and promotion, and also when a first replica attaches. */
  changeReplicationId() {
    this.replicationId = this.world.nextNumber().toString(16);
  }

  flush() {
    this.world.say(this.name, 'is flushed');
    this.load(EMPTY);
  }

  /** Returns the name of a copy of the data. */
  snapshot() {
    const name = `snapshot${this.world.nextNumber()}`;
    this.world.say(this.name, `saves ${name}`);
    this.world.vm.copy(this.name, name);
    return name;
  }

  restart(snapshot = EMPTY) {
    this.world.say(this.name, `restarts from ${snapshot}`);
    this.load(snapshot);
    this.changeReplicationId();
    this.#loadedSources.clear();
    this.isUp = true;
  }

  promote(snapshot) {
    this.world.say(this.name, `is promoted with ${snapshot}`);
    this.load(snapshot);
    this.changeReplicationId();
    this.isReplica = false;
  }

  demote() {
    this.world.say(this.name, 'becomes a replica');
    this.isReplica = true;
  }

  load(snapshot) {
    this.world.vm.copy(snapshot, this.name);
    this.limit.forget();
  }

  execute(pod, command) {
    const [name, script, ...args] = command;
    if (READS.includes(name)) return this.world.vm.command(this.name, command, this.world.timeBy(this.clock));
    if (name !== 'EVAL' && name !== 'EVALSHA') throw new ErrorReply(`ERR unknown command '${name}'`);
    if (name === 'EVAL') this.#loadScript(script);
    const source = name === 'EVAL' ? script : sourcesBySha.get(script);
    if (!this.#loadedSources.has(source)) throw new ErrorReply('NOSCRIPT No matching script');
    return this.#evaluate(pod, source, args);
  }

  #loadScript(source) {
    if (!knownSources.has(source)) sourcesBySha.set(createHash('sha1').update(source).digest('hex'), source);
    knownSources.add(source);
    this.#loadedSources.add(source);
  }

  #evaluate(pod, source, args) {
    const { world } = this;
    const nowMs = world.timeBy(this.clock);
    const isBlind = this.refusesInfo || pod.refusesInfo;
    // Counted from 1, as in the script.
    const argv = args.slice(args[0]);
    const isClaim = source === world.production.claimSource;
    const claim = isClaim && { nowMs, isBlind, epoch: argv[5], wallMs: argv[6], expectedNowMs: argv[18] };
    if (claim && world.strangers.size > 0) this.#keepStrangersOut(nowMs);
    if (claim && !world.admits(this, claim)) throw UNDELIVERED;

    const role = this.isReplica ? 'slave' : 'master';
    const info = isBlind ? '' : `# Replication\r\nrole:${role}\r\nmaster_replid:${this.replicationId}\r\n`;
    let reply;
    try {
      reply = world.vm.evaluate(this.name, source, { nowMs, info, isReadOnly: this.isReplica }, args);
    } catch (error) {
      throw error.message.startsWith('READONLY') ? new ErrorReply(error.message) : error;
    }
    world.count('script calls');
    if (claim && reply[0] === 'granted') this.limit.granted(claim);
    if (world.trace) world.say(this.name, `runs ${pod.name}'s ${describe(world, claim, reply)}`);
    return reply;
  }

  #keepStrangersOut(nowMs) {
    const fields = ['layout', 'quorum', 'pinOpenUntil'];
    const [layout, quorum, openUntilMs] = this.world.vm.command(this.name, ['HMGET', this.world.keys.hash, ...fields]);
    if (this.world.isStrangersPin(layout, Number(quorum), nowMs > Number(openUntilMs))) this.flush();
  }
}

function describe(world, claim, reply) {
  if (!claim) return `script: ${reply}`;
  const [outcome, nowMs, , , , , ...numbers] = reply;
  const grants = [];
  for (let index = 0; index < numbers.length; index += 3) {
    grants.push({ slot: numbers[index], floorMs: numbers[index + 1], ceilingMs: numbers[index + 2] });
  }
  const context = `wall ${world.showTime(claim.wallMs)} ${claim.epoch}${claim.isBlind ? ' no INFO' : ''}`.trim();
  return `claim (${context}): ${world.showReply({ outcome, nowMs, grants })}`;
}
