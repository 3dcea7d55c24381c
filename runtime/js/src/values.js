// Values that a model must not train on, or give as results.
// @ts-check

import { findNotFinite } from "./bytes.js";
import { NncError } from "./errors.js";
import { titleOf } from "./inputs.js";
import { ARRAYS, WORD_BYTES } from "./manifest.js";
import { toFloat32 } from "./safetensors.js";

/** @import { Bound, TensorData, TensorSpec } from "./manifest.js" */

/** @typedef {Uint8Array<ArrayBuffer>} Rows whole rows of a tensor */

/** @type {(tensor: TensorSpec, rows: Rows) => TensorData} */
export function valuesOf({ info: { name, type } }, rows) {
  if (type === "f16" || type === "bf16") return toFloat32(name, type.toUpperCase(), rows.slice().buffer);
  const { buffer, byteOffset, length } = rows.byteOffset % WORD_BYTES ? rows.slice() : rows;
  return new ARRAYS[type](buffer, byteOffset, length / ARRAYS[type].BYTES_PER_ELEMENT);
}

/** @type {(tensor: TensorSpec, rows: Rows) => TensorData} As the page gets it. */
export const resultOf = ({ info: { role, type } }, { buffer }) =>
  role === "output" && type === "f16" ? new Float16Array(buffer) : new ARRAYS[type](buffer);

/** @param {TensorSpec} tensor */
export const widthOf = ({ bytes, info }) => bytes / ARRAYS[info.type].BYTES_PER_ELEMENT;

/** @type {(tensor: TensorSpec, index: number) => string} */
function positionOf(tensor, index) {
  const width = widthOf(tensor);
  const parts = [tensor.hasRows && `row ${Math.floor(index / width)}`, width > 1 && `element ${index % width}`];
  return parts.some(Boolean) ? ` in ${parts.filter(Boolean).join(", ")}` : "";
}

/** @type {(tensor: TensorSpec, rows: Rows, bounds: Bound[], forTraining: boolean) => string | undefined} */
export function findFault(tensor, rows, bounds, forTraining) {
  const values = valuesOf(tensor, rows), width = widthOf(tensor), name = tensor.info.name;
  /** @param {number} i */
  const describe = (i) => `the input '${name}' has ${values[i]}${positionOf(tensor, i)}`;
  const at = forTraining ? findNotFinite(values) : -1;
  if (at >= 0) return `${describe(at)}, and training needs finite numbers; drop the row, or fill in the value`;
  for (const { below, isLabel, count, line, elements = [[0, width, 1]] } of bounds.filter((b) => b.input === name)) {
    for (let row = 0; row < values.length; row += width) {
      for (const [first, length, step] of elements) {
        for (let i = row + first, end = row + Math.min(first + length * step, width); i < end; i += step) {
          if (values[i] < below) continue;
          const [use, advice] = isLabel
            ? [`a label of ${count} classes`, "classes from 0, or give the model more"]
            : [`an index into ${count} rows`, "rows from 0, or make the table larger"];
          const user = line ? `line ${line} of the model` : "the model";
          return `${describe(i)}, but ${user} takes it as ${use}, so it must be below ${below}; number the ${advice}`;
        }
      }
    }
  }
}

/** @param {string} symptom */
export const overflowError = (symptom) =>
  new NncError(
    "not-finite",
    `${symptom}, as when a value overflows f16, whose largest is 65504; ` +
      "scale the inputs, or compile with `precision: bf16` or f32",
  );

/** @type {(tensor: TensorSpec, rows: Rows) => NncError | undefined} For a result from inputs that were finite. */
export function findOverflow(tensor, rows) {
  const values = valuesOf(tensor, rows);
  let at = findNotFinite(values);
  while (at >= 0 && !Number.isNaN(values[at])) at = findNotFinite(values, at + 1);
  return at < 0 ? undefined : overflowError(`${titleOf(tensor)} is NaN${positionOf(tensor, at)}`);
}

/** @type {(tensor: TensorSpec, rows: Rows) => boolean} */
export const areFinite = (tensor, rows) => findNotFinite(valuesOf(tensor, rows)) < 0;

/** FNV-1a. @param {Rows} rows */
export const hashOf = (rows) => rows.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811C9DC5);
