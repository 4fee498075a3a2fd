// One call in each turn of the event loop, as a web server makes them.
import { atLeast, atMost, measured } from './support/format.js';
import { race } from './support/race.js';
import { median } from './support/statistics.js';
import { PEERS } from './workers/generators.js';

export async function run({ redis }) {
  const { url } = await redis();
  const contenders = [
    { name: 'An empty call', form: 'bigint' },
    ...['slotflake', ...PEERS].map((name) => ({ name, form: 'bigint', redis: url })),
    ...['slotflake', ...PEERS, 'crypto.randomUUID'].map((name) => ({ name, form: 'string', redis: url })),
    { name: 'slotflake', form: 'promise', redis: url },
  ];
  const results = (await race('turn', contenders, { heats: 4, samplesPerHeat: 3 })).map(withTimes);
  const timeOf = (field, form, ...names) => {
    const entrants = results.filter((result) => result.form === form && names.includes(result.name));
    return Math.min(...entrants.map((result) => result[field]));
  };
  const ours = (form, field = 'medianNs') => timeOf(field, form, 'slotflake');
  const speedOf = (form, field) => timeOf(field, form, ...PEERS) / ours(form, field);
  const figuresOf = (member, form) => [
    measured(member, ours(form), ' ns'),
    atLeast('Its speed against the fastest peer', speedOf(form, 'medianNs'), 1, '×'),
    atLeast('The same at p99', speedOf(form, 'p99Ns'), 1, '×'),
  ];

  return {
    details: results.map(({ name, form, medianNs, p99Ns }) => ({
      Contender: name,
      Result: form,
      'Median, ns': medianNs,
      'p99, ns': p99Ns,
    })),
    figures: [
      ...figuresOf('`next()`', 'bigint'),
      ...figuresOf('`nextString()`', 'string'),
      measured(
        'Its speed against `crypto.randomUUID()`',
        timeOf('medianNs', 'string', 'crypto.randomUUID') / ours('string'),
        '×',
      ),
      atMost('The time of `await nextAsync()`, against `next()`', ours('promise') / ours('bigint'), 2, '×'),
    ],
  };
}

function withTimes({ samples, ...contender }) {
  if (contender.name === 'slotflake' && samples.some(({ duplicates }) => duplicates > 0)) {
    throw new Error('slotflake made a duplicate.');
  }
  const typical = (field) => median(samples.map((sample) => sample[field]));
  return { ...contender, medianNs: typical('medianNs'), p99Ns: typical('p99Ns') };
}
