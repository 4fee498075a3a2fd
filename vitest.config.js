import { defineConfig } from 'vitest/config';

const luaAsText = {
  name: 'lua-as-text',
  transform: (source, id) => (id.endsWith('.lua') ? `export default ${JSON.stringify(source)};` : undefined),
};

export default defineConfig({
  plugins: [luaAsText],
  test: {
    include: ['test/**/*.test.js'],
    // Most tests wait for leases and fences rather than for the CPU.
    maxWorkers: 4,
    testTimeout: 150_000,
    hookTimeout: 180_000,
  },
});
