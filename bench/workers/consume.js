// Every contender's results are used in the same way: each is kept in an array, so it must really be built.

export const BATCH_SIZE = 1000;

export function keepValues(make) {
  const values = new Array(BATCH_SIZE);
  for (let index = 0; index < BATCH_SIZE; index++) values[index] = make(index);
  return values;
}

/** V8 joins strings lazily. Reading a character makes it finish the job, as a driver's write would. */
export function keepStrings(make) {
  const texts = new Array(BATCH_SIZE);
  for (let index = 0; index < BATCH_SIZE; index++) {
    const text = make();
    if (text.charCodeAt(0) === 0) throw new Error('An ID starts with a NUL.');
    texts[index] = text;
  }
  return texts;
}
