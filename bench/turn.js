// One call in each turn of the event loop, as a web server makes them.
import { table } from './support/format.js';
import { race } from './support/race.js';
import { median } from './support/statistics.js';
import { PEERS } from './workers/generators.js';

export async function run({ redis }) {
  const { url } = await redis();
  const contenders = [
    { name: 'An empty call', form: 'bigint', makesNoIds: true },
    ...['slotflake', ...PEERS].map((name) => ({ name, form: 'bigint', redis: url })),
    ...['slotflake', ...PEERS, 'crypto.randomUUID'].map((name) => ({ name, form: 'string', redis: url })),
    ...['slotflake', 'Redis INCR'].map((name) => ({ name, form: 'promise', redis: url })),
  ];
  const results = await race('turn', contenders, { heats: 1, samplesPerHeat: 3 });
  if (results.some(({ name, samples }) => name === 'slotflake' && samples.some(({ duplicates }) => duplicates > 0))) {
    throw new Error('slotflake made a duplicate.');
  }
  const rows = results.map(({ label, form, samples, makesNoIds }) => {
    const typical = (field) => Math.round(median(samples.map((sample) => sample[field])));
    return {
      Contender: label,
      Result: makesNoIds ? '' : form,
      'Median, ns': typical('medianNs'),
      'p99, ns': typical('p99Ns'),
      'p99.9, ns': typical('p999Ns'),
      Duplicates: makesNoIds ? '' : samples.reduce((sum, { duplicates }) => sum + duplicates, 0),
    };
  });
  return { text: table(rows) };
}
