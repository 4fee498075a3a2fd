// The other end of support/worker.js. An error ends the process, and with it the benchmark.
const loading = import(`./${process.argv[2]}.js`);

process.on('message', async ({ name, args }) => {
  process.send({ result: await (await loading)[name](...args) });
});
process.on('disconnect', async () => {
  await (await loading).close?.();
  process.exit();
});
