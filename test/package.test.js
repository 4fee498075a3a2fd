import { execFile } from 'node:child_process';
import { cp, readFile, symlink, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { temporaryDirectory } from './support/process.js';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const tool = (name) => join(CHECKOUT, 'node_modules/.bin', name);
const manifest = JSON.parse(await readFile(join(CHECKOUT, 'package.json'), 'utf8'));
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `slotflake${path.slice(1)}`);

async function run(cwd, command, ...args) {
  try {
    return (await promisify(execFile)(command, args, { cwd })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

// npm and tsc are slow beside the other tests.
vi.setConfig({ testTimeout: 300_000, hookTimeout: 400_000 });

let repository;
let tarball;

// Packing builds dist/, which the other tests are using, so it happens in a copy.
beforeAll(async () => {
  repository = temporaryDirectory();
  const filter = (path) => !['.git', 'node_modules', 'dist', '.cache'].includes(relative(CHECKOUT, path));
  await cp(CHECKOUT, repository, { recursive: true, filter });
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgSign=false'];
  const git = (...args) => run(repository, 'git', ...settings.flatMap((setting) => ['-c', setting]), ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-verify', '--message', 'Copy');
  await symlink(join(CHECKOUT, 'node_modules'), join(repository, 'node_modules'));
  await run(repository, 'npm', 'pack');
  tarball = join(repository, `slotflake-${manifest.version}.tgz`);
});

test('publint finds nothing wrong', async () => {
  expect(await run(repository, tool('publint'), 'run', tarball, '--strict')).not.toMatch(/Errors|Warnings/);
});

test('the types resolve in every module mode', async () => {
  expect(await run(repository, tool('attw'), tarball, '--no-definitely-typed')).toContain('No problems found');
});

describe.each([
  ['the tarball', () => tarball, []],
  // Checking the declarations themselves is slow, and once is enough.
  ['a git URL', () => `git+${pathToFileURL(repository)}`, ['--skipLibCheck']],
])('installed from %s', (_, source, tscFlags) => {
  let app;
  const write = (name, text) => writeFile(join(app, name), text);

  beforeAll(async () => {
    app = temporaryDirectory();
    await write('package.json', '{ "private": true }');
    await run(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source());
  });

  test.each([
    ['import', 'main.mjs', 'await import', []],
    ['require', 'main.cjs', 'require', []],
    // As on Node 20.18 and before, which load the CommonJS build.
    [
      'require without ESM support',
      'old.cjs',
      'require',
      process.features.require_module ? ['--no-experimental-require-module'] : [],
    ],
  ])('%s loads every entry point and makes an ID', async (_, file, load, flags) => {
    await write(
      file,
      `(async () => {
        for (const name of ${JSON.stringify(entryPoints)}) {
          if (Object.keys(${load}(name)).length === 0) throw new Error(name + ' exports nothing');
        }
        const { createGenerator, decode } = ${load}('slotflake');
        const ids = await createGenerator({ directory: 'slots', datacenter: 3, machine: 7 });
        console.log(JSON.stringify(decode(ids.next())));
        await ids.close();
      })();`,
    );
    expect(JSON.parse(await run(app, process.execPath, ...flags, file))).toMatchObject({ datacenter: 3, machine: 7 });
  });

  test('TypeScript sees the types from both kinds of module, with no optional peer installed', async () => {
    const program = `
      import { createGenerator, decode } from 'slotflake';
      ${entryPoints.map((name, index) => `export * as entry${index} from '${name}';`).join('\n')}
      export async function main(): Promise<number> {
        const ids = await createGenerator({ redis: 'redis://localhost' });
        // @ts-expect-error An ID is a bigint.
        const wrong: number = ids.next();
        return decode(ids.next()).machine + wrong;
      }`;
    await Promise.all([write('typed.mts', program), write('typed.cts', program)]);
    const flags = '--noEmit --strict --module nodenext --target es2022 --lib es2022 --types node --typeRoots'.split(
      ' ',
    );
    const typeRoots = join(CHECKOUT, 'node_modules/@types');
    expect(await run(app, tool('tsc'), ...flags, typeRoots, ...tscFlags, 'typed.mts', 'typed.cts')).toBe('');
  });

  test('the command makes IDs and reads them', async () => {
    const command = join(app, 'node_modules/.bin/slotflake');
    expect(await run(app, command, '--version')).toContain(manifest.version);
    const ids = (await run(app, command, 'generate', '--directory', 'slots', '-n', '3')).trim().split('\n');
    expect(new Set(ids).size).toBe(3);
    expect(JSON.parse(await run(app, command, 'decode', '--json', ids[0]))).toMatchObject({ id: ids[0] });
  });
});
