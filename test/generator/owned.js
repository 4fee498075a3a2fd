import { createGenerator } from '../../src/index.js';

// Generators and servers that end with the test whose context is given.

export async function boot({ onTestFinished }, options) {
  const ids = await createGenerator(options);
  onTestFinished(() => ids.close());
  return ids;
}

export async function owned({ onTestFinished }, starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}
