// Scenarios with two fleets whose coordinators know nothing of each other.
import { RedisServer } from '../redis-server.js';

const DAY_MS = 86_400_000;
/** Of these, only slot 0 is a starter slot. Slot 3 is the layout's last. */
const POOL = { machineBits: 2, slotRange: [0, 1] };

/** Every member is in use, and has no record of when it began. So it is old. */
async function oldNamespace(stage, pool = POOL) {
  (await stage.running({ ...pool, isIdle: true })).close();
  await stage.wait(10);
  for (const { name } of stage.servers) stage.world.vm.command(name, ['HDEL', stage.world.keys.hash, 'created']);
}

function bootOnAnEmptyServer(stage) {
  return stage.boot({ ...POOL, members: [new RedisServer(stage.world, 'empty one')] });
}

export const newFleetOnAnEmptyServer = {
  async play(stage) {
    await oldNamespace(stage);
    await stage.running(POOL);
    bootOnAnEmptyServer(stage);
  },
};

/** The member that chooses the slots is young, and the other two are old. */
export const oneMemberIsYoung = {
  topology: 'quorum',
  async play(stage) {
    await oldNamespace(stage);
    const nowMs = stage.world.timeBy(stage.redis.clock);
    stage.world.vm.command(stage.redis.name, ['HSET', stage.world.keys.hash, 'created', nowMs]);
    await stage.running(POOL);
    bootOnAnEmptyServer(stage);
  },
};

/** In the new fleet, one service outgrows a pool of its own. The other still keeps off the old fleet's slot. */
export const partOfTheLayoutIsOutgrown = {
  async play(stage) {
    const pool = { ...POOL, machineBits: 11 };
    await oldNamespace(stage, pool);
    await stage.running(pool);
    const members = [new RedisServer(stage.world, 'empty one')];
    await stage.running({ ...pool, slotRange: [2, 1101], slotCount: 300, isIdle: true, members });
    stage.boot({ ...pool, members });
  },
};

/** The first pod wants more slots than the layout has starter slots. */
export const layoutIsOutgrown = {
  async play(stage) {
    const pool = { machineBits: 11, slotRange: [0, 2047], isIdle: true };
    (await stage.running({ ...pool, slotCount: 520 })).close();
    await stage.wait(10);
    const pod = await stage.running(pool);
    stage.expect('the next pod finds the namespace old', pod.lastReply.ageMs > DAY_MS);
  },
};

export const lastSlotIsLeftAlone = {
  async play(stage) {
    const pool = { machineBits: 1, slotRange: [0, 1], isIdle: true };
    (await stage.running(pool)).close();
    await stage.wait(10);
    stage.world.vm.command(stage.redis.name, ['HDEL', stage.world.keys.hash, 'created']);
    const pod = await stage.running(pool);
    stage.expect('the pod takes a starter slot rather than the last', pod.generator.status().slots[0] === 0);
  },
};
