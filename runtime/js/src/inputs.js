// The data that a page gives for a tensor.
// @ts-check

import { bytesOf } from "./bytes.js";
import { invalidArgument } from "./errors.js";
import { ARRAYS } from "./manifest.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { TensorSpec } from "./manifest.js" */
/** @import { Rows } from "./values.js" */

/** @typedef {Record<string, Bytes | {data: Bytes, shape: readonly number[]}>} Inputs A shape gives run-time sizes. */

/** Beside bytes, and the array that `read` gives. */
const OTHER_ARRAYS = { f32: "", f16: "Float16Array", bf16: "", i32: "Uint32Array", u8: "Uint8ClampedArray" };

/** @param {TensorSpec} tensor */
export const titleOf = ({ info }) => `the ${info.role} '${info.name}'`;

/** @type {(tensor: TensorSpec, data: Bytes) => Rows} */
export function bytesFor(tensor, data) {
  const title = titleOf(tensor), type = tensor.info.type;
  const bytes = bytesOf(data, `the data for ${title}`), kind = Reflect.get(data, Symbol.toStringTag);
  if (["ArrayBuffer", "DataView", "Uint8Array", ARRAYS[type].name, OTHER_ARRAYS[type]].includes(kind)) return bytes;
  throw invalidArgument(`${title} is ${type}, so its data must be ${ARRAYS[type].name}, not ${kind}`);
}

/** @type {(input: Inputs[string]) => {data: Bytes, shape?: readonly number[]}} */
export const partsOf = (input) => "data" in Object(input) ? Object(input) : { data: /** @type {Bytes} */ (input) };
