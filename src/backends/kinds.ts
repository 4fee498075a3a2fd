import { checkText, invalidOption, show } from '../shared/validate.js';
import type { Backend, Kind } from './backend.js';
import { type DirectoryOptions, directoryKind } from './directory/kind.js';
import { type PostgresOptions, postgresKind } from './postgres/kind.js';
import { redisKind } from './redis/kind.js';
import type { RedisOptions } from './redis/options.js';

/** Give exactly one kind of coordinator. */
export interface CoordinatorOptions extends RedisOptions, PostgresOptions, DirectoryOptions {
  /** IDs are unique within it. Default `'default'`. */
  namespace?: string | undefined;
}

/** Every kind of backend. Each has a folder beside this file, and nothing else needs to know of it. */
export const KINDS: readonly Kind<CoordinatorOptions>[] = [redisKind, postgresKind, directoryKind];

export const COORDINATOR_KEYS = [...KINDS.flatMap((kind) => [kind.option, ...kind.otherOptions]), 'namespace'] as const;

const MAX_NAMESPACE_CHARACTERS = 100;

/** One backend, or one for each member of a quorum. Connects to nothing until the first call. */
export function openBackends(options: CoordinatorOptions): Backend[] {
  const namespace = namespaceOf(options);
  return kindOf(options).open(options, namespace);
}

export function kindOf(options: CoordinatorOptions): Kind<CoordinatorOptions> {
  // A pod that fell back to another kind would repeat the IDs of the pods that found their server.
  const unset = KINDS.find(({ option, variable }) => variable && option in options && options[option] === undefined);
  if (unset) {
    const remedy = `If it comes from an environment variable such as ${unset.variable}, set that.`;
    throw invalidOption(`${unset.option} is undefined.`, remedy);
  }

  const given = KINDS.filter(({ option }) => options[option] !== undefined);
  const kind = given[0];
  const second = given[1];
  if (!kind) throw invalidOption(`Give ${KINDS.map(({ option, takes }) => `${option} (${takes})`).join(' or ')}.`);
  if (second) throw invalidOption(`Give ${kind.option} or ${second.option}, not both.`);
  for (const other of KINDS.filter((each) => each !== kind)) {
    const stray = other.otherOptions.find((name) => options[name] !== undefined);
    if (stray) throw invalidOption(`${stray} is for ${other.option}, and does not go with ${kind.option}.`);
  }
  return kind;
}

export function namespaceOf({ namespace = 'default' }: CoordinatorOptions): string {
  checkText('namespace', namespace, 1, MAX_NAMESPACE_CHARACTERS);
  // Braces would break a Redis key's hash tag. A stray space or line end would silently make a second namespace.
  if (!/[{}\p{Cc}\p{Cs}]|^\s|\s$/u.test(namespace)) return namespace;
  throw invalidOption(
    `namespace must have no braces, control characters or spaces at its ends, but got ${show(namespace)}.`,
  );
}
