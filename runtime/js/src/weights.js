// Weights, from the form that a file has to the form that a model has.
// @ts-check

import { product, shapeText } from "./bytes.js";
import { invalidArgument } from "./errors.js";
import { CODE_BITS, dequantize, quantize, shapeOfCodes } from "./quantized.js";
import { narrow, toFloat32 } from "./safetensors.js";

/** @import { readSafetensors } from "./safetensors.js" */
/** @import { Bytes } from "./bytes.js" */
/** @import { Role, TensorSpec } from "./manifest.js" */
/** @import { StoredTensor } from "./safetensors.js" */

/**
 * @typedef {ReturnType<typeof readSafetensors>} Weights
 * @typedef {[role: Role, name: string, data: Bytes][]} Writes
 */

/** @type {(tensor: TensorSpec, values: Float32Array) => Writes} */
export function storeFloats({ info: { role, name, type }, storage }, values) {
  if (!storage) return [[role, name, type === "f16" || type === "bf16" ? narrow(name, type, values) : values]];
  const { codes, scales } = quantize(name, values, storage.bits);
  return [[role, name, codes], [role, storage.scales, scales]];
}

/** @param {TensorSpec} tensor */
export const holdsFloats = ({ info: { type }, storage }) => Boolean(storage) || (type !== "i32" && type !== "u8");

/** @param {TensorSpec} tensor */
export const ownShapeOf = ({ info, storage }) => storage?.shape ?? /** @type {readonly number[]} */ (info.shape);

/**
 * Takes what a file has of a tensor out of `weights`. Gives what to write, or how it does not match.
 * @type {(tensor: TensorSpec, weights: Weights) => Writes | string | undefined}
 */
function takeWeight(tensor, weights) {
  const { role, name, type } = tensor.info, shape = ownShapeOf(tensor), weight = weights.get(name);
  if (!weight) return;
  weights.delete(name);
  if (weight.dtype === "U8" && holdsFloats(tensor)) return takeQuantized(tensor, weight, weights);
  if (shapeText(weight.shape) !== shapeText(shape)) {
    return `'${name}' has the shape ${shapeText(weight.shape)}, not ${shapeText(shape)}`;
  }
  if (weight.dtype === type.toUpperCase()) return [[role, name, weight.data]];
  if (holdsFloats(tensor)) return storeFloats(tensor, toFloat32(name, weight.dtype, weight.data));
  throw invalidArgument(`'${name}' is ${weight.dtype}, not ${type.toUpperCase()}`);
}

/** @type {(tensor: TensorSpec, codes: StoredTensor & {data: ArrayBuffer}, weights: Weights) => Writes | string} */
function takeQuantized(tensor, codes, weights) {
  const { info: { role, name }, storage } = tensor, shape = ownShapeOf(tensor), elements = product(shape);
  const scalesName = `${name}.scale`, given = weights.get(scalesName);
  if (!given) throw invalidArgument(`'${name}' is U8, not a float, and has no '${scalesName}' beside it`);
  weights.delete(scalesName);
  const bits = Object.values(CODE_BITS).find((bits) => String(shapeOfCodes(elements, bits)) === String(codes.shape));
  if (!bits) return `'${name}' has the shape ${shapeText(codes.shape)}, which is no stored form of ${shapeText(shape)}`;
  const scales = toFloat32(scalesName, given.dtype, given.data);
  if (scales.length !== codes.shape[0]) return `'${scalesName}' has ${scales.length} elements, not ${codes.shape[0]}`;
  if (bits === storage?.bits) return [[role, name, codes.data], [role, storage.scales, scales]];
  return storeFloats(tensor, dequantize(new Uint8Array(codes.data), scales, bits, elements));
}

/**
 * Of two files, the later counts.
 * @type {(tensors: TensorSpec[], files: Weights[]) => {writes: Writes, problems: string[], extras: string[]}}
 */
export function matchWeights(tensors, files) {
  const scales = new Set(tensors.map(({ storage }) => storage?.scales));
  /** @type {Writes} */
  const writes = [];
  const problems = [];
  for (const tensor of tensors.filter(({ info }) => !scales.has(info.name))) {
    const found = files.map((weights) => takeWeight(tensor, weights)).filter((match) => match !== undefined);
    if (!found.length && tensor.info.role === "parameter") problems.push(`'${tensor.info.name}' is missing`);
    problems.push(...found.filter((match) => typeof match === "string"));
    writes.push(...found.findLast((match) => typeof match !== "string") ?? []);
  }
  const extras = [...new Set(files.flatMap((weights) => [...weights.keys()]))]
    .filter((name) => !name.endsWith("num_batches_tracked"))
    .map((name) => `'${name}' is not a parameter of the model`);
  return { writes, problems, extras };
}
