// lua/ and the ledger are two writings of the same steps. Given the same calls, they must say the same.
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { LedgerBackend } from '../../src/backends/ledger/backend.js';
import { emptyLedger } from '../../src/backends/ledger/ledger.js';
import { RedisBackend } from '../../src/backends/redis/backend.js';
import { defineLayout } from '../../src/layout/layout.js';
import { unavailable } from '../../src/shared/errors.js';
import { EMPTY, LuaVm } from '../simulator/lua-vm.js';
import { Random } from '../simulator/random.js';

const START_MS = Date.UTC(2030, 0, 1);
const bits = { time: 41, machine: 2, sequence: 12 };
const LAYOUTS = [0, 0, 0, 0, 0, 0, 1000, 5_000_000].map((shiftMs) =>
  defineLayout({ epoch: START_MS - 60_000 + shiftMs, bits }),
);
const HASH = 'slotflake:{default}';

/** Both give the same members, at the time and on the server that `clock` shows. With no server, Redis has no replicas. */
function luaTwin(vm, clock) {
  function info() {
    const { generation = '1', process = '1' } = clock.server ?? {};
    const backlog = `repl_backlog_active:${clock.server ? 1 : 0}`;
    return `role:master\r\nmaster_replid:${generation}\r\nrun_id:${process.padStart(40, '0')}\r\n${backlog}\r\n`;
  }
  async function call(name, ...args) {
    if (name === 'EVALSHA') throw unavailable('Not loaded.', { cause: new Error('NOSCRIPT') });
    if (name === 'INFO') return info();
    if (name !== 'EVAL') return vm.command('live', [name, ...args], clock.nowMs);
    return vm.evaluate('live', args[0], { nowMs: clock.nowMs, info: info(), isReadOnly: false }, args.slice(1));
  }
  const route = { run: (work) => work({ call }, { name: '', isVoted: false }), lookAgain() {} };
  const endpoint = { kind: 'single', keyPrefix: '', addresses: [{ host: 'redis', port: 0 }] };
  vm.reset();
  return Object.assign(new RedisBackend({ route, endpoint }, 'default', { size: 1, position: 0 }), {
    save: () => vm.copy('live', 'saved'),
    restore: () => vm.copy('saved', 'live'),
    flush: () => vm.copy(EMPTY, 'live'),
    useFirstFormat: () => vm.command('live', ['HSET', HASH, 'format', '1']),
  });
}

function ledgerTwin(clock) {
  const empty = () => ({ ledger: emptyLedger('default'), history: [] });
  let stored = empty();
  let saved = empty();
  const stepOn = (ledger) => ({ ledger, records: [], nowMs: clock.nowMs, server: clock.server });
  const store = {
    read: async () => stepOn(stored.ledger),
    history: () => stored.history,
    async change(_slots, run) {
      const step = stepOn(stored.ledger);
      const result = run(step);
      stored.history.unshift(...structuredClone(step.records).reverse());
      return result;
    },
  };
  return Object.assign(new LedgerBackend(store), {
    save() {
      saved = structuredClone(stored);
    },
    restore() {
      stored = structuredClone(saved);
    },
    flush() {
      stored = empty();
    },
    useFirstFormat: () => Object.assign(stored.ledger, { format: 1 }),
  });
}

/** The next call, as [name, ...arguments]. `known` has each token's last grants. */
function drawCall(random, nowMs, known, { layout: pinned }) {
  const token = random.pick(['a', 'b', 'c']);
  const slots = [0, 1, 2, 3].filter(() => random.chance(0.5));
  const lastUsedMs = random.pick([0, nowMs - 2000, nowMs + 200]);
  if (pinned && random.chance(0.12)) {
    const expected = {
      token: random.pick(['m', 'm', 'n']),
      layout: random.chance(0.9) ? pinned : LAYOUTS[6].signature,
    };
    const pin = {
      layout: random.pick(LAYOUTS.slice(4, 7)).signature,
      fenceMs: nowMs + random.pick([3999, 4000, 9000]),
    };
    const steps = [
      ['stopClaims', expected],
      ['pinLayout', expected, pin],
      ['allowClaims', expected],
      ['allowClaims', expected],
    ];
    return random.pick([...steps, ['useFirstFormat']]);
  }
  if (random.chance(0.1)) return [random.pick(['save', 'save', 'restore', 'restore', 'flush'])];
  if (random.chance(0.15)) return ['release', { token, slots, lastUsedMs }];
  const wantedCount = random.integer(1, 3);
  const request = {
    token,
    holder: { host: token, pid: 1, label: '' },
    layout: random.pick(LAYOUTS),
    wallMs: nowMs + random.pick([0, 0, 0, 900, -900, 10_000, 10_001, -10_001]),
    expectedNowMs: nowMs,
    lastUsedMs,
    reserveUntilMs: nowMs + 60_000,
    isRunning: random.chance(0.5),
    blindLeaseMs: 4000,
    slots,
    slotsByAge: random.chance(0.3) ? { young: [4, 3, 5], old: [6, 6] } : undefined,
    endsYouth: random.chance(0.02),
    spareFromSlot: wantedCount === slots.length ? undefined : random.pick([undefined, 2]),
    known: slots.flatMap((slot) => known.get(`${token} ${slot}`) ?? []),
    wantedCount,
    leastCount: random.pick([0, wantedCount]),
  };
  return ['claim', request];
}

/** Leaves out what only Redis has, and the order of what has none. */
function comparable(reply, state, history) {
  const entries = state.entries.toSorted((a, b) => a.slot - b.slot);
  const quorumSize = state.layout ? state.quorumSize : 1;
  const outcome = typeof reply === 'string' ? reply : reply?.outcome && { ...reply, identities: [] };
  return JSON.parse(
    JSON.stringify({ outcome, state: { ...state, entries, quorumSize }, history: history.slice(0, 8) }),
  );
}

test('the Lua and the ledger give the same replies, state and history', async () => {
  const vm = await LuaVm.start();
  const seen = new Set();
  for (let seed = 1; seed <= 100; seed++) {
    const random = new Random(seed);
    const clock = { nowMs: START_MS, server: seed % 2 === 0 ? { generation: '1', process: '1' } : undefined };
    const twins = [luaTwin(vm, clock), ledgerTwin(clock)];
    const known = new Map();
    for (let step = 0; step < 60; step++) {
      clock.nowMs += random.pick([0, 1, 500, 1000, 3000, 3001, 4000, 7000, 7001, -1500]);
      if (random.chance(0.01)) clock.nowMs += 86_400_000;
      if (clock.server && random.chance(0.08)) {
        const generation = String(step + 2);
        clock.server = { generation, process: random.pick([generation, clock.server.process]) };
      }
      const [name, ...args] = drawCall(random, clock.nowMs, known, await twins[1].read());
      const results = [];
      for (const twin of twins)
        results.push(comparable(await twin[name](...args), await twin.read(), await twin.history()));
      if (!isDeepStrictEqual(...results)) expect(results[1], `seed ${seed}, step ${step}: ${name}`).toEqual(results[0]);

      const { outcome, state } = results[0];
      for (const grant of outcome?.grants ?? []) {
        known.set(`${args[0].token} ${grant.slot}`, { ...grant, wonAtMs: random.pick([0, clock.nowMs]) });
        seen
          .add(grant.half)
          .add(grant.afterMs > 0 && 'handed on')
          .add(`slot ${grant.slot}`);
      }
      seen.add(outcome?.outcome ?? outcome).add(state.lastLoss?.cause);
      for (const kind of ['busyForMs', 'freeSlots', 'disputedSlots']) if (outcome?.[kind]?.length > 0) seen.add(kind);
      if (state.entries.some((entry) => entry.former)) seen.add('former');
    }
  }
  const outcomes = ['granted', 'layout', 'skew', 'epoch', 'migrating', 'oldPods', 'done', 'changed', 'late'];
  const lists = ['busyForMs', 'freeSlots', 'disputedSlots'];
  const ranges = ['whole', 'low', 'high', 'handed on', 'former', 'slot 4', 'slot 6'];
  expect([...seen]).toEqual(expect.arrayContaining([...outcomes, ...lists, ...ranges, 'forgotten', 'replaced']));
});
