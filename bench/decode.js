// One ID to an object of its fields.
import { atLeast, rateColumns, table } from './support/format.js';
import { race, withRate } from './support/race.js';

const FORMS = ['bigint', 'string'];
const PEERS = ['@sapphire/snowflake', 'snowyflake', 'nodejs-snowflake'];
const TARGETS = [
  ['bigint', '@sapphire/snowflake', 4],
  ['bigint', 'nodejs-snowflake', 1],
  ['string', '@sapphire/snowflake', 2.5],
];

export async function run() {
  const contenders = FORMS.flatMap((form) => [
    { form, name: 'slotflake' },
    { form, name: 'slotflake', hasTwoLayouts: true, label: 'slotflake, two layouts' },
    ...PEERS.map((name) => ({ form, name })),
  ]);
  const results = (await race('decode', contenders, { heats: 3, samplesPerHeat: 5 })).map(withRate);
  const resultsOf = (form) => results.filter((result) => result.form === form);
  const rateOf = (form, label) => resultsOf(form).find((result) => result.label === label).rate;

  return {
    text: table(results.map((result) => ({ Contender: result.label, Input: result.form, ...rateColumns(result) }))),
    targets: TARGETS.map(([form, peer, target]) =>
      atLeast(`\`decode\` of a ${form}, against ${peer}`, rateOf(form, 'slotflake') / rateOf(form, peer), target, '×'),
    ),
    panels: FORMS.map((form) => ({ title: `Decoding a ${form}`, results: resultsOf(form) })),
  };
}
