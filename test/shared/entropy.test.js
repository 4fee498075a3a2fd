import { afterEach, expect, test, vi } from 'vitest';
import { nodeSystem } from '../../src/shared/system.js';

const kernel = vi.hoisted(() => ({ device: undefined }));
const openSsl = vi.hoisted(() => ({ isCloned: true }));

// As in the clones of one memory snapshot, where each call gives what it gives in every other clone.
vi.mock('node:crypto', async (original) => {
  const crypto = await original();
  return { ...crypto, randomFillSync: (bytes) => (openSsl.isCloned ? bytes.fill(7) : crypto.randomFillSync(bytes)) };
});
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, openSync: (path, flags) => fs.openSync(kernel.device ?? path, flags) };
});
afterEach(() => {
  vi.restoreAllMocks();
  kernel.device = undefined;
  openSsl.isCloned = true;
});

function expectAllDifferent() {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(new Set(Array.from({ length: 100 }, nodeSystem.uniqueToken)).size).toBe(100);
}

test("clones whose clocks are equal too are told apart by the kernel's randomness", () => {
  vi.spyOn(Date, 'now').mockReturnValue(1);
  vi.spyOn(process.hrtime, 'bigint').mockReturnValue(1n);
  expectAllDifferent();
});

test('where the kernel gives none, they are told apart by their monotonic clocks', () => {
  vi.spyOn(Date, 'now').mockReturnValue(1);
  kernel.device = '/no/such/device';
  expectAllDifferent();
});

test('or by their wall clocks', () => {
  let wallMs = 0;
  vi.spyOn(Date, 'now').mockImplementation(() => wallMs++);
  vi.spyOn(process.hrtime, 'bigint').mockReturnValue(1n);
  kernel.device = '/no/such/device';
  expectAllDifferent();
});

test.for(['/no/such/device', '/dev/null'])('with %s for a device, equal clocks still give new tokens', (device) => {
  vi.spyOn(Date, 'now').mockReturnValue(1);
  vi.spyOn(process.hrtime, 'bigint').mockReturnValue(1n);
  kernel.device = device;
  openSsl.isCloned = false;
  expectAllDifferent();
});
