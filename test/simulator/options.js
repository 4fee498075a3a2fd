import { InvalidArgumentError } from 'commander';

/** Seeds are 32-bit. */
export function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be from 1 to 999999999, in digits only.');
  return Number(text);
}
