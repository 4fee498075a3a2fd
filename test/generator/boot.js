import { createGenerator } from '../../src/index.js';

/** A generator that is closed when the test whose context is given ends. */
export async function boot({ onTestFinished }, options) {
  const ids = await createGenerator(options);
  onTestFinished(() => ids.close());
  return ids;
}
