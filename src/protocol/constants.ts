// The protocol's constants. The Lua scripts are given those that they need. None is an option: after Redis has lost its
// data, nobody remembers what other pods had chosen.

/** The version of the stored state. */
export const FORMAT = 2;
/** Its pods use every tick of their range, so there is no reserve while the state has this format. */
export const FIRST_FORMAT = 1;
/** The first format is converted once none of its pods has called for this long. */
export const CONVERT_AFTER_MS = 7000;

/** How far ahead of the coordinator's clock a grant reaches, and how long a lease lasts. */
export const HORIZON_MS = 3000;
/** The clock error tolerated across a loss of data. */
export const MARGIN_MS = 1000;
export const HEARTBEAT_MS = 1400;
/** The pace after a failure, and where a late renewal costs a fence because scripts may not call INFO. */
export const QUICK_HEARTBEAT_MS = 750;

/** How long a primary whose replicas do not answer assumes that one of them has taken over. */
export const DOUBT_MS = 60_000;
/** A doubt that has been drawn out beyond this age is not extended again. */
export const LAST_EXTENSION_MS = 300_000;
/** How often a primary's count of full syncs is noted while its replicas answer in time. */
export const RECOUNT_MS = 10_000;
/** How often a pod dials a plain address anew, so that it follows when the address moves. */
export const REDIAL_MS = 25_000;
export const REDIAL_IN_DOUBT_MS = 3000;
/** A connection that has not been used for this long is not used again, since the address may have moved. */
export const IDLE_CONNECTION_MS = 10_000;
/** Within this time every pod has followed an address that moved. */
export const FOLLOW_ADDRESS_MS = 40_000;

/** How far ahead of the clock a burst may date IDs. */
export const BURST_LEAD_MS = 250;
/** The longest that `next()` waits for a tick. */
export const MAX_WAIT_MS = 1000;
/** Beyond this, two clocks disagree. */
export const SKEW_LIMIT_MS = 10_000;
/** A ceiling or fence further ahead than this means that the clock was rolled back. */
export const ROLLBACK_LIMIT_MS = 20_000;
