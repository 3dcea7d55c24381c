// The manifest as checked data. docs/bundle.md gives the meaning of each field.
// @ts-check

import { product, shapeText } from "./bytes.js";
import { INT32_MAX, UINT32_MAX } from "./errors.js";
import { guessAt, readCosts } from "./pace.js";
import { CODE_BITS, shapeOfCodes } from "./quantized.js";
import { amountAt, FORMULA_LIMIT, isFormula } from "./sizes.js";

/** @import { Field } from "./field.js" */
/** @import { Costs } from "./pace.js" */
/** @import { Amount, Formulas, Sizing } from "./sizes.js" */

export const LATEST_FORMAT = 2;
export const MAX_WORDS = 32;
export const MAX_LAUNCHES = 2 ** 20;
/** Far above any device's memory, and low enough that sums of sizes stay exact. */
export const MAX_BYTES = 2 ** 48;
/** WebGPU copies only whole, aligned words. */
export const WORD_BYTES = 4;
export const BUFFER_ALIGNMENT = 16;

/** @typedef {typeof ROLES[number]} Role */
export const ROLES = /** @type {const} */ (
  ["input", "output", "dataset", "parameter", "gradient", "optimizer", "cache", "control", "state"]
);
/** @type {readonly Role[]} */
export const ROLES_WITH_ROWS = ["input", "output", "dataset"];

/** @typedef {keyof typeof ARRAYS} Type */
/**
 * f16 and bf16 are their bits, but for an f16 output.
 * @typedef {Float32Array | Float16Array | Uint16Array | Int32Array | Uint8Array} TensorData
 */
export const ARRAYS = { f32: Float32Array, f16: Uint16Array, bf16: Uint16Array, i32: Int32Array, u8: Uint8Array };

/**
 * @typedef {object} TensorInfo
 * @property {string} name unique within the role
 * @property {Role} role
 * @property {Type} type
 * @property {readonly (number | "batch")[]} shape at the model's present sizes; only the first can be "batch"
 *
 * @typedef {object} EntryInfo
 * @property {string} name
 * @property {readonly TensorInfo[]} reads
 * @property {readonly TensorInfo[]} writes
 */

/**
 * Where a part has `amounts`, its numbers of the same names are what those come to at the model's sizes: see `fill`.
 * @typedef {{name: string, bytes: number, bytesPerRow: number, amounts: {bytes: Amount, bytesPerRow: Amount},
 *   holdsDataset: boolean, isSized: boolean}} BufferSpec
 * @typedef {{bits: number, shape: number[], scales: string}} Storage
 * @typedef {{info: TensorInfo, axes: (Amount | "batch")[], buffer: BufferSpec, offset: number, hasRows: boolean,
 *   bytes: number, trained?: string, storage?: Storage, initial?: number}} TensorSpec
 *   `bytes` are those of one row, if it has rows. `trained` and `scales` name other tensors.
 * @typedef {{writable: boolean[], words: number}} Signature
 * @typedef {{file: string, symbol: string, threads: number, sharedBytes: number, signature?: Signature}} KernelSpec
 * @typedef {{kernel: KernelSpec, signature: Signature, buffers: BufferSpec[], words: number[]}} Call
 * @typedef {{fixed: number, perRow: number}} Guess the seconds of a dispatch on a slow GPU
 * @typedef {Call & {fixed: number, perBlock: number, blockRows: number, perUnit: number, guess: Guess, times: number,
 *   span: number, amounts: {fixed: Amount, perBlock: Amount, times: Amount, costs: Costs}}} Dispatch
 *   `span` counts the dispatches of the repeat that it starts, or is 0. `times` are those of the repeat that it is in.
 * @typedef {Call & {maxBatch: number, maxRuns: number}} Loop
 * @typedef {{name: string, reads: TensorSpec[], writes: TensorSpec[], dispatches: Dispatch[], loop?: Loop,
 *   maxBatch: number, amounts: {maxBatch: Amount}, chunkPasses: number}} EntrySpec
 * @typedef {{input: string, below: number, isLabel: boolean, count: number, line: number, elements?: number[][]}} Bound
 * @typedef {{threads: number, sharedBytes: number, bindings: number, minSubgroupSize: number, shaderF16: boolean}} Needs
 * @typedef {{name: string, precision: string, maxBatch: number, amounts: {maxBatch: Amount}, needs: Needs,
 *   probe?: Dispatch, buffers: BufferSpec[], tensors: TensorSpec[], kernels: KernelSpec[], entries: EntrySpec[]}} Variant
 * @typedef {{name: string, unknown: string[]}} LaterVariant one with requirements from a later version, left unread
 * @typedef {{batch?: number, steps?: number, epochs?: number, seed: number, shuffle: boolean}} TrainSettings
 */

/** @type {(buffer: BufferSpec, sizing: Sizing) => BufferSpec} */
export function fillBuffer(buffer, sizing) {
  buffer.bytes = amountAt(buffer.amounts.bytes, sizing);
  buffer.bytesPerRow = amountAt(buffer.amounts.bytesPerRow, sizing);
  return buffer;
}

/** @type {(tensor: TensorSpec, sizing: Sizing) => TensorSpec} */
export function fillTensor(tensor, sizing) {
  const shape = tensor.axes.map((axis) => axis === "batch" ? axis : amountAt(axis, sizing));
  const elements = product(shape.filter((size) => size !== "batch"));
  tensor.info = Object.freeze({ ...tensor.info, shape: Object.freeze(shape) });
  tensor.bytes = Math.min(elements * ARRAYS[tensor.info.type].BYTES_PER_ELEMENT, FORMULA_LIMIT);
  return tensor;
}

/** @type {(variant: Variant, sizing: Sizing, datasetSizing: Sizing) => Variant} A data set keeps its own sizes. */
export function fill(variant, sizing, datasetSizing) {
  /** @param {BufferSpec} buffer */
  const sizingOf = (buffer) => buffer.holdsDataset ? datasetSizing : sizing;
  for (const buffer of variant.buffers) fillBuffer(buffer, sizingOf(buffer));
  for (const tensor of variant.tensors) if (tensor.buffer.isSized) fillTensor(tensor, sizingOf(tensor.buffer));
  for (const part of [variant, ...variant.entries]) {
    part.maxBatch = Math.min(amountAt(part.amounts.maxBatch, sizing), INT32_MAX);
  }
  for (const dispatch of variant.entries.flatMap(({ dispatches }) => dispatches)) {
    const { fixed, perBlock, times, costs } = dispatch.amounts;
    dispatch.fixed = amountAt(fixed, sizing);
    dispatch.perBlock = amountAt(perBlock, sizing);
    dispatch.times = amountAt(times, sizing);
    dispatch.guess = guessAt(costs, sizing, dispatch.times || 1);
  }
  return variant;
}

/** @param {TensorSpec} tensor */
export const fitsInBuffer = ({ hasRows, offset, bytes, buffer }) =>
  hasRows ? offset <= buffer.bytes && bytes <= buffer.bytesPerRow : offset + bytes <= buffer.bytes;

/** @type {(field: Field, formulas: Formulas) => BufferSpec} */
function readBuffer(field, formulas) {
  const name = field.get("name").text();
  const amounts = {
    bytes: formulas.read(field.get("bytes"), 0, MAX_BYTES),
    bytesPerRow: formulas.read(field.get("bytes_per_row"), 0, UINT32_MAX),
  };
  const isSized = Object.values(amounts).some(isFormula);
  return fillBuffer({ name, amounts, bytes: 0, bytesPerRow: 0, holdsDataset: false, isSized }, formulas.tuned);
}

/** @type {(field: Field, buffers: BufferSpec[], formulas: Formulas) => TensorSpec} */
function readTensor(field, buffers, formulas) {
  const name = field.get("name").text(), role = field.get("role").oneOf(ROLES);
  const type = field.get("type").oneOf(/** @type {Type[]} */ (Object.keys(ARRAYS)));
  // Buffers that depend on the batch, the data set or a size are replaced when that changes.
  const mayVary = ROLES_WITH_ROWS.includes(role);
  const axes = field.get("shape").list().map((axis, i) => {
    if (i === 0 && axis.value === "batch") return "batch";
    return mayVary ? formulas.read(axis, 1) : axis.number(1);
  });
  const buffer = field.get("buffer").pick(buffers, "buffers"), offset = field.get("offset").number(0, MAX_BYTES);
  const hasRows = axes[0] === "batch", info = { name, role, type, shape: [] };
  const tensor = fillTensor({ info, axes, buffer, offset, hasRows, bytes: 0 }, formulas.tuned);

  if (tensor.bytes > MAX_BYTES) throw field.get("shape").error("is too large");
  if (!fitsInBuffer(tensor)) throw field.error(`('${name}') does not fit in buffer '${buffer.name}'`);
  if (offset % WORD_BYTES) throw field.get("offset").error(`must be a multiple of ${WORD_BYTES}`);
  if (role === "control" && (hasRows || tensor.bytes !== 4)) {
    throw field.error("is a control scalar, so it must have 32 bits");
  }
  if (role === "dataset" && !hasRows) throw field.error("is a data set, so its shape must start with 'batch'");
  if (!mayVary && (buffer.bytesPerRow || buffer.isSized)) {
    throw field.error(`must be in a buffer whose size does not depend on ${buffer.isSized ? "a size" : "the batch"}`);
  }
  buffer.holdsDataset ||= role === "dataset";
  buffer.isSized ||= axes.some(isFormula);
  return tensor;
}

/** @type {(field: Field, tensor: TensorSpec, tensors: TensorSpec[]) => string} */
function readTrained(field, { info: { type, shape } }, tensors) {
  const { info } = field.pick(tensors, "tensors");
  if (info.role === "optimizer" && info.type === type && String(info.shape) === String(shape)) return info.name;
  throw field.error("must be an optimizer tensor of the parameter's type and shape");
}

/** @type {(field: Field, tensor: TensorSpec, tensors: TensorSpec[]) => Storage} */
function readStorage(field, { info }, tensors) {
  const bits = CODE_BITS[field.get("type").oneOf(["i8", "i4"])];
  const shape = field.get("shape").list().map((size) => size.number(1)), codes = shapeOfCodes(product(shape), bits);
  if (info.type !== "u8" || String(info.shape) !== String(codes)) {
    throw field.error(`needs a tensor that is u8 of ${shapeText(codes)}`);
  }
  const { info: scales, bytes } = field.get("scales").pick(tensors, "tensors");
  if (scales.role !== "parameter" || scales.type !== "f32" || bytes !== 4 * codes[0]) {
    throw field.get("scales").error(`must be an f32 parameter of ${codes[0]} elements`);
  }
  return { bits, shape, scales: scales.name };
}

/** @type {(list: Field, buffers: BufferSpec[], formulas: Formulas, initialBytes: number) => TensorSpec[]} */
function readTensors(list, buffers, formulas, initialBytes) {
  const items = list.list().map((field) => ({ field, tensor: readTensor(field, buffers, formulas) }));
  const names = new Set();
  for (const { field, tensor: { info } } of items) {
    if (names.has(`${info.role} ${info.name}`)) throw field.error(`is a second ${info.role} named '${info.name}'`);
    names.add(`${info.role} ${info.name}`);
  }
  /** @type {Map<BufferSpec, TensorSpec>} */
  const lastIn = new Map();
  for (const { field, tensor } of items.toSorted((a, b) => a.tensor.offset - b.tensor.offset)) {
    const before = lastIn.get(tensor.buffer), grows = before?.hasRows || tensor.hasRows || tensor.buffer.isSized;
    if (before && (grows || before.offset + before.bytes > tensor.offset)) {
      throw field.error(`('${tensor.info.name}') overlaps '${before.info.name}'`);
    }
    lastIn.set(tensor.buffer, tensor);
  }
  for (const { field, tensor } of items.filter(({ tensor }) => !ROLES_WITH_ROWS.includes(tensor.info.role))) {
    tensor.initial = field.optional("initial")?.number(0, MAX_BYTES);
    if (tensor.initial !== undefined && (tensor.hasRows || tensor.initial + tensor.bytes > initialBytes)) {
      throw field.get("initial").error("must leave room for the tensor in the file of initial values");
    }
  }
  const tensors = items.map(({ tensor }) => tensor);
  for (const { field, tensor } of items.filter(({ tensor }) => tensor.info.role === "parameter")) {
    const trained = field.optional("trained"), storage = field.optional("storage");
    tensor.trained = trained && readTrained(trained, tensor, tensors);
    tensor.storage = storage && readStorage(storage, tensor, tensors);
  }
  return tensors;
}

/** @param {Field} field */
export function readPath(field) {
  const path = field.text();
  if (path.includes("\\") || path.split("/").some((part) => ["", ".", ".."].includes(part))) {
    throw field.error("must be a path inside the bundle");
  }
  return path;
}

/** @type {(field: Field) => KernelSpec} */
function readKernel(field) {
  return {
    file: readPath(field.get("file")),
    symbol: field.get("symbol").text(),
    threads: field.get("threads").number(1),
    sharedBytes: field.get("shared_bytes").number(),
  };
}

/** @type {(field: Field, words: number[], buffers: BufferSpec[], kernels: KernelSpec[]) => Call} */
function readCall(field, words, buffers, kernels) {
  const kernel = field.get("kernel").pick(kernels, "kernels"), bindings = field.get("bindings").list();
  const signature = kernel.signature ??= { writable: bindings.map(() => false), words: words.length };
  if (bindings.length !== signature.writable.length) {
    throw field.get("bindings").error(`must have ${signature.writable.length} items, as in the kernel's other uses`);
  }
  if (words.length !== signature.words) {
    throw field.error(`must have ${signature.words} words, as in the kernel's other uses`);
  }
  signature.writable = bindings.map((binding, i) => binding.get("writable").flag() || signature.writable[i]);
  return { kernel, signature, words, buffers: bindings.map((each) => each.get("buffer").pick(buffers, "buffers")) };
}

/** @type {(field: Field, buffers: BufferSpec[], kernels: KernelSpec[], formulas: Formulas) => Dispatch} */
function readDispatch(field, buffers, kernels, formulas) {
  const words = field.optional("words")?.list().map((word) => word.number(-INT32_MAX - 1)) ?? [];
  if (words.length > MAX_WORDS) {
    throw field.get("words").error(`has ${words.length} items, but the most is ${MAX_WORDS}`);
  }
  const grid = field.get("grid"), perBlock = formulas.read(grid.get("per_block"));
  return {
    ...readCall(field, words, buffers, kernels),
    amounts: { fixed: formulas.read(grid.get("fixed")), perBlock, times: 1, costs: readCosts(field, formulas) },
    blockRows: perBlock ? grid.get("block_rows").number(1) : 1,
    perUnit: grid.get("per_unit").number(),
    ...{ span: 0, fixed: 0, perBlock: 0, times: 0, guess: { fixed: 0, perRow: 0 } },
  };
}

/** @type {(entry: Field, buffers: BufferSpec[], kernels: KernelSpec[], formulas: Formulas) => Dispatch[]} */
function readDispatches(entry, buffers, kernels, formulas) {
  const fields = entry.get("dispatches").list();
  const dispatches = fields.map((field) => readDispatch(field, buffers, kernels, formulas));
  let end = 0;
  for (const [first, field] of fields.entries()) {
    const repeat = field.optional("repeat");
    if (!repeat) continue;
    if (first < end) throw repeat.error("overlaps an earlier repeat");
    end = first + (dispatches[first].span = repeat.get("dispatches").number(1, fields.length - first));
    const times = formulas.read(repeat.get("times"));
    for (let i = first; i < end; ++i) {
      if (!dispatches[i].words.length) throw fields[i].error("is repeated, so it needs a word for the turn");
      dispatches[i].amounts.times = times;
    }
  }
  return dispatches;
}

/** @param {EntrySpec} entry */
export const countLaunches = ({ dispatches }) => dispatches.reduce((count, { times }) => count + times, 0);

/** @type {(field: Field, buffers: BufferSpec[], kernels: KernelSpec[]) => Loop} */
const readLoop = (field, buffers, kernels) => ({
  ...readCall(field, [1], buffers, kernels),
  maxBatch: field.get("max_batch").number(1),
  maxRuns: field.get("max_runs").number(1),
});

const KNOWN_REQUIREMENTS = ["threads", "shared_bytes", "bindings", "min_subgroup_size", "shader_f16", "probe"];
export const PROBE = "nnc/probe";

/** @type {(field: Field, entries: EntrySpec[]) => Dispatch} */
function findProbe(field, entries) {
  const entry = field.get(PROBE), calls = entries.find(({ name }) => name === PROBE)?.dispatches ?? [];
  if (calls.length === 1 && calls[0].buffers.length === 1) return calls[0];
  throw entry.error("must have one dispatch, which binds one buffer");
}

/** @type {(field: Field, formulas: Formulas, initialBytes: number) => Variant | LaterVariant} */
export function readVariant(field, formulas, initialBytes) {
  const name = field.get("name").text(), requires = field.optional("requires");
  const unknown = requires?.keys().filter((key) => !KNOWN_REQUIREMENTS.includes(key));
  if (unknown?.length) return { name, unknown };

  const buffers = field.get("buffers").list().map((buffer) => readBuffer(buffer, formulas));
  const tensors = readTensors(field.get("tensors"), buffers, formulas, initialBytes);
  const kernels = field.get("kernels").list().map(readKernel);
  /** @param {Field} limit */
  const readLimit = (limit) => ({
    maxBatch: 0,
    amounts: { maxBatch: formulas.read(limit, typeof limit.value === "object" ? 0 : 1, 2 ** 64) },
  });
  const limit = readLimit(field.get("max_batch"));
  const entries = field.get("entries").keys().map((name) => {
    const entry = field.get("entries").get(name), loop = entry.optional("loop");
    return {
      name,
      reads: entry.get("reads").list().map((index) => index.pick(tensors, "tensors")),
      writes: entry.get("writes").list().map((index) => index.pick(tensors, "tensors")),
      dispatches: readDispatches(entry, buffers, kernels, formulas),
      loop: loop && readLoop(loop, buffers, kernels),
      ...readLimit(entry.optional("max_batch") ?? field.get("max_batch")),
      chunkPasses: entry.optional("chunk_passes")?.number() ?? 0,
    };
  });

  /** @type {(key: string, use?: (kernel: KernelSpec) => number) => number} */
  const need = (key, use = () => 0) =>
    kernels.reduce((most, kernel) => Math.max(most, use(kernel)), requires?.optional(key)?.number() ?? 0);
  const needs = {
    threads: need("threads", (kernel) => kernel.threads),
    sharedBytes: need("shared_bytes", (kernel) => kernel.sharedBytes),
    bindings: need("bindings", (kernel) => kernel.signature?.writable.length ?? 0),
    minSubgroupSize: need("min_subgroup_size"),
    shaderF16: requires?.optional("shader_f16")?.flag() ?? false,
  };
  const probe = requires?.optional("probe")?.flag() ? findProbe(field.get("entries"), entries) : undefined;
  const precision = field.get("precision").text();
  const variant = { name, precision, ...limit, needs, probe, buffers, tensors, kernels, entries };
  return fill(variant, formulas.tuned, formulas.tuned);
}

/** @type {(field: Field | undefined) => TrainSettings} */
export const readTrainSettings = (field) => ({
  batch: field?.optional("batch")?.number(1, UINT32_MAX),
  steps: field?.optional("steps")?.number(0, UINT32_MAX),
  epochs: field?.optional("epochs")?.number(0, UINT32_MAX),
  seed: field?.optional("seed")?.number(0, UINT32_MAX) ?? 0,
  shuffle: field?.optional("shuffle")?.flag() ?? true,
});

/** @type {(field: Field) => Bound} */
export const readBound = (field) => ({
  input: field.get("input").text(),
  below: field.get("below").real(),
  isLabel: field.get("use").text() === "label",
  count: field.get("count").number(0, Number.MAX_SAFE_INTEGER),
  line: field.optional("line")?.number() ?? 0,
  elements: field.optional("elements")?.list().map((run) => run.list().map((part, i) => part.number(i ? 1 : 0))),
});
