// Quantized weights: groups of codes, with a scale for each.
// @ts-check

import { findNotFinite, product } from "./bytes.js";
import { invalidArgument } from "./errors.js";

const GROUP = 64;
export const CODE_BITS = { i8: 8, i4: 4 };

/** @type {(elements: number, bits: number) => number[]} */
export const shapeOfCodes = (elements, bits) => [Math.ceil(elements / GROUP), GROUP * bits / 8];

/** @param {number} value */
function roundHalfToEven(value) {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 ? up - 1 : up;
}

/** @type {(name: string, values: Float32Array, bits: number) => {codes: Uint8Array, scales: Float32Array}} */
export function quantize(name, values, bits) {
  const at = findNotFinite(values);
  if (at >= 0) throw invalidArgument(`'${name}': element ${at} is ${values[at]}, which cannot be quantized`);
  const shape = shapeOfCodes(values.length, bits), top = 2 ** (bits - 1) - 1;
  const codes = new Uint8Array(product(shape)), scales = new Float32Array(shape[0]);
  for (let group = 0; group < scales.length; ++group) {
    const part = values.subarray(group * GROUP, (group + 1) * GROUP);
    scales[group] = part.reduce((most, value) => Math.max(most, Math.abs(value)), 0) * Math.fround(1 / top);
    for (let i = 0; i < GROUP; ++i) {
      // A subnormal scale is coarse enough to put a weight past the last code.
      const steps = Math.max(Math.min(roundHalfToEven(Math.fround((part[i] ?? 0) / (scales[group] || 1))), top), -top);
      codes[(group * GROUP + i) * bits >>> 3] |= steps + top + 1 << i * bits % 8;
    }
  }
  return { codes, scales };
}

/** @type {(codes: Uint8Array, scales: Float32Array, bits: number, length: number) => Float32Array} */
export function dequantize(codes, scales, bits, length) {
  const values = new Float32Array(length), zero = 1 << bits - 1;
  for (let i = 0; i < length; ++i) {
    const code = codes[i * bits >>> 3] >> i * bits % 8 & 2 * zero - 1;
    values[i] = (code - zero) * scales[Math.floor(i / GROUP)];
  }
  return values;
}
