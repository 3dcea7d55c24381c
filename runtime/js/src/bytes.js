// Bytes and shapes.
// @ts-check

import { invalidArgument } from "./errors.js";

/** @import { TensorData } from "./manifest.js" */

/** @typedef {ArrayBuffer | ArrayBufferView} Bytes */

/** @type {(data: Bytes, what: string) => Uint8Array<ArrayBuffer>} */
export function bytesOf(data, what) {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (!ArrayBuffer.isView(data)) throw invalidArgument(`${what} must be a typed array or an ArrayBuffer`);
  return new Uint8Array(/** @type {ArrayBuffer} */ (data.buffer), data.byteOffset, data.byteLength);
}

/** @type {(value: number, multiple: number) => number} */
export const roundUp = (value, multiple) => Math.ceil(value / multiple) * multiple;

/** @type {(sizes: readonly number[]) => number} */
export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);

/** @param {readonly (number | string)[]} shape */
export const shapeText = (shape) => `[${shape.join(", ")}]`;

/** @type {(values: TensorData, from?: number) => number} The position, or -1. */
export function findNotFinite(values, from = 0) {
  if (!(values instanceof Float32Array)) return -1;
  for (let i = from; i < values.length; ++i) if (!Number.isFinite(values[i])) return i;
  return -1;
}

/** @param {ArrayBuffer} bytes */
export const textOf = (bytes) => new TextDecoder().decode(bytes);
