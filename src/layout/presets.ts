import { invalidOption, show } from '../validate.js';
import { type Field, Layout } from './layout.js';

const CLASSIC_BITS = { time: 41, datacenter: 5, machine: 5, sequence: 12 };

// Users' tables hold these: a preset's epoch and bits never change.
export const PRESETS = {
  default: new Layout({ epoch: 1483200000000, bits: CLASSIC_BITS }, 'default'),
  'long-id': new Layout({ epoch: 1434297600000, bits: CLASSIC_BITS }, 'long-id', true),
};

export type PresetName = keyof typeof PRESETS;
export type LayoutOption = PresetName | Layout;

export function resolveLayout(layout: LayoutOption = 'default'): Layout {
  if (layout instanceof Layout) return layout;
  if (typeof layout === 'string' && Object.hasOwn(PRESETS, layout)) return PRESETS[layout];
  throw invalidOption(
    `layout must be the result of defineLayout or one of: ${Object.keys(PRESETS).join(', ')}. Got ${show(layout)}.`,
  );
}

/** Reads a preset's name or a layout's signature, as the command line and coordinators give them. */
export function parseLayout(text: string): Layout {
  if (!text.includes('=')) return resolveLayout(text as PresetName);
  const { epoch, tickMs, ...bits } = Object.fromEntries(
    text.split(',').map((pair) => [pair.split('=')[0], Number(pair.split('=')[1])]),
  );
  const layout = new Layout({
    epoch,
    tickMs,
    bits: { machine: 0, sequence: 0, ...bits },
    order: Object.keys(bits) as Field[],
  });
  return Object.values(PRESETS).find((preset) => preset.signature === layout.signature) ?? layout;
}
