import { open } from 'node:fs/promises';
import { dirname } from 'node:path';

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? '');
}

/** Makes a file whose content survives a power cut. Its name does so only after `syncDirectory`. */
export async function writeNewFile(path: string, text: string): Promise<void> {
  const file = await open(path, 'wx');
  try {
    await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path, 'r');
  try {
    await directory.sync();
  } finally {
    await directory.close();
  }
}

/** Goes up to the root, because any level may be the unsynced work of a process that was killed. */
export async function syncAncestors(path: string): Promise<void> {
  const parent = dirname(path);
  if (parent === path) return;
  try {
    await syncDirectory(parent);
  } catch (error) {
    // A directory that cannot be read, or lies on a read-only file system, is none that we made.
    if (!hasCode(error, 'EACCES', 'EPERM', 'EINVAL', 'EROFS')) throw error;
  }
  await syncAncestors(parent);
}
