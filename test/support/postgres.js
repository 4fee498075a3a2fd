import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { startDatabase } from './database.js';
import { findOnPath, unpackDebian } from './debian.js';
import { HOST } from './ports.js';

const PASSWORD = 'postgres-secret';

const SCRIPT = `
set -e
if [ ! -d data ]; then
  echo ${PASSWORD} > password
  initdb -D data --username=app --pwfile=password --auth=password --no-locale --encoding=UTF8 --no-sync
fi
exec postgres -D data -h ${HOST} -p $0 -k '' -c shared_buffers=16MB -c jit=off "$@"
`;

/** Starts a real PostgreSQL. `args` are more server arguments. */
export const startPostgres = ({ args = [] } = {}) =>
  startDatabase({
    name: 'PostgreSQL',
    image: 'postgres:15',
    findPrograms,
    script: SCRIPT,
    // Every process exits at once and writes nothing out. SIGKILL would leave the connections' processes running.
    crashSignal: 'SIGQUIT',
    url: (port) => `postgres://app:${PASSWORD}@${HOST}:${port}/postgres`,
    query,
    args,
  });

async function findPrograms() {
  const initdb = findOnPath('initdb');
  if (initdb) return { directories: [dirname(realpathSync(initdb))] };
  // Debian keeps the programs off the PATH, and its `postgresql` is empty but for the numbered package it depends on.
  if (debianPrograms('/')) return { directories: [debianPrograms('/')] };
  const { root, env } = await unpackDebian(['postgresql']);
  return { directories: [debianPrograms(root)], env };
}

function debianPrograms(root) {
  const versions = join(root, 'usr/lib/postgresql');
  const directories = existsSync(versions)
    ? readdirSync(versions).map((version) => join(versions, version, 'bin'))
    : [];
  return directories.findLast((directory) => existsSync(join(directory, 'initdb')));
}

async function query(connectionString, sql) {
  const client = new pg.Client({ connectionString }).on('error', () => {});
  try {
    await client.connect();
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}
