import { errorReplyOf, type Server } from '../coordinator/redis/server.js';

export type Info = Map<string, string>;

/** A section of INFO. Undefined where the server refuses the command. */
export async function readInfo(server: Server, section: string): Promise<Info | undefined> {
  try {
    const text = String(await server.call('INFO', section));
    return new Map(Array.from(text.matchAll(/^(\w+):(.*)$/gm), ([, name = '', value = '']) => [name, value]));
  } catch (error) {
    if (/^(NOPERM|ERR) /.test(errorReplyOf(error))) return undefined;
    throw error;
  }
}

export async function readTimeMs(server: Server): Promise<number> {
  const [seconds, microseconds] = (await server.call('TIME')) as [string, string];
  return Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
}
