// One pod. It is given no slot and no number of its own: it leases one, and then makes IDs locally.
import { createGenerator } from 'slotflake';

const report = (error) => process.send({ error: error.message });

createGenerator(JSON.parse(process.env.GENERATOR_OPTIONS)).then((ids) => {
  process.on('message', (count) => ids.take(count).then((batch) => process.send({ batch }), report));
  process.on('disconnect', () => ids.close());
  process.send({ ready: true });
}, report);
