import { Fleet } from './fleet.js';
import { Pod } from './pod.js';

const RETRY_MS = 2000;

/** A fleet that moves its epoch back by one tick, so that the two layouts' IDs are as close as they can be. */
export class MigratingFleet extends Fleet {
  #migratorCount = 0;

  constructor(world, blindShare) {
    super(world, blindShare);
    const { production } = world;
    this.newLayout = production.defineLayout({
      ...this.definition,
      epoch: this.definition.epoch - this.definition.tickMs,
    });
    production.host.wallMs = () => world.timeBy(this.hostClock);
    production.host.sleep = (durationMs) => new Promise((resolve) => world.after(durationMs, resolve));
    production.nodeSystem.uniqueToken = () => `token${world.nextNumber()}`;
    this.hostClock = { offsetMs: this.random.between(-2000, 2000) };
  }

  /** Once a migration has been tried, pods of both layouts boot. */
  boot() {
    const isSuccessor = this.isCalm || (this.#migratorCount > 0 && this.random.chance(0.6));
    return super.boot(isSuccessor ? { layout: this.newLayout, isSuccessor } : {});
  }

  /** After this, a loss can bring the old layout back, which the protocol does not survive. */
  hasNewPin() {
    return this.#stored('layout').includes(this.newLayout.signature);
  }

  /** Runs the production steps with no lock, since uniqueness must not depend on it. */
  startMigrator(onFailure) {
    const { world, newLayout: layout } = this;
    const { RedisStore, runSteps, SlotflakeError } = world.production;
    const migrator = new Pod(world, `migrator${++this.#migratorCount}`, { layout });
    const endpoint = { kind: 'single', keyPrefix: '', addresses: [{ host: 'redis', port: 0 }] };
    const stores = world.topology.coordinatorsFor(migrator).map((member) => new RedisStore(member, endpoint));
    world.say(migrator.name, 'starts');
    runSteps(stores, { namespace: 'default', layout, dryRun: false, unsigned: false }).then(
      (plan) => {
        if (plan) world.count('migrations finished');
        world.say(migrator.name, 'is done');
      },
      (error) => {
        if (!(error instanceof SlotflakeError)) world.fail('error', `${migrator.name}: ${error.stack}`);
        world.say(migrator.name, `gives up: ${error.message.replaceAll('\n', ' ')}`);
        onFailure?.();
      },
    );
    return migrator;
  }

  /** What an administrator does: stop the old pods, and run the migration until it succeeds. */
  calm() {
    for (const pod of this.livePods()) if (!pod.isSuccessor) pod.crash();
    const size = super.calm();
    this.hostClock = this.world.topology.stores[0].clock;
    let hasFailed = true;
    const check = () => {
      // A dead migrator's first step may arrive late, and stop claims again.
      if (hasFailed || this.#stored('migrating').some(Boolean)) {
        hasFailed = false;
        this.startMigrator(() => {
          hasFailed = true;
        });
      }
      this.world.after(RETRY_MS, check);
    };
    check();
    return size;
  }

  #stored(field) {
    const { vm, keys, topology } = this.world;
    return topology.stores.map(({ name }) => vm.command(name, ['HGET', keys.hash, field]));
  }
}
