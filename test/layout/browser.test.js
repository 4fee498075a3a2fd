import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createContext, runInContext } from 'node:vm';
import { expect, test } from 'vitest';

/** Loads a built file with only the language's own globals, and no module but the files beside it. */
function loadWithoutNode(path, context) {
  const exports = {};
  const requireSibling = (name) => {
    expect(name).toMatch(/^\.\//);
    return loadWithoutNode(createRequire(path).resolve(name), context);
  };
  runInContext(`(exports, require) => {${readFileSync(path, 'utf8')}\n}`, context)(exports, requireSibling);
  return exports;
}

test('slotflake/layout needs no Node module or global', () => {
  const path = createRequire(import.meta.url).resolve('../../dist/layout.cjs');
  const { compose, decode, formatId } = loadWithoutNode(path, createContext());
  const fields = decode('175928847299117063', 'discord');
  expect(fields.timestamp).toBe(1462015105796);
  expect(formatId(compose(fields, 'discord'), 'hex')).toBe('0271065ac1020007');
});

test('the ES module of slotflake/layout imports only files of the package', () => {
  const files = new Set([new URL('../../dist/layout.js', import.meta.url).href]);
  for (const file of files) {
    for (const [, name] of readFileSync(new URL(file), 'utf8').matchAll(/^(?:import|export) (?:.* from )?"(.+)";$/gm)) {
      expect(name).toMatch(/^\.\//);
      files.add(new URL(name, file).href);
    }
  }
  expect(files.size).toBeGreaterThan(1);
});
