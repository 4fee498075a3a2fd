/** Stops a server, proxy or topology when the test whose context is given ends. */
export async function using({ onTestFinished }, starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}
