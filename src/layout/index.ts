export { type ErrorCode, SlotflakeError } from '../errors.js';
export { compose, type IdFields, idRange } from './compose.js';
export { type DecodedId, decode } from './decode.js';
export { type Encoding, formatId, jsonReplacer, parseId } from './encodings.js';
export type { IdInput } from './id.js';
export { defineLayout, type Field, type Layout, type LayoutDefinition } from './layout.js';
export type { LayoutOption, PresetName } from './presets.js';
