// The production code that the simulator runs. Everything else reaches it through this object, so that a bundle with
// a rule broken can stand in for it.
export { default as claimSource } from '../../lua/claim.lua';
export { runSteps } from '../../src/admin/migrate/migrate.js';
export { RedisStore } from '../../src/admin/redis-store.js';
export * as ledger from '../../src/coordinator/directory/ledger.js';
export { Quorum } from '../../src/coordinator/quorum.js';
export { ClusterPrimaries } from '../../src/coordinator/redis/cluster.js';
export { RedisCoordinator } from '../../src/coordinator/redis/coordinator.js';
export { ElectedRoute } from '../../src/coordinator/redis/elected.js';
export { Sentinels } from '../../src/coordinator/redis/sentinel.js';
export { keysOf } from '../../src/coordinator/redis/stored.js';
export { SlotflakeError, unavailable } from '../../src/errors.js';
export { startGenerator } from '../../src/generator/leased.js';
export { readSettings } from '../../src/generator/options.js';
export { defineLayout } from '../../src/layout/layout.js';
export { MARGIN_MS } from '../../src/protocol.js';
export { nodeSystem } from '../../src/system.js';
export { host } from './host.js';
