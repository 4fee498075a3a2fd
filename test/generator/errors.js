import { expect } from 'vitest';

/** For `toThrow`: a SlotflakeError with this code, and a message that matches. */
export const failure = (code, message = /./) =>
  expect.objectContaining({ name: 'SlotflakeError', code, message: expect.stringMatching(message) });
