// The protocol's constants. The Lua scripts are given those that they need. None is an option: after the coordinator has
// lost its data, nobody remembers what other pods had chosen.

/** The version of the stored state. */
export const FORMAT = 2;
/** What the first release stored. It is converted once it has no live lease. */
export const FIRST_FORMAT = 1;

/** How far ahead of the coordinator's clock a grant reaches, and how long a lease lasts. */
export const HORIZON_MS = 3000;
/** The clock error tolerated across a loss of data. */
export const MARGIN_MS = 1000;
export const HEARTBEAT_MS = 1400;
/** The pace after a failure, and where a late renewal costs a fence because scripts may not call INFO. */
export const QUICK_HEARTBEAT_MS = 750;
/** How often a pod dials a plain address anew, so that it follows when the address moves. */
export const REDIAL_MS = 25_000;
/** Until a namespace is this old, its pods take starter slots. */
export const YOUNG_FOR_MS = 86_400_000;

/** How far ahead of the clock a burst may date IDs. */
export const BURST_LEAD_MS = 250;
/** The longest that `next()` waits for a tick. */
export const MAX_WAIT_MS = 1000;
/** Beyond this, two clocks disagree. */
export const SKEW_LIMIT_MS = 10_000;
/** A ceiling or fence further ahead than this means that the clock was rolled back. */
export const ROLLBACK_LIMIT_MS = 20_000;
