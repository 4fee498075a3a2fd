// IDs without a pause, where the layout's ceiling counts.
import { atLeast, rateColumns, table } from './support/format.js';
import { fastest, race, withRate } from './support/race.js';
import { PEERS } from './workers/generators.js';

const SLOT_MILLIONS_PER_SECOND = 4.096;

export async function run({ redis }) {
  const ours = { name: 'slotflake', redis: (await redis()).url };
  const contenders = [
    { ...ours, form: 'fill', slotCount: 64, label: 'slotflake fill(), 64 slots' },
    { ...ours, form: 'bigint', slotCount: 16, label: 'slotflake next(), 16 slots' },
    { ...ours, form: 'bigint', slotCount: 1, label: 'slotflake next(), 1 slot' },
    ...PEERS.map((name) => ({ name, form: 'bigint' })),
  ];
  const results = (await race('sustained', contenders, { heats: 2, samplesPerHeat: 3 })).map(withRate);
  const [fill, sixteenSlots, oneSlot, ...peers] = results;
  const peer = fastest(peers.filter(({ duplicates }) => duplicates === 0));

  return {
    text: table(
      results.map((result) => ({
        Contender: result.label,
        ...rateColumns(result),
        'IDs checked': result.count,
        Duplicates: result.duplicates,
      })),
    ),
    targets: [
      atLeast("`next()` sustained, of one slot's ceiling", (oneSlot.rate / SLOT_MILLIONS_PER_SECOND) * 100, 99, '%'),
      atLeast(`\`next()\` sustained on 16 slots, against ${peer.name}`, sixteenSlots.rate / peer.rate, 10, '×'),
      atLeast(`\`fill()\` sustained on 64 slots, against ${peer.name}`, fill.rate / peer.rate, 50, '×'),
    ],
    panels: [{ title: 'Sustained', results }],
  };
}
