import { once } from 'node:events';
import { connect } from 'node:net';
import { spawnOwned } from '../support/process.js';
import { waitFor } from '../support/wait.js';

/** Runs a Node program that keeps running. The developer's own REDIS_URL and token never reach it. */
export function startProgram(args, env) {
  const child = spawnOwned(process.execPath, args, {
    env: { ...process.env, REDIS_URL: undefined, SLOTFLAKE_TOKEN: undefined, HOST: undefined, ...env },
  });
  const program = {
    stdout: '',
    stderr: '',
    /** The exit status, or the signal that ended it. */
    ended: once(child, 'close').then(([status, signal]) => status ?? signal),
    signal: (name) => child.kill(name),
    stop() {
      child.kill('SIGTERM');
      return program.ended;
    },
    /** Waits for text on a stream, and gives the match. */
    printed: (pattern, stream = 'stdout') =>
      waitFor(pattern, () => pattern.exec(program[stream])?.[0]).catch((cause) => {
        throw new Error(`${pattern} was not printed. On stderr: ${program.stderr}`, { cause });
      }),
    url: (stream) => program.printed(/http:\/\/[\d.]+:\d+/, stream),
  };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (data) => {
      program[stream] += data;
    });
  }
  return program;
}

export async function get(url, init) {
  const response = await fetch(url, init);
  const text = await response.text();
  const isJson = text !== '' && response.headers.get('content-type') === 'application/json';
  return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
}

export const rawGet = (path, headers = '') => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`;

/** Sends text on a new connection, and reads nothing until the caller does. */
export async function send(url, text) {
  const { hostname, port } = new URL(url);
  const socket = connect(port, hostname).on('error', () => {});
  await once(socket, 'connect');
  socket.write(text);
  return socket;
}

export const isIncreasing = (ids) => ids.every((id, index) => index === 0 || BigInt(id) > BigInt(ids[index - 1]));
