export { type ErrorCode, SlotflakeError } from '../errors.js';
export type { InitResult } from './init.js';
export type { InitOptions, MysqlServer, PostgresServer, StoreOptions } from './options.js';
export { createTickets, initTickets, type TicketOptions, type Tickets } from './tickets.js';
export { createUserIds, decodeUserId, initUserIds, type UserIdOptions, type UserIds } from './user-ids.js';
