// The one kind of error, and checks of arguments.
// @ts-check

/**
 * @typedef {"invalid-argument" | "invalid-bundle" | "no-device" | "out-of-memory" | "device-failed" | "not-finite"} Code
 */

export class NncError extends Error {
  /**
   * @param {Code} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.name = "NncError";
    /** @readonly */
    this.code = code;
  }
}

/** @param {string} message */
export const invalidArgument = (message) => new NncError("invalid-argument", message);

/** @param {unknown} thrown */
export const messageOf = (thrown) => thrown instanceof Error ? thrown.message : String(thrown);

export const INT32_MAX = 2 ** 31 - 1;
export const UINT32_MAX = 2 ** 32 - 1;

/** @type {(value: unknown, least: number, most: number) => boolean} */
export const isWhole = (value, least, most) =>
  Number.isInteger(value) && least <= Number(value) && Number(value) <= most;

/** @type {(what: string, value: number, least: number, most: number) => void} */
export function checkWhole(what, value, least, most) {
  if (!isWhole(value, least, most)) {
    throw invalidArgument(`${what} must be a whole number from ${least} to ${most}, not ${value}`);
  }
}
