import { defineConfig } from 'tsdown';

const common = { target: 'node20', fixedExtension: false, loader: { '.lua': 'text' } };
const library = {
  index: 'src/index.ts',
  layout: 'src/layout/index.ts',
  metrics: 'src/server/metrics.ts',
  testing: 'src/testing.ts',
  tickets: 'src/tickets/index.ts',
};

export default defineConfig([
  { ...common, format: 'esm', dts: true, entry: { ...library, cli: 'src/cli/main.ts' } },
  { ...common, format: 'cjs', dts: true, entry: library },
]);
