import { createHash, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';

const SIZE = 16;
/** Of base64, which hold 132 bits. */
const TOKEN_CHARACTERS = 22;

/**
 * Text that no other process draws, not even a clone of the same memory snapshot. Clones share OpenSSL's random state,
 * so `randomUUID` alone repeats in them. The kernel's randomness and the clocks do not.
 */
export function uniqueToken(): string {
  const seed = `${randomUUID()} ${process.hrtime.bigint()} ${Date.now()} ${process.pid}`;
  return createHash('sha256').update(seed).update(kernelBytes()).digest('base64url').slice(0, TOKEN_CHARACTERS);
}

/** Zeros where there is no such device, as on Windows. */
function kernelBytes(): Buffer {
  const bytes = Buffer.alloc(SIZE);
  let descriptor: number | undefined;
  try {
    descriptor = openSync('/dev/urandom', 'r');
    readSync(descriptor, bytes);
  } catch {}
  if (descriptor !== undefined) closeSync(descriptor);
  return bytes;
}
