import { defineLayout } from 'slotflake/layout';

/** By the namespace that uses them. Each has 22 bits below the time, like every peer. */
export const LAYOUTS = {
  default: 'default',
  // IDs of 18 digits, where the default layout has 19.
  second: defineLayout({ epoch: Date.UTC(2024, 0, 1), bits: { time: 41, machine: 8, sequence: 14 } }),
  wide: defineLayout({ epoch: Date.UTC(2024, 0, 1), bits: { time: 41, machine: 14, sequence: 8 } }),
};

export function optionsFor(namespace) {
  return { namespace, layout: LAYOUTS[namespace] };
}
