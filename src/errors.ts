export type ErrorCode =
  | 'INVALID_OPTION'
  | 'INVALID_ID'
  | 'COORDINATOR_UNAVAILABLE'
  | 'NO_FREE_SLOT'
  | 'LAYOUT_MISMATCH'
  | 'CLOCK_ROLLBACK'
  | 'CLOCK_SKEW'
  | 'LEASE_EXHAUSTED'
  | 'EPOCH_EXHAUSTED'
  | 'CLOSED'
  | 'COUNTER_MISSING'
  | 'COUNTER_EXHAUSTED';

/** Every failure of slotflake. Tell them apart by `code`; the message says what to do. */
export class SlotflakeError extends Error {
  override readonly name = 'SlotflakeError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

export function unavailable(message: string, cause?: unknown): SlotflakeError {
  return new SlotflakeError('COORDINATOR_UNAVAILABLE', message, cause === undefined ? undefined : { cause });
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with an AggregateError that has no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
