export { type ErrorCode, SlotflakeError } from '../errors.js';
export { defineLayout, type Field, type Layout, type LayoutDefinition } from './layout.js';
export type { LayoutOption, PresetName } from './presets.js';
