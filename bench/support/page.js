// Puts results into docs/performance.md, between its markers.
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, machine, totalmem, type } from 'node:os';
import { drawChart } from './chart.js';

const PAGE = new URL('../../docs/performance.md', import.meta.url);
const CHART = new URL('../../docs/performance.svg', import.meta.url);
const PACKAGES = ['@sapphire/snowflake', 'snowyflake', 'flake-idgen', 'nodejs-snowflake', 'ioredis'];
const [loadAtStart] = loadavg();

export function writeBlock(name, text) {
  const page = readFileSync(PAGE, 'utf8');
  const block = new RegExp(`(<!-- bench:${name} -->\n).*?(<!-- /bench -->)`, 's');
  if (!block.test(page)) throw new Error(`docs/performance.md has no block for ${name}.`);
  writeFileSync(
    PAGE,
    page.replace(block, (_, start, end) => `${start}\n${text}\n\n${end}`),
  );
}

export function writeChart(panels) {
  writeFileSync(CHART, drawChart(panels));
}

export function describeMachine(redisVersion) {
  const versionOf = (name) =>
    JSON.parse(readFileSync(new URL(`../../node_modules/${name}/package.json`, import.meta.url))).version;
  const hardware = `${availableParallelism()} cores (${cpus()[0].model}, ${machine()}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const programs = [`Node ${process.versions.node}`, `Redis ${redisVersion} on loopback`];
  const packages = PACKAGES.map((name) => `${name} ${versionOf(name)}`);
  return `${hardware}, ${type()}. Load average before the run: ${loadAtStart.toFixed(1)}.\n${[...programs, ...packages].join(', ')}.`;
}
