// The time that a pod works out from replies that are all too slow to show it exactly.
import { expect, test } from 'vitest';
import { CoordinatorClock } from '../../src/lease/clock.js';
import { LocalClock } from '../../src/lease/local-clock.js';

const SLOW_CALL = { outMs: 80, backMs: 80 };

/** A pod whose wall clock is right until it is stepped, and a coordinator that tells the true time. */
function slowPod({ bearableDoubtMs = 950 } = {}) {
  let [trueMs, monotonicMs, idleMs] = [1_800_000_000_000, 0, 0];
  let [asleepMs, steppedMs] = [0, 0];
  const system = {
    monotonicMs: () => monotonicMs,
    uptimeMs: () => monotonicMs + asleepMs + steppedMs + 5,
    wallMs: () => trueMs + steppedMs,
    idleMs: () => idleMs,
  };
  const local = new LocalClock(system, () => {});
  const clock = new CoordinatorClock(local, bearableDoubtMs);
  const pass = (ms, { isIdle = true } = {}) => {
    trueMs += ms;
    monotonicMs += ms;
    if (isIdle) idleMs += ms;
  };
  const freeze = (ms) => {
    trueMs += ms;
  };
  const sleep = (ms) => {
    freeze(ms);
    asleepMs += ms;
  };
  const stepWallAndUptime = (ms) => {
    steppedMs += ms;
  };
  /** The pod may be paused before the call has left it, and frozen or busy while the reply is on its way. */
  const call = ({ outMs, backMs, pausedMs = 0, frozenMs = 0, sleptMs = 0, busyMs = 0, isRunning = false }) => {
    const sent = local.sending();
    pass(pausedMs, { isIdle: false });
    pass(outMs);
    const repliedMs = trueMs;
    freeze(frozenMs);
    sleep(sleptMs);
    pass(busyMs, { isIdle: false });
    pass(backMs);
    clock.follow(repliedMs, sent, isRunning);
  };
  const behindMs = () => trueMs - clock.nowMs();
  const errorMs = () => Math.abs(behindMs());
  return { call, freeze, sleep, stepWallAndUptime, behindMs, errorMs, lagMs: () => clock.maybeAsleepMs() };
}

test('a running pod does not take a pause before its call for time that is still to come', () => {
  const pod = slowPod();
  pod.call(SLOW_CALL);
  pod.freeze(36_000);
  pod.call({ ...SLOW_CALL, pausedMs: 750_000, isRunning: true });
  expect(pod.errorMs()).toBeLessThan(100);
});

test('a running pod that is always busy has the right time again after a freeze', () => {
  const pod = slowPod();
  pod.call({ outMs: 1, backMs: 1, busyMs: 2100 });
  pod.freeze(36_000);
  pod.call({ outMs: 1, backMs: 1, busyMs: 2100, isRunning: true });
  expect(pod.errorMs()).toBeLessThan(100);
});

test('a vague reply does not make a boot forget a better one', () => {
  const pod = slowPod();
  pod.call({ outMs: 2, backMs: 250 });
  pod.call({ outMs: 2, backMs: 2500, frozenMs: 300 });
  expect(pod.errorMs()).toBeLessThan(600);
});

test('after a sleep during a call, slow replies either give the right time or leave the doubt standing', () => {
  for (const sleptMs of [1400, 60_000]) {
    const pod = slowPod();
    pod.call({ outMs: 1, backMs: 1 });
    pod.call({ outMs: 1, backMs: 1, sleptMs, isRunning: true });
    pod.call({ outMs: 1, backMs: 1400, isRunning: true });
    expect(pod.errorMs() - pod.lagMs()).toBeLessThan(100);
    pod.call({ outMs: 1, backMs: 1, isRunning: true });
    expect(pod.errorMs() + pod.lagMs()).toBeLessThan(5);
  }
});

test.for([70, 100, 170])('a sleep of %i ms that a slow reply cannot rule out is not forgotten', (sleptMs) => {
  const pod = slowPod();
  pod.call({ outMs: 1, backMs: 1 });
  pod.call({ outMs: 1, backMs: 1, sleptMs, isRunning: true });
  pod.call({ outMs: 1, backMs: 80, isRunning: true });
  expect(pod.behindMs() - pod.lagMs()).toBeLessThan(5);
});

test('steps of the wall clock that pass for short sleeps do not move the time', () => {
  const pod = slowPod();
  pod.call({ outMs: 1, backMs: 1 });
  for (let count = 0; count < 4; count++) {
    pod.stepWallAndUptime(90);
    pod.call({ outMs: 400, backMs: 400, isRunning: true });
  }
  expect(pod.errorMs()).toBeLessThan(5);
});

test('a sleep that the wall clock has measured is not counted again', () => {
  const pod = slowPod();
  pod.call({ outMs: 1, backMs: 1 });
  pod.sleep(10_000);
  pod.call({ outMs: 90, backMs: 90, isRunning: true });
  expect(pod.errorMs()).toBeLessThan(5);
});

test('a strict pod is excused a short sleep only once a reply has come from after it', () => {
  const pod = slowPod({ bearableDoubtMs: 0 });
  pod.call({ outMs: 1, backMs: 1 });
  pod.call({ outMs: 1, backMs: 1, sleptMs: 90, isRunning: true });
  expect(pod.lagMs()).toBe(90);
  pod.call({ outMs: 1, backMs: 1, isRunning: true });
  expect(pod.lagMs()).toBe(0);
});

test('no rounding lifts an excused doubt above what the pod can bear', () => {
  const pod = slowPod({ bearableDoubtMs: 0.95 });
  pod.call({ outMs: 1, backMs: 1 });
  for (let count = 0; count < 20; count++) {
    pod.sleep(10_000 * count + 500);
    pod.call({ outMs: 5, backMs: 5, isRunning: true });
    expect(pod.lagMs()).toBe(0.95);
  }
});
