import type { SlotEntry } from '../coordinator.js';

// What the scripts in lua/ store. docs/protocol.md describes the format.

export interface Keys {
  hash: string;
  history: string;
}

/** The braces keep both keys on one Cluster node. */
export function keysOf(keyPrefix: string, namespace: string): Keys {
  const hash = `${keyPrefix}slotflake:{${namespace}}`;
  return { hash, history: `${hash}:history` };
}

export function parseEntry(slot: number, text: string): SlotEntry {
  const [floorMs, ceilingMs, lastUsedMs, claimedAtMs, token = '-', ...holder] = text.split(' ');
  return {
    slot,
    floorMs: Number(floorMs),
    ceilingMs: Number(ceilingMs),
    lastUsedMs: Number(lastUsedMs),
    claimedAtMs: Number(claimedAtMs),
    token: token === '-' ? null : token,
    holder: JSON.parse(holder.join(' ')),
  };
}
