import { once } from 'node:events';

/** Writes a result to stdout, and waits while the reader is behind so that memory stays flat. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}
