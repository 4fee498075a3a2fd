import type { Layout } from './layout.js';

// A slot's number is its datacenter bits followed by its machine bits, wherever they sit in the ID.

export function slotTotal({ bits }: Layout): number {
  return 2 ** (bits.datacenter + bits.machine);
}

export function joinSlot({ bits }: Layout, datacenter: number, machine: number): number {
  return datacenter * 2 ** bits.machine + machine;
}

export function splitSlot({ bits }: Layout, slot: number): { datacenter: number; machine: number } {
  const machines = 2 ** bits.machine;
  return { datacenter: Math.floor(slot / machines), machine: slot % machines };
}
