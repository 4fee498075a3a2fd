import { execFile } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

// Runs under flock. The final rename means that a tree which exists is complete.
const UNPACK = `
set -eu
cache=$1 root=$2; shift 2
[ -d "$root" ] && exit
umask 022
rm -rf "$cache/work"
mkdir -p "$cache/lists/partial" "$cache/work/archives/partial" "$cache/work/root"
apt() { apt-get -qq -o Dir::State::Lists="$cache/lists" -o Dir::Cache="$cache/work" -o Debug::NoLocking=1 "$@"; }
download() { apt install --yes --download-only --reinstall --no-install-recommends "$@"; }
download "$@" 2>/dev/null || { apt update; download "$@"; }
for file in "$cache"/work/archives/*.deb; do dpkg -x "$file" "$cache/work/root"; done
mv "$cache/work/root" "$root"
rm -rf "$cache/work"
`;

// Outside the checkout, because a server that drops root must still be able to read its own files.
function cacheDirectory() {
  const cache = join(tmpdir(), `slotflake-debian-${process.getuid()}`);
  mkdirSync(cache, { recursive: true, mode: 0o755 });
  if (lstatSync(cache).uid !== process.getuid()) throw new Error(`${cache} belongs to another user.`);
  return cache;
}

/**
 * Unpacks Debian packages, and the dependencies this machine lacks, without root and without installing anything.
 * `root` holds the tree (`usr/bin/...`), and `env` lets its programs find their libraries.
 */
export async function unpackDebian(packages) {
  const cache = cacheDirectory();
  const root = join(cache, packages.join('+'));
  if (!existsSync(root)) {
    const args = [join(cache, 'lock'), 'sh', '-c', UNPACK, 'unpack', cache, root, ...packages];
    await promisify(execFile)('flock', args).catch((cause) => {
      const reason = cause.stderr || 'this needs flock, apt-get and dpkg';
      throw new Error(`Could not unpack Debian's ${packages.join(', ')}: ${reason}`, { cause });
    });
  }
  const libraryDirectories = ['usr/lib', 'lib']
    .map((path) => join(root, path))
    .filter(existsSync)
    .flatMap((path) => [path, ...multiarchDirectories(path)]);
  return { root, libraryDirectories, env: { LD_LIBRARY_PATH: libraryDirectories.join(delimiter) } };
}

const multiarchDirectories = (path) =>
  readdirSync(path)
    .filter((name) => name.includes('-linux-'))
    .map((name) => join(path, name));

/** The full path of a program on the PATH, if there is one. */
export const findOnPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((directory) => join(directory, name))
    .find(existsSync);
