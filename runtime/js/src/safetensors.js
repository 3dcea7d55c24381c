// Reads and writes safetensors files.
// @ts-check

import { bytesOf, product, roundUp, shapeText } from "./bytes.js";
import { invalidArgument, isWhole } from "./errors.js";
import { Field } from "./field.js";

/** @import { Bytes } from "./bytes.js" */

/**
 * @typedef {object} StoredTensor
 * @property {string} dtype as safetensors spells it, such as "F32"
 * @property {readonly number[]} shape
 * @property {Bytes} data
 */

const DTYPE_BYTES = new Map(Object.entries({
  ...{ F64: 8, I64: 8, U64: 8, F32: 4, I32: 4, U32: 4 },
  ...{ F16: 2, BF16: 2, I16: 2, U16: 2, I8: 1, U8: 1, BOOL: 1 },
}));
/** A file starts with the length of its JSON header. */
export const LENGTH_BYTES = 8;
export const METADATA = "__metadata__";
export const NETWORK = "nnc.network";

/**
 * JSON.parse would keep the last of two equal keys, and say nothing.
 * @param {string} json a valid object
 */
function findRepeatedKey(json) {
  const keys = new Set();
  let depth = 0;
  for (const [token, text, colon] of json.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?|[{}]/g)) {
    if (!text) depth += token === "{" ? 1 : -1;
    if (!colon || depth !== 1) continue;
    if (keys.has(JSON.parse(text))) return text;
    keys.add(JSON.parse(text));
  }
}

/** @param {Bytes} file */
export function splitSafetensors(file) {
  const bytes = bytesOf(file, "a safetensors file");
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const length = bytes.length > LENGTH_BYTES ? Number(view.getBigUint64(0, true)) : 0;
  if (!isWhole(length, 1, bytes.length - LENGTH_BYTES)) throw invalidArgument("not a safetensors file, or cut short");
  const json = new TextDecoder().decode(bytes.subarray(LENGTH_BYTES, LENGTH_BYTES + length));
  const header = Field.parse(json, (problem) => invalidArgument(`the safetensors header: ${problem}`));
  const repeated = findRepeatedKey(json);
  if (repeated) throw header.complain(`two tensors are named ${repeated}`);
  return { header, body: bytes.subarray(LENGTH_BYTES + length) };
}

/**
 * The tensors of a safetensors file. Each has its own copy of its bytes.
 * @param {Bytes} file
 * @returns {Map<string, StoredTensor & {data: ArrayBuffer}>}
 */
export function readSafetensors(file) {
  const { header, body } = splitSafetensors(file);
  return new Map(
    header.keys().filter((name) => name !== METADATA).map((name) => {
      const field = header.get(name);
      /** @param {string} key */
      const numbers = (key) => field.get(key).list().map((item) => item.number(0, Number.MAX_SAFE_INTEGER));
      const dtype = field.get("dtype").oneOf([...DTYPE_BYTES.keys()]);
      const shape = numbers("shape"), range = numbers("data_offsets");
      if (range.length !== 2 || range[0] > range[1] || range[1] > body.length) {
        throw field.error("has bytes outside the file, which may be cut short");
      }
      const tensor = { dtype, shape, data: new Uint8Array(body.subarray(range[0], range[1])).buffer };
      checkStoredSize(name, tensor);
      return [name, tensor];
    }),
  );
}

/** @type {(name: string, tensor: StoredTensor) => void} */
function checkStoredSize(name, { dtype, shape, data }) {
  const width = DTYPE_BYTES.get(dtype);
  if (!width) throw invalidArgument(`tensor '${name}': the type '${dtype}' is not supported`);
  const needed = product(shape) * width;
  if (needed !== data.byteLength) {
    throw invalidArgument(
      `tensor '${name}': its shape ${shapeText(shape)} takes ${needed} bytes, but it has ${data.byteLength}`,
    );
  }
}

/**
 * @param {ReadonlyMap<string, StoredTensor>} tensors
 * @param {Record<string, string>} [metadata]
 * @returns {Uint8Array<ArrayBuffer>} a safetensors file
 */
export function writeSafetensors(tensors, metadata) {
  if (tensors.has(METADATA)) throw invalidArgument(`a safetensors file cannot hold a tensor named ${METADATA}`);
  for (const [name, tensor] of tensors) checkStoredSize(name, tensor);
  // The widest types go first, which aligns every tensor.
  const sorted = [...tensors].sort(([, a], [, b]) =>
    Number(DTYPE_BYTES.get(b.dtype)) - Number(DTYPE_BYTES.get(a.dtype))
  );
  let end = 0;
  const header = Object.fromEntries(
    sorted.map((
      [name, { dtype, shape, data }],
    ) => [name, { dtype, shape, data_offsets: [end, end += data.byteLength] }]),
  );
  const json = new TextEncoder().encode(JSON.stringify({ [METADATA]: metadata, ...header }));
  const start = LENGTH_BYTES + roundUp(json.length, 8);

  const file = new Uint8Array(start + end).fill(" ".charCodeAt(0), 0, start);
  new DataView(file.buffer).setBigUint64(0, BigInt(start - LENGTH_BYTES), true);
  file.set(json, LENGTH_BYTES);
  for (const [name, { data }] of sorted) file.set(bytesOf(data, `'${name}'`), start + header[name].data_offsets[0]);
  return file;
}

/** @param {number} bits */
function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** @type {(name: string, dtype: string, data: ArrayBuffer) => Float32Array} */
export function toFloat32(name, dtype, data) {
  if (dtype === "F32") return new Float32Array(data);
  if (dtype === "F16") return Float32Array.from(new Uint16Array(data), fromHalf);
  if (dtype === "BF16") return new Float32Array(Uint32Array.from(new Uint16Array(data), (bits) => bits << 16).buffer);
  if (dtype !== "F64") throw invalidArgument(`'${name}' is ${dtype}, not a float`);
  return Float32Array.from(new Float64Array(data), (value, i) => {
    if (Number.isFinite(value) === Number.isFinite(Math.fround(value))) return value;
    throw invalidArgument(`'${name}': element ${i} is ${value}, which F32 cannot hold`);
  });
}

/** Rounds to the nearest, and a tie to the even one. @param {Float32Array} values */
const toBfloat16 = (values) =>
  Uint16Array.from(
    new Uint32Array(values.buffer, values.byteOffset, values.length),
    (bits, i) => Number.isNaN(values[i]) ? 0x7FC0 : (bits + 0x7FFF + (bits >>> 16 & 1)) >>> 16,
  );

/** @type {(name: string, type: "f16" | "bf16", values: Float32Array) => ArrayBuffer} */
export function narrow(name, type, values) {
  const { buffer } = type === "f16" ? new Float16Array(values) : toBfloat16(values);
  const lost = toFloat32(name, type.toUpperCase(), buffer)
    .findIndex((value, i) => Number.isFinite(value) !== Number.isFinite(values[i]));
  if (lost < 0) return buffer;
  throw invalidArgument(`'${name}': element ${lost} is ${values[lost]}, which ${type.toUpperCase()} cannot hold`);
}
