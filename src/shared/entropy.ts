import { randomFillSync } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';

/** Two views of one token. */
const words = new BigUint64Array(2) as BigUint64Array & Record<0 | 1, bigint>;
const bytes = Buffer.from(words.buffer);

/**
 * Text that no other process draws, not even a clone of the same memory snapshot. Clones share OpenSSL's random state,
 * so `randomUUID` repeats in them. Their tokens differ if the kernel's randomness does, or if either clock does.
 */
export function uniqueToken(): string {
  if (!drawFromKernel()) randomFillSync(bytes);
  words[0] ^= process.hrtime.bigint();
  words[1] ^= BigInt(Math.floor(Date.now()));
  return bytes.toString('base64url');
}

/** False where there is no such device, as on Windows. */
function drawFromKernel(): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = openSync('/dev/urandom', 'r');
    return readSync(descriptor, bytes, 0, bytes.length, null) === bytes.length;
  } catch {
    return false;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
