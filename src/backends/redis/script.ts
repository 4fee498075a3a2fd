import { createHash } from 'node:crypto';
import commonSource from '../../../lua/common.lua';
import * as constants from '../../protocol/constants.js';
import { errorReplyOf, type Server } from './transport/server.js';

const HISTORY_LENGTH = 10_000;

/** The stored format is text, so it is compared as text. */
const LUA_CONSTANTS = {
  ...constants,
  HISTORY_LENGTH,
  FORMAT: `'${constants.FORMAT}'`,
  FIRST_FORMAT: `'${constants.FIRST_FORMAT}'`,
};

/** Files from lua/, joined behind common.lua and the constants that they name. */
export function luaOf(...sources: string[]): string {
  const body = [commonSource, ...sources].join('\n');
  const named = Object.entries(LUA_CONSTANTS).filter(([name]) => body.includes(name));
  return `${named.map(([name, value]) => `local ${name} = ${value}\n`).join('')}${body}`;
}

export class Script {
  private sha: string | undefined;

  constructor(readonly source: string) {}

  async run(server: Server, keys: readonly string[], args: readonly (string | number)[]): Promise<unknown> {
    this.sha ??= createHash('sha1').update(this.source).digest('hex');
    const words = (keys as readonly (string | number)[]).concat(args);
    try {
      return await server.call('EVALSHA', this.sha, keys.length, ...words);
    } catch (error) {
      if (!errorReplyOf(error).startsWith('NOSCRIPT')) throw error;
      return server.call('EVAL', this.source, keys.length, ...words);
    }
  }
}
