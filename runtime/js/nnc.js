// @ts-check
/**
 * The nnc runtime for JavaScript: plays a webgpu bundle on the page's own GPUDevice. The calls, in order:
 *
 *     const bundle = await Bundle.open("xor/");
 *     const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
 *     const device = await adapter.requestDevice(bundle.needs(adapter));
 *     const model = await Model.create(device, bundle, { maxBatch: 4 });
 *
 *     model.setDataset(4, true);
 *     model.write("dataset", "x", x);
 *     model.write("dataset", "y", y);
 *     await model.fit({ steps: 500 });
 *
 *     const { l3 } = await model.infer({ x });
 *     model.destroy();
 *
 * It is one file with no imports, so that a page can take it as it is. docs/browser.md is the guide.
 * @module
 */

// ---- Errors ----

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
const invalidArgument = (message) => new NncError("invalid-argument", message);

/** @param {unknown} thrown */
const messageOf = (thrown) => thrown instanceof Error ? thrown.message : String(thrown);

const INT32_MAX = 2 ** 31 - 1;
const UINT32_MAX = 2 ** 32 - 1;

/** @type {(value: unknown, least: number, most: number) => boolean} */
const isWhole = (value, least, most) => Number.isInteger(value) && least <= Number(value) && Number(value) <= most;

/** @type {(what: string, value: number, least: number, most: number) => void} */
function checkWhole(what, value, least, most) {
  if (!isWhole(value, least, most)) {
    throw invalidArgument(`${what} must be a whole number from ${least} to ${most}, not ${value}`);
  }
}

/** A JSON value that knows its place, so that a complaint can name it. */
class Field {
  /**
   * @param {unknown} value
   * @param {(problem: string) => NncError} complain
   * @param {string} place empty at the top level
   */
  constructor(value, complain, place = "") {
    this.value = value;
    this.complain = complain;
    this.place = place;
  }

  /** @type {(text: string, complain: (problem: string) => NncError) => Field} */
  static parse(text, complain) {
    try {
      return new Field(JSON.parse(text), complain);
    } catch (error) {
      throw complain(`not JSON: ${messageOf(error)}`);
    }
  }

  /** @param {string} problem */
  error(problem) {
    return this.complain(`${this.place || "the top level"} ${problem}`);
  }

  #object() {
    if (typeof this.value !== "object" || !this.value || Array.isArray(this.value)) {
      throw this.error("must be an object");
    }
    return /** @type {Record<string, unknown>} */ (this.value);
  }

  keys() {
    return Object.keys(this.#object());
  }

  /** @param {string} key */
  optional(key) {
    return Object.hasOwn(this.#object(), key) ? this.get(key) : undefined;
  }

  /** @type {(key: string) => Field} */
  get(key) {
    if (!Object.hasOwn(this.#object(), key)) throw this.error(`lacks the key '${key}'`);
    return new Field(this.#object()[key], this.complain, this.place ? `${this.place}.${key}` : key);
  }

  /** @returns {Field[]} */
  list() {
    if (!Array.isArray(this.value)) throw this.error("must be a list");
    return this.value.map((item, i) => new Field(item, this.complain, `${this.place}[${i}]`));
  }

  text() {
    if (typeof this.value !== "string") throw this.error("must be text");
    return this.value;
  }

  flag() {
    if (typeof this.value !== "boolean") throw this.error("must be true or false");
    return this.value;
  }

  number(least = 0, most = INT32_MAX) {
    if (!isWhole(this.value, least, most)) throw this.error(`must be a whole number from ${least} to ${most}`);
    return Number(this.value);
  }

  real() {
    if (typeof this.value !== "number") throw this.error("must be a number");
    return this.value;
  }

  /** @type {(count: number, plural: string) => number} */
  index(count, plural) {
    const index = this.number();
    if (index >= count) throw this.error(`is ${index}, but the number of ${plural} is ${count}`);
    return index;
  }

  /** @type {<T>(items: readonly T[], plural: string) => T} */
  pick(items, plural) {
    return items[this.index(items.length, plural)];
  }

  /** @type {<T extends string>(words: readonly T[]) => T} */
  oneOf(words) {
    const word = words.find((each) => each === this.text());
    if (!word) throw this.error(`is '${this.value}', which is none of ${words.join(", ")}`);
    return word;
  }
}

// ---- Bytes ----

/** @typedef {ArrayBuffer | ArrayBufferView} Bytes */

/** @type {(data: Bytes, what: string) => Uint8Array<ArrayBuffer>} */
function bytesOf(data, what) {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (!ArrayBuffer.isView(data)) throw invalidArgument(`${what} must be a typed array or an ArrayBuffer`);
  return new Uint8Array(/** @type {ArrayBuffer} */ (data.buffer), data.byteOffset, data.byteLength);
}

/** @type {(value: number, multiple: number) => number} */
const roundUp = (value, multiple) => Math.ceil(value / multiple) * multiple;

/** @type {(sizes: readonly number[]) => number} */
const product = (sizes) => sizes.reduce((total, size) => total * size, 1);

/** @param {readonly (number | string)[]} shape */
const shapeText = (shape) => `[${shape.join(", ")}]`;

// ---- Safetensors ----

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
const LENGTH_BYTES = 8;
const METADATA = "__metadata__";
const NETWORK = "nnc.network";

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
function splitSafetensors(file) {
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
function toFloat32(name, dtype, data) {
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
function narrow(name, type, values) {
  const { buffer } = type === "f16" ? new Float16Array(values) : toBfloat16(values);
  const lost = toFloat32(name, type.toUpperCase(), buffer)
    .findIndex((value, i) => Number.isFinite(value) !== Number.isFinite(values[i]));
  if (lost < 0) return buffer;
  throw invalidArgument(`'${name}': element ${lost} is ${values[lost]}, which ${type.toUpperCase()} cannot hold`);
}

// ---- Quantized weights: groups of codes, with a scale for each ----

const GROUP = 64;
const CODE_BITS = { i8: 8, i4: 4 };

/** @type {(elements: number, bits: number) => number[]} */
const shapeOfCodes = (elements, bits) => [Math.ceil(elements / GROUP), GROUP * bits / 8];

/** @param {number} value */
function roundHalfToEven(value) {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 ? up - 1 : up;
}

/** @type {(name: string, values: Float32Array, bits: number) => {codes: Uint8Array, scales: Float32Array}} */
function quantize(name, values, bits) {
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
function dequantize(codes, scales, bits, length) {
  const values = new Float32Array(length), zero = 1 << bits - 1;
  for (let i = 0; i < length; ++i) {
    const code = codes[i * bits >>> 3] >> i * bits % 8 & 2 * zero - 1;
    values[i] = (code - zero) * scales[Math.floor(i / GROUP)];
  }
  return values;
}

// ---- Run-time sizes ----

/**
 * @typedef {number | {formula: number}} Amount
 * @typedef {Record<string, number>} Sizes by name
 * @typedef {{values: number[], results: number[]}} Sizing a value for each size, and what each formula then comes to
 */

const FORMULA_LIMIT = 2 ** 53;
/** @type {Record<string, (a: number, b: number) => number>} */
const OPERATIONS = {
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  divide: (a, b) => b && Math.floor(a / b),
  min: Math.min,
  max: Math.max,
};

/** @type {(amount: Amount, sizing: Sizing) => number} No amount is negative. */
const amountAt = (amount, { results }) => typeof amount === "number" ? amount : Math.max(results[amount.formula], 0);

/** @param {Amount | "batch"} amount */
const isFormula = (amount) => typeof amount === "object";

/** A manifest's sizes, and the arithmetic over them. */
class Formulas {
  /** @type {string[]} */
  names = [];
  /** @type {[operation: string, ...operands: number[]][]} */
  #steps = [];
  #needs;

  /** @param {Field} root */
  constructor(root) {
    const tuned = (root.optional("sizes")?.list() ?? []).map((size) => {
      const name = size.get("name").text();
      if (this.names.includes(name)) throw size.error(`is a second size named '${name}'`);
      this.names.push(name);
      return size.get("tuned").number(1);
    });
    for (const field of root.optional("formulas")?.list() ?? []) this.#steps.push(this.#readStep(field));
    this.tuned = this.#evaluate(tuned);
    this.#needs = (root.optional("needs")?.list() ?? []).map((need) => {
      const formula = need.get("formula").index(this.#steps.length, "formulas");
      if (this.tuned.results[formula] < 1) throw need.error("fails at the tuned sizes");
      return { formula, text: need.get("text").text(), line: need.optional("line")?.number() };
    });
  }

  /** @type {(field: Field) => [string, ...number[]]} */
  #readStep(field) {
    const [head, ...operands] = field.list();
    const operation = head?.oneOf(["number", "size", ...Object.keys(OPERATIONS)]);
    const count = operation in OPERATIONS ? 2 : 1;
    if (operands.length !== count) throw field.error(`must have ${count + 1} items`);
    if (operation === "number") return [operation, operands[0].number(-FORMULA_LIMIT, FORMULA_LIMIT)];
    if (operation === "size") return [operation, operands[0].index(this.names.length, "sizes")];
    return [operation, ...operands.map((operand) => operand.index(this.#steps.length, "earlier formulas"))];
  }

  /** @type {(values: number[]) => Sizing} */
  #evaluate(values) {
    /** @type {number[]} */
    const results = [];
    for (const [operation, a, b] of this.#steps) {
      const exact = OPERATIONS[operation]?.(results[a], results[b]) ?? (operation === "size" ? values[a] : a);
      results.push(Math.max(Math.min(exact, FORMULA_LIMIT), -FORMULA_LIMIT));
    }
    return { values, results };
  }

  /** A number within these limits, or a formula that reaches `least` at the tuned sizes. @type {(field: Field, least?: number, most?: number) => Amount} */
  read(field, least = 0, most = INT32_MAX) {
    if (typeof field.value !== "object" || !field.value) return field.number(least, most);
    const formula = field.get("formula").index(this.#steps.length, "formulas"), tuned = this.tuned.results[formula];
    if (tuned < least) throw field.error(`comes to ${tuned} at the tuned sizes, but must be at least ${least}`);
    return { formula };
  }

  /** The size that an axis is, if it is not fixed or derived. @param {Amount | "batch"} axis */
  nameOf(axis) {
    const [operation, size] = isFormula(axis) ? this.#steps[axis.formula] : [];
    return operation === "size" ? this.names[Number(size)] : undefined;
  }

  /** Gives `sizing` itself if nothing changes. @type {(sizing: Sizing, sizes: Sizes) => Sizing} */
  change(sizing, sizes) {
    const values = [...sizing.values];
    for (const [name, value] of Object.entries(sizes)) {
      if (!this.names.includes(name)) {
        throw invalidArgument(`the model has no size '${name}'; it has ${this.names.join(", ") || "none"}`);
      }
      checkWhole(`the size '${name}'`, value, 1, INT32_MAX);
      values[this.names.indexOf(name)] = value;
    }
    if (String(values) === String(sizing.values)) return sizing;
    const changed = this.#evaluate(values), need = this.#needs.find(({ formula }) => changed.results[formula] < 1);
    if (!need) return changed;
    const origin = need.line ? ` (line ${need.line} of the model)` : "";
    throw invalidArgument(`the model cannot take ${this.describe(changed)}: ${need.text}${origin}`);
  }

  /** @param {Sizing} sizing */
  describe({ values }) {
    return this.names.map((name, i) => `${name}=${values[i]}`).join(", ");
  }
}

// ---- The manifest as checked data. docs/bundle.md gives the meaning of each field. ----

const LATEST_FORMAT = 2;
const MAX_WORDS = 32;
const MAX_LAUNCHES = 2 ** 20;
/** Far above any device's memory, and low enough that sums of sizes stay exact. */
const MAX_BYTES = 2 ** 48;
/** WebGPU copies only whole, aligned words. */
const WORD_BYTES = 4;
const BUFFER_ALIGNMENT = 16;

/** @typedef {typeof ROLES[number]} Role */
const ROLES = /** @type {const} */ (
  ["input", "output", "dataset", "parameter", "gradient", "optimizer", "cache", "control", "state"]
);
/** @type {readonly Role[]} */
const ROLES_WITH_ROWS = ["input", "output", "dataset"];

/** @typedef {keyof typeof ARRAYS} Type */
/**
 * f16 and bf16 are their bits, but for an f16 output.
 * @typedef {Float32Array | Float16Array | Uint16Array | Int32Array | Uint8Array} TensorData
 */
const ARRAYS = { f32: Float32Array, f16: Uint16Array, bf16: Uint16Array, i32: Int32Array, u8: Uint8Array };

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
function fillBuffer(buffer, sizing) {
  buffer.bytes = amountAt(buffer.amounts.bytes, sizing);
  buffer.bytesPerRow = amountAt(buffer.amounts.bytesPerRow, sizing);
  return buffer;
}

/** @type {(tensor: TensorSpec, sizing: Sizing) => TensorSpec} */
function fillTensor(tensor, sizing) {
  const shape = tensor.axes.map((axis) => axis === "batch" ? axis : amountAt(axis, sizing));
  const elements = product(shape.filter((size) => size !== "batch"));
  tensor.info = Object.freeze({ ...tensor.info, shape: Object.freeze(shape) });
  tensor.bytes = Math.min(elements * ARRAYS[tensor.info.type].BYTES_PER_ELEMENT, FORMULA_LIMIT);
  return tensor;
}

/** @type {(variant: Variant, sizing: Sizing, datasetSizing: Sizing) => Variant} A data set keeps its own sizes. */
function fill(variant, sizing, datasetSizing) {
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
const fitsInBuffer = ({ hasRows, offset, bytes, buffer }) =>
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
function readPath(field) {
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

/** The launches of one run, in order. Only those of a repeat have a turn. @type {(entry: EntrySpec) => Iterable<[Dispatch, number?]>} */
function* launchOrder({ dispatches }) {
  for (let first = 0; first < dispatches.length; first += dispatches[first].span || 1) {
    const { span, times } = dispatches[first];
    if (!span) yield [dispatches[first]];
    for (let i = 0; i < span * times; ++i) yield [dispatches[first + i % span], Math.floor(i / span)];
  }
}

/** @param {EntrySpec} entry */
const countLaunches = ({ dispatches }) => dispatches.reduce((count, { times }) => count + times, 0);

/** @type {(field: Field, buffers: BufferSpec[], kernels: KernelSpec[]) => Loop} */
const readLoop = (field, buffers, kernels) => ({
  ...readCall(field, [1], buffers, kernels),
  maxBatch: field.get("max_batch").number(1),
  maxRuns: field.get("max_runs").number(1),
});

const KNOWN_REQUIREMENTS = ["threads", "shared_bytes", "bindings", "min_subgroup_size", "shader_f16", "probe"];
const PROBE = "nnc/probe";

/** @type {(field: Field, entries: EntrySpec[]) => Dispatch} */
function findProbe(field, entries) {
  const entry = field.get(PROBE), calls = entries.find(({ name }) => name === PROBE)?.dispatches ?? [];
  if (calls.length === 1 && calls[0].buffers.length === 1) return calls[0];
  throw entry.error("must have one dispatch, which binds one buffer");
}

/** @type {(field: Field, formulas: Formulas, initialBytes: number) => Variant | LaterVariant} */
function readVariant(field, formulas, initialBytes) {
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
const readTrainSettings = (field) => ({
  batch: field?.optional("batch")?.number(1, UINT32_MAX),
  steps: field?.optional("steps")?.number(0, UINT32_MAX),
  epochs: field?.optional("epochs")?.number(0, UINT32_MAX),
  seed: field?.optional("seed")?.number(0, UINT32_MAX) ?? 0,
  shuffle: field?.optional("shuffle")?.flag() ?? true,
});

/** @type {(field: Field) => Bound} */
const readBound = (field) => ({
  input: field.get("input").text(),
  below: field.get("below").real(),
  isLabel: field.get("use").text() === "label",
  count: field.get("count").number(0, Number.MAX_SAFE_INTEGER),
  line: field.optional("line")?.number() ?? 0,
  elements: field.optional("elements")?.list().map((run) => run.list().map((part, i) => part.number(i ? 1 : 0))),
});

// ---- Weights, from the form that a file has to the form that a model has ----

/**
 * @typedef {ReturnType<typeof readSafetensors>} Weights
 * @typedef {[role: Role, name: string, data: Bytes][]} Writes
 */

/** @type {(tensor: TensorSpec, values: Float32Array) => Writes} */
function storeFloats({ info: { role, name, type }, storage }, values) {
  if (!storage) return [[role, name, type === "f16" || type === "bf16" ? narrow(name, type, values) : values]];
  const { codes, scales } = quantize(name, values, storage.bits);
  return [[role, name, codes], [role, storage.scales, scales]];
}

/** @param {TensorSpec} tensor */
const holdsFloats = ({ info: { type }, storage }) => Boolean(storage) || (type !== "i32" && type !== "u8");

/** @param {TensorSpec} tensor */
const ownShapeOf = ({ info, storage }) => storage?.shape ?? /** @type {readonly number[]} */ (info.shape);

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
function matchWeights(tensors, files) {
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

// ---- Values that a model must not train on, or give as results ----

/** @typedef {Uint8Array<ArrayBuffer>} Rows whole rows of a tensor */

/** @type {(tensor: TensorSpec, rows: Rows) => TensorData} */
function valuesOf({ info: { name, type } }, rows) {
  if (type === "f16" || type === "bf16") return toFloat32(name, type.toUpperCase(), rows.slice().buffer);
  const { buffer, byteOffset, length } = rows.byteOffset % WORD_BYTES ? rows.slice() : rows;
  return new ARRAYS[type](buffer, byteOffset, length / ARRAYS[type].BYTES_PER_ELEMENT);
}

/** @type {(tensor: TensorSpec, rows: Rows) => TensorData} As the page gets it. */
const resultOf = ({ info: { role, type } }, { buffer }) =>
  role === "output" && type === "f16" ? new Float16Array(buffer) : new ARRAYS[type](buffer);

/** @param {TensorSpec} tensor */
const widthOf = ({ bytes, info }) => bytes / ARRAYS[info.type].BYTES_PER_ELEMENT;

/** @type {(tensor: TensorSpec, index: number) => string} */
function positionOf(tensor, index) {
  const width = widthOf(tensor);
  const parts = [tensor.hasRows && `row ${Math.floor(index / width)}`, width > 1 && `element ${index % width}`];
  return parts.some(Boolean) ? ` in ${parts.filter(Boolean).join(", ")}` : "";
}

/** @type {(values: TensorData, from?: number) => number} The position, or -1. */
function findNotFinite(values, from = 0) {
  if (!(values instanceof Float32Array)) return -1;
  for (let i = from; i < values.length; ++i) if (!Number.isFinite(values[i])) return i;
  return -1;
}

/** @type {(tensor: TensorSpec, rows: Rows, bounds: Bound[], forTraining: boolean) => string | undefined} */
function findFault(tensor, rows, bounds, forTraining) {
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
const overflowError = (symptom) =>
  new NncError(
    "not-finite",
    `${symptom}, as when a value overflows f16, whose largest is 65504; ` +
      "scale the inputs, or compile with `precision: bf16` or f32",
  );

/** @type {(tensor: TensorSpec, rows: Rows) => NncError | undefined} For a result from inputs that were finite. */
function findOverflow(tensor, rows) {
  const values = valuesOf(tensor, rows);
  let at = findNotFinite(values);
  while (at >= 0 && !Number.isNaN(values[at])) at = findNotFinite(values, at + 1);
  return at < 0 ? undefined : overflowError(`${titleOf(tensor)} is NaN${positionOf(tensor, at)}`);
}

/** @type {(tensor: TensorSpec, rows: Rows) => boolean} */
const areFinite = (tensor, rows) => findNotFinite(valuesOf(tensor, rows)) < 0;

/** FNV-1a. @param {Rows} rows */
const hashOf = (rows) => rows.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811C9DC5);

// ---- How long runs take. A GPU that drives a display is reset if one submission runs for about 2 s. ----

const SUBMISSION_SECONDS = 0.25;
/** About a tenth of a cheap phone's GPU, since the manifest counts only matmuls and the least traffic. */
const SLOW_RATES = { flops: 1e10, bytes: 1e9 }, LAUNCH_SECONDS = 1e-4;
/** A loop has one multiprocessor to itself. */
const LOOP_SLOWDOWN = 8;
const MODEST_SPEEDUP = 10;

/** @typedef {{rate: number, fixed: Amount, perRow: Amount}[]} Costs */

/** @type {(dispatch: Field, formulas: Formulas) => Costs} */
const readCosts = (dispatch, formulas) =>
  Object.entries(SLOW_RATES).map(([key, rate]) => {
    const parts = dispatch.optional(key)?.list().map((part) => formulas.read(part, 0, 2 ** 63)) ?? [0, 0];
    if (parts.length !== 2) throw dispatch.get(key).error("must have two items: a fixed part, and a part for each row");
    return { rate, fixed: parts[0], perRow: parts[1] };
  });

/** @type {(costs: Costs, sizing: Sizing, times: number) => Guess} Of one turn. */
function guessAt(costs, sizing, times) {
  const guess = { fixed: LAUNCH_SECONDS, perRow: 0 };
  for (const { rate, fixed, perRow } of costs) {
    guess.fixed += amountAt(fixed, sizing) / rate / times;
    guess.perRow += amountAt(perRow, sizing) / rate / times;
  }
  return guess;
}

/** The most rows for which each dispatch should take a modest GPU at most a second. @param {EntrySpec} entry */
const rowsWithinWatchdog = ({ dispatches }) =>
  Math.max(Math.floor(Math.min(INT32_MAX, ...dispatches.map(({ guess }) => MODEST_SPEEDUP / guess.perRow))), 1);

/** Of the runs of one entry, as its dispatches or within its loop: a cautious guess, and then what was measured. */
class Pace {
  #entry;
  #loops;
  /** `guess` is what was guessed for it, at the sizes of that time. @type {{seconds: number, rows: number, guess: number} | undefined} */
  #timed;

  /**
   * @param {EntrySpec} entry
   * @param {boolean} loops
   */
  constructor(entry, loops) {
    this.#entry = entry;
    this.#loops = loops;
  }

  /** Gives a function that takes the time of a run that starts now. @returns {(seconds: number, rows: number) => void} */
  startTiming() {
    const { fixed, perRow } = this.#total();
    return (seconds, rows) => this.#timed = { seconds, rows: rows ||= 1, guess: fixed + perRow * rows };
  }

  /** @type {(rows: number) => number} How many runs fit in a submission, which may be 0. */
  runsInTime(rows) {
    return Math.floor(SUBMISSION_SECONDS / this.#predict(rows));
  }

  /** @type {(rows: number) => number[]} Where the launches of one run are cut into submissions. */
  cuts(rows) {
    const cuts = [], scale = this.#predict(rows) / this.#guess(rows);
    let seconds = 0, index = 0;
    for (const [{ guess: { fixed, perRow } }] of this.#loops ? [] : launchOrder(this.#entry)) {
      const own = scale * (fixed + perRow * rows);
      if (index && seconds + own > SUBMISSION_SECONDS) cuts.push(index), seconds = 0;
      seconds += own, ++index;
    }
    return cuts;
  }

  /** @returns {Guess} */
  #total() {
    const total = { fixed: 0, perRow: 0 }, slowdown = this.#loops ? LOOP_SLOWDOWN : 1;
    for (const { guess, times } of this.#entry.dispatches) {
      total.fixed += slowdown * times * guess.fixed;
      total.perRow += slowdown * times * guess.perRow;
    }
    return total;
  }

  /** @param {number} rows */
  #guess(rows) {
    const { fixed, perRow } = this.#total();
    return fixed + perRow * rows;
  }

  /**
   * At another batch, time grows no faster than the rows, and the guess holds unless the device has proved slower.
   * At other sizes, it grows as the guess does.
   * @param {number} rows
   */
  #predict(rows) {
    if (!this.#timed) return this.#guess(rows);
    const { seconds, rows: timedRows, guess } = this.#timed;
    return Math.min(
      seconds * Math.max(rows / timedRows, 1) * Math.max(this.#guess(timedRows) / guess, 1),
      this.#guess(rows) * Math.max(seconds / guess, 1),
    );
  }
}

/** @type {(runs: number, batch: number, cursor: number, rows: number) => number} An epoch's last batch may be short. */
function meanRowsOfSteps(runs, batch, cursor, rows) {
  let total = 0;
  for (let run = 0; run < runs; ++run) total += Math.min(batch, rows - (cursor + total) % rows);
  return total / runs;
}

// ---- What a device can run ----

/** @typedef {GPUAdapter | GPUDevice} Gpu */

/** @type {(gpu: Gpu) => Partial<GPUAdapterInfo>} */
const adapterInfoOf = (gpu) => ("info" in gpu ? gpu.info : gpu.adapterInfo) ?? {};

/** @param {Gpu} gpu */
function factsOf(gpu) {
  /** @param {(keyof GPUSupportedLimits)[]} names */
  const least = (...names) => Math.min(...names.map((name) => Number(gpu.limits[name])));
  const hasSubgroups = gpu.features.has("subgroups") &&
    Reflect.get(navigator.gpu, "wgslLanguageFeatures")?.has("subgroup_id");
  return {
    threads: least("maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX"),
    sharedBytes: least("maxComputeWorkgroupStorageSize"),
    bindings: least("maxStorageBuffersPerShaderStage"),
    bufferBytes: Math.floor(least("maxStorageBufferBindingSize", "maxBufferSize") / BUFFER_ALIGNMENT) *
      BUFFER_ALIGNMENT,
    workgroups: least("maxComputeWorkgroupsPerDimension"),
    offsetAlignment: least("minStorageBufferOffsetAlignment"),
    wordsStride: Math.max(least("minUniformBufferOffsetAlignment"), MAX_WORDS * WORD_BYTES),
    minSubgroupSize: hasSubgroups ? adapterInfoOf(gpu).subgroupMinSize ?? 0 : 0,
    shaderF16: gpu.features.has("shader-f16"),
  };
}

/** The compute units of AMD's largest card of each design, by the name that browsers give it. */
const AMD_UNITS = new Map([["rdna-1", 40], ["rdna-2", 80], ["rdna-3", 96], ["rdna-4", 64]]);

/**
 * WebGPU does not count multiprocessors. Too many costs less than too few.
 * @param {Gpu} gpu
 */
function estimateUnits(gpu) {
  const { vendor = "", architecture = "", description = "", isFallbackAdapter } = adapterInfoOf(gpu);
  if (isFallbackAdapter || description.startsWith("llvmpipe")) return 4;
  // A Steam Deck, and then AMD's other integrated GPUs. Most browsers give no description.
  if (/AMD Custom GPU|VANGOGH/.test(description)) return 8;
  if (/Radeon(\(TM\))? (Graphics|Vega \d+ Graphics|\d{3}M)/.test(description)) return 16;
  if (vendor === "amd") return AMD_UNITS.get(architecture) ?? (architecture.startsWith("gcn") ? 64 : 96);
  return vendor === "nvidia" ? 128 : 32;
}

/** @type {(variant: Variant, gpu: Gpu) => string[]} */
function unmetRequirements({ needs, buffers }, gpu) {
  const facts = factsOf(gpu);
  /** @type {(need: number, have: number, what: string) => string[]} */
  const atLeast = (need, have, what) => need > have ? [`${need} ${what} (it has ${have})`] : [];
  return [
    ...atLeast(needs.threads, facts.threads, "threads in a workgroup"),
    ...atLeast(needs.sharedBytes, facts.sharedBytes, "bytes of shared memory"),
    ...atLeast(needs.bindings, facts.bindings, "buffers in a kernel"),
    // The page may never use the tuned sizes.
    ...buffers.filter(({ isSized }) => !isSized).flatMap(({ name, bytes, bytesPerRow }) =>
      atLeast(bytes + bytesPerRow, facts.bufferBytes, `bytes in one buffer, for '${name}'`)
    ),
    ...needs.shaderF16 && !facts.shaderF16 ? ["the feature shader-f16"] : [],
    ...needs.minSubgroupSize > facts.minSubgroupSize ? [`subgroups of at least ${needs.minSubgroupSize} threads`] : [],
  ];
}

/** A sound device has refused a kernel, so that another variant may do. */
class KernelRefusal extends NncError {}

/** @typedef {Map<string, string | KernelRefusal>} Unfit By name, the variants that failed on the device, and why. */

const FAILED_PROBE = "f16 arithmetic that keeps subnormal numbers";

/** @type {(variants: (Variant | LaterVariant)[], gpu: Gpu, name?: string, unfit?: Unfit) => Variant} */
function chooseVariant(variants, gpu, name, unfit = new Map()) {
  if (!gpu?.limits) throw new NncError("no-device", "there is no WebGPU adapter or device");
  const reasons = [];
  for (const variant of variants) {
    if (name !== undefined && variant.name !== name) continue;
    const failure = unfit.get(variant.name);
    if (failure instanceof KernelRefusal) {
      reasons.push(`a kernel of variant '${variant.name}' is refused: ${failure.message}`);
      continue;
    }
    const unmet = "unknown" in variant
      ? variant.unknown.map((key) => `'${key}', which this module does not know`)
      : failure
      ? [failure]
      : unmetRequirements(variant, gpu);
    if (!("unknown" in variant || unmet.length)) return variant;
    reasons.push(`variant '${variant.name}' needs ${unmet.join(" and ")}`);
  }
  if (!reasons.length) {
    throw invalidArgument(`the bundle has no variant '${name}'; it has ${variants.map((v) => v.name).join(", ")}`);
  }
  const kind = "queue" in gpu ? "device" : "adapter";
  const cause = [...unfit.values()].find((failure) => failure instanceof KernelRefusal);
  throw new NncError(
    cause ? "device-failed" : "no-device",
    `the ${kind} cannot run the bundle: ${reasons.join("; ")}`,
    cause && { cause },
  );
}

// ---- Bundles ----

const MANIFEST = "manifest.json", KEPT_WEIGHTS = "weights.safetensors";
const UNTRAINED = "would answer from untrained weights; call loadWeights or train first, " +
  "or give Model.create a `seed` to ask for untrained ones";

/** @param {ArrayBuffer} bytes */
const textOf = (bytes) => new TextDecoder().decode(bytes);

/**
 * @typedef {{variants: (Variant | LaterVariant)[], formulas: Formulas, bounds: Bound[], network?: string,
 *   initial?: {file: string, bytes: number}, readFile: (path: string) => Promise<ArrayBuffer>}} Contents
 */
/** What a Model needs of a Bundle, and a page does not. @type {WeakMap<Bundle, Contents>} */
const bundleContents = new WeakMap();

/** A compiled model. It holds nothing on a device, and serves any number of models. */
export class Bundle {
  #variants;

  /**
   * Fetches and checks the manifest. A kernel's file is fetched when an entry first needs it.
   * @param {string | URL} folder
   * @param {RequestInit} [options] for each `fetch`
   */
  static async open(folder, options) {
    const base = URL.parse(folder, Reflect.get(globalThis, "document")?.baseURI ?? globalThis.location?.href);
    if (!base?.pathname.startsWith("/")) throw invalidArgument(`'${folder}' is not the URL of a folder`);
    if (!base.pathname.endsWith("/")) base.pathname += "/";
    return await Bundle.#read(base.href, async (path) => {
      // Escaped, no part of a path can pass for a scheme, a query or a step up.
      const response = await fetch(new URL(path.split("/").map(encodeURIComponent).join("/"), base), options);
      if (!response.ok) throw new Error(`the server answers ${response.status}`);
      return response.arrayBuffer();
    });
  }

  /**
   * The same for files in memory, by their paths in the bundle.
   * @param {ReadonlyMap<string, string | Bytes | Blob> | Record<string, string | Bytes | Blob>} files
   */
  static async openMemory(files) {
    const copies = new Map(
      Array.from(files instanceof Map ? files : Object.entries(files), ([path, file]) => [path, new Blob([file])]),
    );
    return await Bundle.#read("", (path) => {
      const file = copies.get(path);
      if (!file) throw new Error("the bundle has no such file");
      return file.arrayBuffer();
    });
  }

  /** @type {(folder: string, read: Contents["readFile"]) => Promise<Bundle>} */
  static async #read(folder, read) {
    /** @param {string} path */
    const readFile = async (path) => {
      try {
        return await read(path);
      } catch (cause) {
        const advice = folder && path !== MANIFEST ? "; if the bundle was compiled again, open it again" : "";
        throw new NncError("invalid-bundle", `cannot read ${folder}${path}: ${messageOf(cause)}${advice}`, { cause });
      }
    };
    /** @param {string} problem */
    const complain = (problem) => new NncError("invalid-bundle", `${folder}${MANIFEST}: ${problem}`);
    return new Bundle(Field.parse(textOf(await readFile(MANIFEST)), complain), readFile);
  }

  /**
   * @private
   * @param {Field} root
   * @param {Contents["readFile"]} readFile
   */
  constructor(root, readFile) {
    const format = root.get("format");
    if (format.number(1) > LATEST_FORMAT) {
      throw format.error(`is ${format.value}, but this module reads formats 1 and ${LATEST_FORMAT}`);
    }
    const api = root.get("api"), variants = root.get("variants"), formulas = new Formulas(root);
    if (api.text() !== "webgpu") throw api.error(`is '${api.value}'; compile the model with --target=webgpu`);
    const imported = root.optional("initial");
    const initial = imported &&
      { file: readPath(imported.get("file")), bytes: imported.get("bytes").number(0, MAX_BYTES) };
    this.#variants = variants.list().map((variant) => readVariant(variant, formulas, initial?.bytes ?? 0));
    if (!this.#variants.length) throw variants.error("is empty");
    const bounds = root.optional("bounds")?.list().map(readBound) ?? [], network = root.optional("network")?.text();
    bundleContents.set(this, { variants: this.#variants, formulas, bounds, network, initial, readFile });

    /** The manifest as parsed JSON. @readonly */
    this.manifest = /** @type {Record<string, unknown>} */ (root.value);
    /** The model's `train` settings. @readonly */
    this.train = readTrainSettings(root.optional("train"));
    /** The names of the variants, best first. @readonly @type {readonly string[]} */
    this.variants = this.#variants.map(({ name }) => name);
  }

  /**
   * What to pass to `adapter.requestDevice`, so that the device can run the best variant that the adapter can.
   * @param {GPUAdapter} adapter
   * @param {{variant?: string}} [options]
   * @returns {{requiredFeatures: GPUFeatureName[], requiredLimits: Record<string, number>}}
   */
  needs(adapter, { variant } = {}) {
    const { needs } = chooseVariant(this.#variants, adapter, variant);
    /** @type {GPUFeatureName[]} */
    const requiredFeatures = [];
    if (needs.shaderF16) requiredFeatures.push("shader-f16");
    if (needs.minSubgroupSize) requiredFeatures.push("subgroups");
    // Nothing below WebGPU's defaults, which the page's own shaders may count on.
    const requiredLimits = {
      ...needs.threads > 128 && {
        maxComputeInvocationsPerWorkgroup: Math.max(needs.threads, 256),
        maxComputeWorkgroupSizeX: Math.max(needs.threads, 256),
      },
      ...needs.sharedBytes > 16384 && { maxComputeWorkgroupStorageSize: needs.sharedBytes },
      ...needs.bindings > 8 && { maxStorageBuffersPerShaderStage: needs.bindings },
      // These two bound the batch and the data set.
      maxStorageBufferBindingSize: Number(adapter.limits.maxStorageBufferBindingSize),
      maxBufferSize: Number(adapter.limits.maxBufferSize),
    };
    return { requiredFeatures, requiredLimits };
  }
}

// ---- The page's device ----

/** One for each device, since a handler on `lost` would keep each model alive. @type {WeakMap<GPUDevice, {error?: NncError}>} */
const losses = new WeakMap();

/** Makes calls on a device, and keeps their errors from the page's own scopes and handlers. */
class Context {
  /** @type {NncError | undefined} */
  #failure;
  /** @type {Promise<unknown>} */
  #reports = Promise.resolve();
  #loss;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    const loss = this.#loss = losses.get(device) ?? {};
    if (!losses.has(device)) Context.#watch(device, loss);
  }

  /** @type {(device: GPUDevice, loss: {error?: NncError}) => void} */
  static #watch(device, loss) {
    losses.set(device, loss);
    device.lost.then(({ reason, message }) => {
      loss.error = new NncError("device-failed", `the device was lost: ${message || reason}`);
    });
  }

  /** Throws the first failure that is known so far. */
  check() {
    const failure = this.#loss.error ?? this.#failure;
    if (failure) throw failure;
  }

  /** The same, once the device has judged all calls so far. */
  async settle() {
    await this.#reports;
    this.check();
  }

  /** The same, once the device has done all that is submitted. By then, a loss is known too. */
  async wait() {
    await this.device.queue.onSubmittedWorkDone().catch(() => this.device.lost);
    await this.settle();
  }

  /** @param {NncError} error */
  close(error) {
    this.#failure = error;
  }

  /** The buffers that may not have fit are about to be dropped. */
  forgetOutOfMemory() {
    if (this.#failure?.code === "out-of-memory") this.#failure = undefined;
  }

  /**
   * Calls `action`. WebGPU reports errors later, so a later `check` throws them.
   * @type {<T>(what: string, action: () => T) => T}
   */
  attempt(what, action) {
    this.device.pushErrorScope("validation");
    this.device.pushErrorScope("out-of-memory");
    try {
      return action();
    } finally {
      const errors = Promise.all([this.#popError(), this.#popError()]);
      this.#reports = this.#reports.then(() => errors).then(([memory, validation]) => {
        const error = memory ?? validation;
        if (error) {
          this.#failure ??= new NncError(memory ? "out-of-memory" : "device-failed", `${what}: ${error.message}`);
        }
      });
    }
  }

  /** Some browsers reject this where the device is lost, which `lost` reports. */
  #popError() {
    return this.device.popErrorScope().catch(() => null);
  }

  /** @type {(what: string, record: (encoder: GPUCommandEncoder) => void) => void} */
  submit(what, record) {
    this.attempt(what, () => {
      const encoder = this.device.createCommandEncoder();
      record(encoder);
      this.device.queue.submit([encoder.finish()]);
    });
  }

  /** @type {(name: string, size: number, usage: number) => GPUBuffer} */
  allocate(name, size, usage) {
    const descriptor = { label: `nnc ${name}`, size, usage };
    return this.attempt(`cannot allocate ${size} bytes for '${name}'`, () => this.device.createBuffer(descriptor));
  }

  /**
   * Writes zeros after the bytes, up to the end of their last word.
   * @type {(name: string, buffer: GPUBuffer, offset: number, bytes: Uint8Array<ArrayBuffer>) => void}
   */
  write(name, buffer, offset, bytes) {
    const whole = bytes.length - bytes.length % WORD_BYTES, tail = new Uint8Array(WORD_BYTES);
    tail.set(bytes.subarray(whole));
    this.attempt(`cannot write '${name}'`, () => {
      if (whole) this.device.queue.writeBuffer(buffer, offset, bytes.subarray(0, whole));
      if (whole < bytes.length) this.device.queue.writeBuffer(buffer, offset + whole, tail);
    });
  }

  /** @type {(name: string, place: Place) => Promise<ArrayBuffer>} */
  async read(name, { buffer, offset, size }) {
    const padded = roundUp(size, WORD_BYTES);
    const staging = this.allocate(name, padded + WORD_BYTES, GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST);
    try {
      this.submit(`cannot read '${name}'`, (encoder) => encoder.copyBufferToBuffer(buffer, offset, staging, 0, padded));
      const mapped = this.attempt(`cannot read '${name}'`, () => staging.mapAsync(GPUMapMode.READ));
      await mapped.catch(async (cause) => {
        await this.wait();
        throw new NncError("device-failed", `cannot read '${name}': ${messageOf(cause)}`, { cause });
      });
      await this.settle();
      return staging.getMappedRange().slice(0, size);
    } finally {
      staging.destroy();
    }
  }

  /**
   * @param {string} code
   * @param {Call} call
   * @param {Needs} needs
   * @returns {Promise<Kernel>}
   */
  async compile(code, { kernel: { file, symbol }, signature }, needs) {
    const device = this.device;
    // On the file's first line, so that messages have its line numbers.
    const enables = (needs.shaderF16 ? "enable f16; " : "") + (needs.minSubgroupSize ? "enable subgroups; " : "");
    /** @type {GPUBufferBindingType[]} */
    const types = signature.writable.map((writable) => writable ? "storage" : "read-only-storage");
    if (signature.words) types.push("uniform");

    device.pushErrorScope("validation");
    const module = device.createShaderModule({ label: file, code: enables + code });
    // A layout derived from the code would lack the bindings that it never uses.
    const layout = device.createBindGroupLayout({
      entries: types.map((type, binding) => ({
        binding,
        visibility: GPUShaderStage.COMPUTE,
        // So that one bind group serves every turn of a repeat.
        buffer: { type, hasDynamicOffset: type === "uniform" },
      })),
    });
    const compiling = device.createComputePipelineAsync({
      label: file,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint: symbol },
    });
    // The scope has the errors of the code, and in Deno those of the pipeline too.
    const [refusal, [result]] = await Promise.all([this.#popError(), Promise.allSettled([compiling])]);
    if (!refusal && result.status === "fulfilled") return { layout, pipeline: result.value };
    await this.wait();
    const cause = refusal ?? Reflect.get(result, "reason");
    throw new KernelRefusal("device-failed", `${file}: the browser cannot compile it: ${cause.message}`, { cause });
  }
}

// ---- Models ----

/**
 * @typedef {object} ModelOptions
 * @property {number} [maxBatch] The largest batch, and the batch at first. Default: 1.
 * @property {Sizes} [sizes] The run-time sizes at first. Default: those that the model is tuned for.
 * @property {number} [seed] Keys the initial parameters and the shuffle, and lets them answer if none are kept. Default: 0.
 * @property {string} [variant] Default: the bundle's first that the device can run.
 * @property {number} [units] The device's multiprocessors, which size the grids. Default: an estimate.
 * @property {number} [workgroups] For tests: the grid of every dispatch. Default: what is fastest.
 * @property {boolean} [poison] For tests: fill new buffers with 0xFF bytes, which are NaNs.
 *
 * @typedef {{buffer: GPUBuffer, offset: number, size: number}} Place A range of bytes in a buffer.
 * @typedef {Record<string, Bytes | {data: Bytes, shape: readonly number[]}>} Inputs A shape gives run-time sizes.
 */

/**
 * @typedef {{pipeline: GPUComputePipeline, layout: GPUBindGroupLayout}} Kernel
 * @typedef {{pipeline: GPUComputePipeline, group: GPUBindGroup, offsets: number[], workgroups: number}} Launch
 */

/** Enough to hide the cost of a submission behind the shortest kernels. */
const LAUNCHES_PER_SUBMISSION = 256;
/** A long run waits for the device after this many, so that the queue stays short. */
const SUBMISSIONS_PER_WAIT = 64;
const WORDS_WITH_OWN_CALL = ["batch", "rows", "shuffle"];
/** Beside bytes, and the array that `read` gives. */
const OTHER_ARRAYS = { f32: "", f16: "Float16Array", bf16: "", i32: "Uint32Array", u8: "Uint8ClampedArray" };

/** @param {BufferSpec} spec */
const growsWithBatch = (spec) => spec.amounts.bytesPerRow !== 0 && !spec.holdsDataset;
/** @param {BufferSpec} spec */
const followsSizes = (spec) => spec.isSized && !spec.holdsDataset;

/** @param {TensorSpec} tensor */
const titleOf = ({ info }) => `the ${info.role} '${info.name}'`;

/** @type {(tensor: TensorSpec, data: Bytes) => Rows} */
function bytesFor(tensor, data) {
  const title = titleOf(tensor), type = tensor.info.type;
  const bytes = bytesOf(data, `the data for ${title}`), kind = Reflect.get(data, Symbol.toStringTag);
  if (["ArrayBuffer", "DataView", "Uint8Array", ARRAYS[type].name, OTHER_ARRAYS[type]].includes(kind)) return bytes;
  throw invalidArgument(`${title} is ${type}, so its data must be ${ARRAYS[type].name}, not ${kind}`);
}

/** @type {(input: Inputs[string]) => {data: Bytes, shape?: readonly number[]}} */
const partsOf = (input) => "data" in Object(input) ? Object(input) : { data: /** @type {Bytes} */ (input) };

/** @type {(variant: Variant, tensor: TensorSpec) => TensorSpec | undefined} The same tensor, in another variant. */
const findTwin = ({ tensors }, { info: { role, name } }) =>
  tensors.find(({ info }) => info.role === role && info.name === name);

/** The device memory that a chunk of rows may take. */
const CHUNK_BYTES = 256 << 20;
const RATE_CHECK = "nnc/check_rate";

/** @param {EntrySpec} entry */
const takesStep = ({ name }) => ["train", "fit", "update"].includes(name);
/** @param {EntrySpec} entry */
const takesGradient = ({ name }) => ["train", "fit", "grad", "backward"].includes(name);
/** `infer`, `eval` and the model's own entries. @param {EntrySpec} entry */
const answers = (entry) =>
  !takesStep(entry) && !takesGradient(entry) && !["init", "prepare", "forward", RATE_CHECK].includes(entry.name);
/** @type {(tensors: TensorSpec[], ...roles: Role[]) => TensorSpec[]} */
const withRole = (tensors, ...roles) => tensors.filter(({ info }) => roles.includes(info.role));
/** @param {EntrySpec} entry */
const usesState = ({ reads, writes }) => withRole([...reads, ...writes], "state").length > 0;

/**
 * A bundle's variant on a device, with its parameters and state. Calls take effect in the order of the device's
 * queue: what `record` adds to an encoder runs when the page submits it, after all other calls until then.
 */
export class Model {
  #gpu;
  #facts;
  /** The model's own copy, whose tensors and entries stay the same objects when another variant takes over. */
  #variant;
  #variantName;
  #unfit;
  #contents;
  #settings;
  #units;
  #workgroups;
  #poison;

  #sizing;
  /** The sizes at which the data set was set. @type {Sizing | undefined} */
  #datasetSizing;
  /** The sizes that the page has set. @type {Set<string>} */
  #chosenSizes = new Set();
  #maxBatch = 1;
  #batch = 1;
  /** A word of the page's that holds the batch's size. @type {{buffer: GPUBuffer, offset: number} | undefined} */
  #boundBatch;
  #datasetRows = 0;
  /** @type {Map<TensorSpec, number>} */
  #writtenRows = new Map();
  /** @type {Map<BufferSpec, Place & {isOwn: boolean}>} */
  #buffers = new Map();
  /** By their words and turns. @type {Map<string, GPUBuffer>} */
  #uniforms = new Map();
  /** @type {Map<KernelSpec, Promise<void>>} */
  #compiling = new Map();
  /** @type {Map<KernelSpec, Kernel>} */
  #kernels = new Map();
  /** A loop has a launch for each power of two of runs. @type {Map<EntrySpec, Launch[]>} */
  #launches = new Map();
  /** @type {Set<EntrySpec>} */
  #loaded = new Set();
  /** Those that are loaded, or being loaded. @type {Set<EntrySpec>} */
  #wanted = new Set();
  /** The move to the next variant that is under way. @type {Promise<void> | undefined} */
  #moving;
  /** @type {Set<TensorSpec>} */
  #located = new Set();
  /** By an entry's loop, or else by the entry. @type {Map<object, Pace>} */
  #paces = new Map();
  /** The largest batch of each entry, and of the entries that use each buffer. @type {Map<object, number>} */
  #limits = new Map();
  #largestBatch = 1;
  /** @type {{batchLimit: number, tensors: TensorInfo[], entries: EntryInfo[]}} */
  #listing = { batchLimit: 1, tensors: [], entries: [] };

  /** Whether the page has given weights, or set out to train. */
  #hasWeights = false;
  /** The one look for the bundle's kept weights. @type {Promise<void> | undefined} */
  #keptWeights;
  /** Why the weights may not answer until then, as it would follow the entry's name. @type {string | undefined} */
  #refusal;
  /** Inputs are scanned as they are written only if a loaded entry trains on them. @type {Set<TensorSpec>} */
  #watched = new Set();
  /** @type {Map<TensorSpec, {training?: string, scoring?: string, hash?: number}>} */
  #scans = new Map();
  /** What the last `forward` depended on. @type {Map<string, unknown> | undefined} */
  #forward;
  #usesForward = false;
  #weightChanges = 0;
  /** How often the page, or an entry other than `init`, has changed each tensor of state. @type {Map<TensorSpec, number>} */
  #stateChanges = new Map();
  #inputChanges = 0;
  /**
   * The run that wrote each output. `hidden` is what it reported, once a `call` has written over that.
   * @type {Map<TensorSpec, {entry: EntrySpec, rows: number, isRead: boolean, hidden?: Promise<NncError | undefined>}>}
   */
  #sources = new Map();
  #rateIsChecked = false;
  #hasStepped = false;
  #hasRunSteps = false;
  #lossIsDue = false;
  #plannedSteps = 0;
  /** @type {Promise<unknown>} */
  #fitting = Promise.resolve();
  /** The end of the line of calls that use state, and wait for their kernels. @type {Promise<void> | undefined} */
  #waitingCalls;

  /**
   * Chooses a variant, and runs `init`. Other kernels and buffers are loaded when first used.
   * @param {GPUDevice} device
   * @param {Bundle} bundle
   * @param {ModelOptions} [options]
   */
  static async create(device, bundle, { maxBatch = 1, sizes = {}, seed, ...options } = {}) {
    checkWhole("the seed", seed ?? 0, 0, UINT32_MAX);
    const model = await Model.#firstThatPasses(device, bundle, options);
    try {
      model.setSizes(sizes);
      model.#writeSizes();
      model.resize(maxBatch);
      model.#writeControl("seed", seed ?? 0);
      if (seed !== undefined) model.#allowUntrained();
      await model.load(...["init", "prepare"].filter((name) => model.#findEntry(name)));
      if (model.#findEntry("init")) await model.run("init");
      await model.wait();
      return model;
    } catch (error) {
      model.destroy();
      throw error;
    }
  }

  /** @type {(device: GPUDevice, bundle: Bundle, options: ModelOptions) => Promise<Model>} */
  static async #firstThatPasses(device, bundle, options) {
    for (const unfit = new Map();;) {
      const model = new Model(device, bundle, options, unfit);
      try {
        const failure = await model.#findFailure(model.#variant, []);
        if (!failure) return model;
        unfit.set(model.variant, failure);
      } catch (error) {
        model.destroy();
        throw error;
      }
      model.destroy();
    }
  }

  /**
   * Runs a variant's probe, and compiles some of its calls.
   * @type {(variant: Variant, calls: Call[]) => Promise<string | KernelRefusal | undefined>}
   */
  async #findFailure(variant, calls) {
    try {
      if (variant.probe && !await this.#passesProbe(variant.probe, variant.needs)) return FAILED_PROBE;
      await Promise.all(calls.map((call) => this.#compile(call, variant.needs)));
    } catch (error) {
      if (error instanceof KernelRefusal) return error;
      throw error;
    }
  }

  /** @type {(probe: Dispatch, needs: Needs) => Promise<boolean>} */
  async #passesProbe(probe, needs) {
    await this.#compile(probe, needs);
    const { pipeline, group, offsets } = this.#launch(probe, probe.words, 1);
    this.#gpu.submit("cannot run the probe", (encoder) => {
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group, offsets);
      pass.dispatchWorkgroups(1);
      pass.end();
    });
    return new Uint32Array(await this.#gpu.read(PROBE, this.#buffer(probe.buffers[0])))[0] !== 0;
  }

  /**
   * @private
   * @param {GPUDevice} device
   * @param {Bundle} bundle
   * @param {ModelOptions} options
   * @param {Unfit} unfit
   */
  constructor(device, bundle, { variant: name, units, workgroups = 0, poison = false }, unfit) {
    const contents = bundleContents.get(bundle);
    if (!contents) throw invalidArgument("the bundle must be what Bundle.open or Bundle.openMemory resolves to");
    this.#variant = structuredClone(chooseVariant(contents.variants, device, name, unfit));
    this.#variantName = name;
    this.#unfit = unfit;
    this.#contents = contents;
    this.#sizing = contents.formulas.tuned;
    this.#settings = bundle.train;
    this.#gpu = new Context(device);
    this.#facts = factsOf(device);
    this.#units = units ?? estimateUnits(device);
    this.#workgroups = workgroups;
    this.#poison = poison;
    checkWhole("units", this.#units, 1, INT32_MAX);
    checkWhole("workgroups", workgroups, 0, this.#facts.workgroups);
    if (this.#findEntry("init")?.reads.some(({ info }) => info.role === "control" && info.name === "seed")) {
      this.#refusal = UNTRAINED;
    }
    this.#describeVariant();
  }

  /** @param {Variant} variant */
  #limitsOf(variant) {
    /** @type {Map<object, number>} */
    const byPart = new Map();
    const limits = variant.entries.flatMap((entry) => {
      const buffers = this.#varyingBuffersOf(entry);
      if (!buffers.length && !withRole(entry.reads, "control").some(({ info }) => info.name === "batch")) return [];
      const limit = buffers.reduce((most, { bytes, bytesPerRow }) => {
        const room = this.#facts.bufferBytes - bytes;
        return room < 0 ? 0 : Math.min(most, bytesPerRow ? Math.floor(room / bytesPerRow) : most);
      }, entry.maxBatch);
      for (const key of [entry, ...buffers]) byPart.set(key, Math.max(byPart.get(key) ?? 0, limit));
      return [limit];
    });
    const largest = limits.length ? Math.max(...limits) : variant.maxBatch;
    return { byPart, largest, least: Math.min(variant.maxBatch, ...limits) };
  }

  #describeVariant() {
    const { byPart, largest, least } = this.#limitsOf(this.#variant);
    this.#limits = byPart;
    this.#largestBatch = largest;
    this.#listing = {
      batchLimit: least,
      tensors: this.#variant.tensors.map(({ info }) => info),
      entries: this.#variant.entries.filter(({ name }) => !name.startsWith("nnc/")).map(({ name, reads, writes }) => ({
        name,
        reads: reads.map(({ info }) => info),
        writes: writes.map(({ info }) => info),
      })),
    };
  }

  /** This and the next four change if the browser refuses a kernel, and the next variant takes over. */
  get variant() {
    return this.#variant.name;
  }

  /** That of the variant's products, which may be wider than the model asks. */
  get precision() {
    return this.#variant.precision;
  }

  /** The largest batch that every entry takes on this device. */
  get batchLimit() {
    return this.#listing.batchLimit;
  }

  /** @returns {readonly TensorInfo[]} */
  get tensors() {
    return this.#listing.tensors;
  }

  /** @returns {readonly EntryInfo[]} */
  get entries() {
    return this.#listing.entries;
  }

  /** Frees the model's own buffers. The device, and buffers that were bound, stay as they are. */
  destroy() {
    this.#drop(() => true);
    for (const buffer of this.#uniforms.values()) buffer.destroy();
    for (const map of [this.#uniforms, this.#compiling, this.#kernels]) map.clear();
    this.#gpu.close(invalidArgument("the model has been destroyed"));
  }

  // Sizes

  /** The run-time sizes that writes, runs and reads work on. @returns {Sizes} */
  get sizes() {
    return Object.fromEntries(this.#contents.formulas.names.map((name, i) => [name, this.#sizing.values[i]]));
  }

  /**
   * Sets some of the run-time sizes. Inputs and outputs whose shapes change lose their contents, and may move unless
   * they are bound. All else stays, the data set too. Where it throws, nothing has changed.
   * @param {Sizes} sizes
   */
  setSizes(sizes) {
    this.#gpu.check();
    const before = this.#sizing, sizing = this.#contents.formulas.change(before, sizes);
    if (sizing !== before) {
      const shapes = this.#variant.tensors.map(({ info }) => String(info.shape));
      this.#fill(sizing);
      try {
        this.#checkSizes(this.#maxBatch);
        this.#checkBoundBuffers();
      } catch (error) {
        this.#fill(before);
        throw error;
      }
      this.#gpu.forgetOutOfMemory();
      this.#followSizes(this.#variant.tensors.filter(({ info }, i) => String(info.shape) !== shapes[i]));
    }
    for (const name of Object.keys(sizes)) this.#chosenSizes.add(name);
  }

  /**
   * The run-time sizes that inputs of these shapes have, for `setSizes`.
   * @param {Record<string, readonly number[]>} shapes by the inputs' names, each with its batch axis if it has one
   * @returns {Sizes}
   */
  sizesOf(shapes) {
    /** @type {Map<string, {value: number, input: string}>} */
    const found = new Map();
    for (const [input, shape] of Object.entries(shapes)) {
      const tensor = this.#findTensor("dataset", input) ?? this.#tensor("input", input);
      if (shape?.length !== tensor.axes.length) {
        throw invalidArgument(`the shape of '${input}' must have ${tensor.axes.length} axes, not ${shape?.length}`);
      }
      for (const [i, value] of shape.entries()) {
        const name = this.#contents.formulas.nameOf(tensor.axes[i]);
        if (name === undefined) continue;
        const first = found.get(name) ?? { value, input };
        if (first.value !== value) {
          throw invalidArgument(`the size '${name}' is ${first.value} in '${first.input}', but ${value} in '${input}'`);
        }
        found.set(name, first);
      }
    }
    return Object.fromEntries([...found].map(([name, { value }]) => [name, value]));
  }

  /** Changes only the descriptions, and nothing on the device. @param {Sizing} sizing */
  #fill(sizing) {
    this.#sizing = sizing;
    fill(this.#variant, sizing, this.#datasetSizing ?? sizing);
    this.#describeVariant();
  }

  /** @type {<T>(sizing: Sizing, action: () => T) => T} */
  #atSizes(sizing, action) {
    const before = this.#sizing;
    if (sizing === before) return action();
    try {
      this.#fill(sizing);
      return action();
    } finally {
      this.#fill(before);
    }
  }

  /** For the end of a message about a limit. */
  #atPresentSizes() {
    return this.#sizing.values.length ? ` at ${this.#contents.formulas.describe(this.#sizing)}` : "";
  }

  /** @param {number} rows */
  #checkSizes(rows) {
    const most = this.#largestBatch, at = this.#atPresentSizes();
    if (!most) throw invalidArgument(`the model is too large for even one row on this device${at}`);
    if (rows > most) throw invalidArgument(`the model takes at most ${most} rows${at}, not ${rows}; resize it first`);
    const misfit = this.#variant.tensors.find((t) => followsSizes(t.buffer) && !(t.bytes && fitsInBuffer(t)));
    if (misfit) throw new NncError("invalid-bundle", `${titleOf(misfit)} is empty, or does not fit in its buffer${at}`);
  }

  #checkBoundBuffers() {
    for (const [spec, { buffer, offset, isOwn }] of this.#buffers) {
      const size = this.#bufferBytes(spec);
      if (isOwn || offset + size <= buffer.size) continue;
      throw invalidArgument(
        `'${spec.name}' needs ${size} bytes${this.#atPresentSizes()}, but the buffer that is bound to it has ` +
          `${buffer.size - offset}; bind a larger one first`,
      );
    }
  }

  /** Keeps each buffer that has room, so that going back and forth allocates nothing. @param {TensorSpec[]} reshaped */
  #followSizes(reshaped) {
    const outgrown = new Set();
    for (const [spec, place] of this.#buffers) {
      // Other sizes also give another limit to the rows.
      if (followsSizes(spec) || growsWithBatch(spec)) place.size = this.#bufferBytes(spec);
      if (place.offset + place.size > place.buffer.size) outgrown.add(spec);
    }
    this.#drop((spec) => outgrown.has(spec));
    for (const tensor of reshaped) {
      if (this.#writtenRows.get(tensor) !== Infinity) this.#writtenRows.delete(tensor);
      this.#scans.delete(tensor);
      this.#sources.delete(tensor);
    }
    ++this.#inputChanges;
    this.#writeSizes();
  }

  #writeSizes() {
    for (const [name, value] of Object.entries(this.sizes)) this.#writeControl(`size.${name}`, value);
  }

  get batch() {
    return this.#batch;
  }

  get maxBatch() {
    return this.#maxBatch;
  }

  /**
   * An entry's own largest batch on this device. `maxBatch` can go up to the largest of these.
   * @param {string} entry
   */
  batchLimitOf(entry) {
    return this.#limitOf(this.#entry(entry));
  }

  /**
   * Sets the rows, from 1 to `maxBatch`, that later writes, runs and reads work on.
   * @param {number} rows
   */
  setBatch(rows) {
    this.#gpu.check();
    checkWhole("the batch", rows, 1, this.#maxBatch);
    this.#writeControl("batch", rows);
    if (rows !== this.#batch) ++this.#inputChanges;
    this.#batch = rows;
  }

  /**
   * Sets `maxBatch` and the batch. Inputs and outputs with a batch axis lose their contents, places and bindings.
   * @param {number} maxBatch
   */
  resize(maxBatch) {
    checkWhole("the largest batch of this model on this device", maxBatch, 1, Math.max(this.#largestBatch, 1));
    this.#gpu.forgetOutOfMemory();
    this.#drop(growsWithBatch);
    this.#maxBatch = maxBatch;
    this.setBatch(maxBatch);
  }

  /**
   * Drops the data set, and starts `fit` at the top of a new one, which the page then writes or binds. It has the
   * present run-time sizes, and keeps them.
   * @param {number} rows
   * @param {boolean} [shuffle]
   */
  setDataset(rows, shuffle = true) {
    checkWhole("the rows of a data set", rows, 1, INT32_MAX);
    for (const tensor of withRole(this.#variant.tensors, "dataset")) {
      const name = tensor.info.name, buffer = fillBuffer({ ...tensor.buffer }, this.#sizing);
      if (widthOf(fillTensor({ ...tensor }, this.#sizing)) * rows > INT32_MAX) {
        throw invalidArgument(`${rows} rows of '${name}' are more elements than a kernel can address`);
      }
      const size = buffer.bytes + buffer.bytesPerRow * rows, most = this.#facts.bufferBytes;
      if (size > most) {
        throw new NncError("out-of-memory", `${rows} rows of '${name}' take ${size} bytes, but a buffer holds ${most}`);
      }
    }
    this.#gpu.forgetOutOfMemory();
    this.#gpu.check();
    this.#drop((spec) => spec.holdsDataset);
    this.#fill(this.#datasetSizing = this.#sizing);
    this.#datasetRows = rows;
    this.#hasWeights = true;
    this.#writeControl("rows", rows);
    this.#writeControl("shuffle", shuffle ? 1 : 0);
    this.#writeControl("cursor", 0);
  }

  // Copying tensors

  /**
   * Copies a whole tensor, dense and row-major, to the device. Outputs, caches and the words "batch", "rows" and
   * "shuffle" and the sizes cannot be written. Writing a parameter also runs `prepare`.
   * @param {Role} role
   * @param {string} name
   * @param {Bytes} data an array of the tensor's type, or its bytes; or a Float32Array, for a weight of any storage
   */
  write(role, name, data) {
    const tensor = this.#tensor(role, name), title = titleOf(tensor);
    const hasOwnCall = role === "control" && (WORDS_WITH_OWN_CALL.includes(name) || name.startsWith("size."));
    if (role === "output" || role === "cache" || hasOwnCall) throw invalidArgument(`the page cannot write ${title}`);
    const isWeight = role === "parameter" || role === "state";
    if (isWeight && tensor.info.type !== "f32" && holdsFloats(tensor) && data instanceof Float32Array) {
      const shape = ownShapeOf(tensor), count = product(shape);
      if (data.length === count) return this.#writeWeights(storeFloats(tensor, data));
      throw invalidArgument(`${title} ${shapeText(shape)} has ${count} elements, not ${data.length}`);
    }
    const bytes = bytesFor(tensor, data), size = this.#sizeOf(tensor);
    if (bytes.length !== size) {
      throw invalidArgument(`${title} ${shapeText(this.#shapeOf(tensor))} has ${size} bytes, not ${bytes.length}`);
    }
    if (role === "control" && name === "cursor") {
      const cursor = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
      checkWhole("the cursor", cursor, 0, Math.max(this.#datasetRows - 1, 0));
    }
    const fault = role === "dataset" && findFault(tensor, bytes, this.#contents.bounds, true);
    if (fault) throw invalidArgument(fault);
    if (isWeight) return this.#writeWeights([[role, name, bytes]]);
    this.#write(tensor, bytes);
    if (role === "input") ++this.#inputChanges;
    if (this.#watched.has(tensor)) this.#scan(tensor, bytes);
    if (role !== "control") return;
    if (name === "steps") this.#plannedSteps = valuesOf(tensor, bytes)[0];
    if (name === "steps" || name === "step") this.#rateIsChecked = false;
    if (name === "seed") this.#allowUntrained();
  }

  /**
   * Copies a whole tensor from the device, after all that has been submitted.
   * @param {Role} role
   * @param {string} name
   * @returns {Promise<TensorData>}
   */
  async read(role, name) {
    const tensor = this.#tensor(role, name), source = this.#sources.get(tensor);
    if (source) source.isRead = true;
    const mayOverflow = source && source.rows > 0 && this.#mayOverflow(source.entry);
    const asRead = { ...tensor }; // The sizes may change meanwhile.
    const [rows, hidden] = await Promise.all([
      this.#read(tensor),
      mayOverflow && (source.hidden ?? this.#findHiddenOverflow(source.entry)),
      this.#checkSteps(),
    ]);
    const overflow = mayOverflow && (findOverflow(asRead, rows.subarray(0, source.rows * asRead.bytes)) ?? hidden);
    if (overflow) {
      const inputs = withRole(source.entry.reads, "input").filter((input) => this.#isWritten(input));
      const finite = await Promise.all(inputs.map(async (input) => areFinite(input, await this.#read(input))));
      if (finite.every(Boolean)) throw overflow;
    }
    return resultOf(tensor, rows);
  }

  /**
   * Writes the parameters, and any state, from safetensors files of any float type or storage. Where several have a
   * weight, the last counts. Where it throws, it has written none.
   * @param {Bytes | readonly Bytes[]} files
   * @param {{partial?: boolean, ignoreExtra?: boolean}} [options] `partial` allows missing, extra and misshapen weights,
   *   and `ignoreExtra` only extra ones
   * @returns {string[]} what did not match
   */
  loadWeights(files, { partial = false, ignoreExtra = false } = {}) {
    this.#gpu.check();
    const { writes, problems } = this.#matchWeights([files].flat(), partial, ignoreExtra);
    this.#writeWeights(writes);
    return problems;
  }

  /** @type {(files: Bytes[], partial: boolean, ignoreExtra?: boolean) => {writes: Writes, problems: string[]}} */
  #matchWeights(files, partial, ignoreExtra = false) {
    const match = matchWeights(withRole(this.#variant.tensors, "parameter", "state"), files.map(readSafetensors));
    const problems = [...match.problems, ...ignoreExtra ? [] : match.extras];
    if (!problems.length || partial) return { writes: match.writes, problems };
    const advice = match.problems.length ? "`partial` loads what does" : "`ignoreExtra` leaves these out";
    throw invalidArgument([`the weights do not match the model; ${advice}`, ...problems].join("\n  "));
  }

  /** @param {Writes} writes */
  #writeWeights(writes) {
    for (const [role, name, data] of writes) {
      const tensor = this.#tensor(role, name), bytes = bytesOf(data, name);
      this.#write(tensor, bytes);
      if (tensor.trained) this.#write(this.#tensor("optimizer", tensor.trained), bytes);
      this.#noteState([tensor]);
    }
    if (writes.some(([role]) => role === "parameter")) this.#prepare();
  }

  /**
   * The parameters, running statistics and state, as they are after what has been submitted, as a safetensors file.
   * @param {{onlyTrained?: boolean}} [options] `onlyTrained` leaves out what training never changes
   */
  async saveWeights({ onlyTrained = false } = {}) {
    this.#gpu.check();
    const steps = this.#variant.entries.filter(takesStep), trained = new Set(steps.flatMap(({ writes }) => writes));
    if (onlyTrained && !steps.length) {
      throw invalidArgument("the bundle has no entry that trains, so nothing has trained");
    }
    const tensors = withRole(this.#variant.tensors, "parameter", "state")
      .filter((tensor) => !onlyTrained || trained.has(tensor));
    const weights = tensors.map(async (tensor) => {
      const { name, type } = tensor.info;
      const weight = { dtype: type.toUpperCase(), shape: this.#shapeOf(tensor), data: await this.#read(tensor) };
      return /** @type {const} */ ([name, weight]);
    });
    const network = this.#contents.network;
    return writeSafetensors(new Map(await Promise.all(weights)), network ? { [NETWORK]: network } : undefined);
  }

  // Sharing buffers with the page

  /**
   * Makes an input, an output or a data set live in the page's buffer, which needs the usage STORAGE and room for
   * `maxBatch` rows, or the data set's, rounded up to 16 bytes. Null gives the tensor a buffer of its own again.
   *
   * The control scalar "batch" can be bound too, to a u32 from 0 to `maxBatch` in a buffer with the usage COPY_SRC.
   * Each `record` and `run` then starts by copying it, so that the page's shaders can decide the rows.
   * @param {"input" | "output" | "dataset" | "control"} role
   * @param {string} name
   * @param {GPUBuffer | null} buffer
   * @param {number} [offset] a multiple of the device's `minStorageBufferOffsetAlignment`, or for "batch" of 4
   */
  bind(role, name, buffer, offset = 0) {
    const tensor = this.#tensor(role, name), title = titleOf(tensor), spec = tensor.buffer;
    if (role === "control" && name === "batch") return this.#bindBatch(buffer, offset);
    if (!ROLES_WITH_ROWS.includes(role) || this.#variant.tensors.some((t) => t !== tensor && t.buffer === spec)) {
      throw invalidArgument(`${title} has no buffer to itself, so it cannot be bound; \`locate\` gives its place`);
    }
    if (buffer === null) return this.#drop((other) => other === spec);

    const size = this.#bufferBytes(spec), alignment = this.#facts.offsetAlignment;
    if (!(buffer?.usage & GPUBufferUsage.STORAGE)) {
      throw invalidArgument(`${title} needs a buffer with the usage STORAGE`);
    }
    if (!isWhole(offset / alignment, 0, MAX_BYTES)) {
      throw invalidArgument(`the offset of ${title} must be a multiple of ${alignment}, not ${offset}`);
    }
    if (offset + size > buffer.size) {
      throw invalidArgument(
        `${title} needs ${size} bytes at offset ${offset}, but the buffer has ${buffer.size} in all`,
      );
    }
    // The page may give back what `locate` gave it.
    if (this.#buffers.get(spec)?.buffer === buffer && this.#buffers.get(spec)?.isOwn) return;
    this.#drop((other) => other === spec);
    this.#buffers.set(spec, { buffer, offset, size, isOwn: false });
    this.#writtenRows.set(tensor, Infinity);
  }

  /**
   * Where a tensor is, for the page's own shaders and copies. `size` is for the present batch. An input or a data
   * set then counts as written. After changing a parameter there, run `prepare`.
   * @param {Role} role
   * @param {string} name
   * @returns {Place}
   */
  locate(role, name) {
    const tensor = this.#tensor(role, name);
    const place = this.#placeOf(tensor, "STORAGE");
    this.#writtenRows.set(tensor, Infinity);
    this.#located.add(tensor);
    this.#hasWeights ||= role === "parameter";
    this.#noteState([tensor]);
    return place;
  }

  // Running

  /**
   * Fetches and compiles the entries' kernels, so that `record` can take them. If the page has given no weights and
   * does not train, it also fetches those that `nnc-run train` kept with the bundle.
   *
   * If the browser refuses a kernel, the model moves to the next variant, so first submit what you have recorded.
   * @param {string[]} entries
   */
  async load(...entries) {
    const specs = entries.map((name) => this.#entry(name));
    this.#hasWeights ||= specs.some(takesStep);
    if (entries.includes("forward") && !this.#usesForward) {
      this.#usesForward = true;
      this.#scans.clear(); // They lack hashes.
    }
    await Promise.all([
      this.#compileEntries(specs),
      ...[...new Set([...this.#watched, ...specs.flatMap((entry) => this.#dataOf(entry))])].map((t) => this.#watch(t)),
      specs.some((entry) => this.#usesKeptWeights(entry)) && (this.#keptWeights ??= this.#loadKeptWeights()),
    ]);
    await this.#gpu.settle();
    for (const entry of specs) this.#loaded.add(entry);
  }

  /**
   * Adds `times` runs of a loaded entry to the page's encoder or compute pass. It neither submits nor waits.
   * @param {GPUCommandEncoder | GPUComputePassEncoder} encoder
   * @param {string} entry
   * @param {number} [times]
   */
  record(encoder, entry, times = 1) {
    const spec = this.#recordable(entry, times);
    if (entry === "init" && this.#contents.initial) {
      throw invalidArgument(
        "this model's 'init' copies imported weights from the page, so it cannot be recorded; run it",
      );
    }
    this.#encode(encoder, spec, times);
    if (times) this.#noteRun(spec);
  }

  /** @type {(entry: string, times: number) => EntrySpec} */
  #recordable(entry, times) {
    const spec = this.#runnable(entry, times);
    if (!this.#isLoaded(spec)) throw invalidArgument(`'${entry}' is not loaded; await load("${entry}") first`);
    this.#checkRun(spec);
    return spec;
  }

  /**
   * Loads an entry, and submits `times` runs of it. It may resolve before they end; a failure on the device is then
   * reported by a later call.
   * @param {string} entry
   * @param {number} [times]
   */
  async run(entry, times = 1) {
    const spec = this.#runnable(entry, times), inputChanges = this.#inputChanges, sizing = this.#sizing;
    const overlap = `another call used the model before '${entry}' was done; await each run, or use \`call\``;
    if (!this.#isLoaded(spec)) await this.load(entry);
    const initial = entry === "init" && times ? await this.#fetchInitialValues() : undefined;
    if (takesStep(spec) && times && !this.#rateIsChecked && this.#findEntry(RATE_CHECK)) await this.#checkRate();
    if (inputChanges !== this.#inputChanges && withRole(spec.reads, "input").length) throw invalidArgument(overlap);
    const most = this.#loopOf(spec)?.maxRuns ?? Math.ceil(LAUNCHES_PER_SUBMISSION / countLaunches(spec));
    for (let left = times, sinceWait = 0; left > 0;) {
      if (sizing !== this.#sizing) throw invalidArgument(overlap);
      const { runs, timing } = this.#submitRuns(this.#recordable(entry, times), Math.min(left, most));
      this.#noteRun(spec);
      left -= runs, sinceWait += runs;
      // Other entries must be on the queue before the page writes their next inputs.
      if (timing && left && entry === "fit") await timing;
      if (sinceWait >= SUBMISSIONS_PER_WAIT * most) await this.#gpu.wait(), sinceWait = 0;
    }
    if (initial) this.#copyInitialValues(initial);
    this.#hasRunSteps ||= takesStep(spec);
    const isHosts = (/** @type {TensorSpec} */ tensor) => this.#writtenRows.get(tensor) === Infinity;
    this.#lossIsDue ||= entry === "fit" && times > 0 && !this.#boundBatch && !spec.reads.some(isHosts);

    // The caller reads the outputs once this resolves, and by then they must still be its own.
    const outputs = answers(spec) || entry === "forward" ? withRole(spec.writes, "output") : [];
    const runs = outputs.map((tensor) => this.#sources.get(tensor));
    await undefined;
    const isReplaced = outputs.some((tensor, i) => runs[i] !== this.#sources.get(tensor) && !isHosts(tensor));
    if (isReplaced && runs.every((run) => run?.isRead === false)) throw invalidArgument(overlap);
  }

  async #fetchInitialValues() {
    const { initial, readFile } = this.#contents;
    const bytes = initial && new Uint8Array(await readFile(initial.file));
    if (bytes?.length === initial?.bytes) return bytes;
    throw new NncError("invalid-bundle", `${MANIFEST}: initial.bytes is not the size of '${initial?.file}'`);
  }

  /** @param {Uint8Array<ArrayBuffer>} file */
  #copyInitialValues(file) {
    for (const tensor of this.#variant.tensors) {
      if (tensor.initial !== undefined) {
        this.#write(tensor, file.subarray(tensor.initial, tensor.initial + tensor.bytes));
      }
    }
    const prepare = this.#findEntry("prepare");
    if (prepare) this.#submitRuns(prepare, 1);
  }

  /** Waits for all that has been submitted, and throws if any of the model's calls failed. */
  async wait() {
    await this.#gpu.wait();
    // A page that only records waits in every frame, and counts on no copy from the device.
    if (this.#hasRunSteps) await this.#checkSteps();
  }

  /**
   * Trains on the data set for so many more steps or epochs, by default the model's, and gives the last batch's loss.
   * A schedule's `steps` is where that ends, unless the page has written a later one to the control scalar.
   * @param {{steps?: number, epochs?: number}} [length]
   */
  fit({ steps, epochs } = this.#settings) {
    const done = this.#fitting.then(async () => {
      const count = steps ?? Number(epochs) * Math.max(Math.ceil(this.#datasetRows / this.#batch), 1);
      checkWhole("the number of steps", count, 1, INT32_MAX);
      await this.#measureIfNew();
      const end = await this.#readControl("step") + count;
      this.#writeControl("steps", Math.min(Math.max(end, this.#plannedSteps), INT32_MAX));
      this.#rateIsChecked = false;
      await this.run("fit", count);
      this.#lossIsDue = true;
      return (await this.read("output", "loss"))[0];
    });
    this.#fitting = done.catch(() => {});
    return done;
  }

  /** Gives each `standardize` the statistics of the data set, unless the weights came with them all. */
  async #measureIfNew() {
    const counts = withRole(this.#variant.tensors, "state").map(({ info }) => info.name)
      .filter((name) => name.endsWith(".count"));
    const found = await Promise.all(counts.map((name) => this.read("state", name)));
    if (found.every(([count]) => count !== 0)) return;
    for (const name of counts) this.write("state", name, Float32Array.of(0));
    const entry = this.#entry("measure"), total = this.#datasetRows, size = this.#limitOf(entry);
    const sources = await Promise.all(
      withRole(entry.reads, "input").map(async (tensor) => (
        { tensor, bytes: await this.#read(tensor.hasRows ? this.#tensor("dataset", tensor.info.name) : tensor) }
      )),
    );
    for (let first = 0; first < total; first += size) {
      const inputs = sources.map(({ tensor, bytes }) => [
        tensor.info.name,
        tensor.hasRows ? bytes.slice(first * tensor.bytes, (first + size) * tensor.bytes).buffer : bytes.slice().buffer,
      ]);
      await this.call("measure", Object.fromEntries(inputs), { rows: Math.min(size, total - first) });
    }
  }

  /**
   * @param {Inputs} inputs
   * @param {{sizes?: Sizes}} [options]
   */
  infer(inputs, { sizes } = {}) {
    return this.call("infer", inputs, { sizes });
  }

  /**
   * The loss and the metrics, of all rows as one batch.
   * @param {Inputs} data
   * @param {{batch?: number, sizes?: Sizes}} [options] `batch` is the most rows that the device is given at a time
   * @returns {Promise<Record<string, number>>}
   */
  async evaluate(data, { batch, sizes } = {}) {
    const results = await this.call("eval", data, { batch, sizes });
    return Object.fromEntries(Object.entries(results).map(([name, values]) => [name, values[0]]));
  }

  /**
   * Runs `infer`, `eval` or one of the model's own entries on any number of rows, a chunk at a time, and gives its
   * outputs by name. It uses buffers and sizes of its own, so calls can overlap, and what the page has set stays.
   * @param {string} entry
   * @param {Inputs} [inputs] those that the entry does not read are ignored
   * @param {{rows?: number, batch?: number, sizes?: Sizes}} [options] `rows` is for an entry that is given none, and
   *   `sizes` for those that no input's shape gives; the rest are the model's
   * @returns {Promise<Record<string, TensorData & {shape: readonly number[]}>>}
   */
  async call(entry, inputs = {}, { rows, batch, sizes = {} } = {}) {
    const spec = this.#entry(entry);
    if (!answers(spec)) throw invalidArgument(`'${entry}' cannot be called; write its inputs, and use \`run\``);
    if (batch !== undefined) checkWhole("the batch", batch, 1, INT32_MAX);
    const named = this.#sizesOfCall(spec, inputs, sizes), sizing = this.#contents.formulas.change(this.#sizing, named);
    const { given, total } = this.#atSizes(sizing, () => this.#gather(spec, inputs, rows, named));
    // Calls that keep state must take effect in their order, so none may pass one that waits.
    if (!this.#isLoaded(spec) || (this.#waitingCalls && usesState(spec))) {
      for (const [tensor, bytes] of given) given.set(tensor, bytes.slice()); // The page may reuse them meanwhile.
      await this.#loadInTurn(spec);
    }
    this.#checkWeights(spec);
    const canOverflow = this.#mayOverflow(spec) && [...given].every(([tensor, bytes]) => areFinite(tensor, bytes));

    for (const source of this.#sources.values()) {
      if (source.entry !== spec || source.hidden) continue;
      source.hidden = this.#findHiddenOverflow(spec);
      source.hidden.catch(() => {}); // It is for `read` to throw, if that comes.
    }
    const { results, hidden } = await this.#runChunks(spec, given, sizing, total, batch);
    for (const [tensor, bytes] of canOverflow ? results : []) {
      const overflow = findOverflow(tensor, bytes);
      if (overflow) throw overflow;
    }
    if (canOverflow && hidden) throw hidden;
    return Object.fromEntries(results.map(([tensor, bytes]) => {
      const shape = { value: tensor.info.shape.map((size) => size === "batch" ? total : size) };
      return [tensor.info.name, Object(Object.defineProperty(resultOf(tensor, bytes), "shape", shape))];
    }));
  }

  /** @param {EntrySpec} entry */
  #loadInTurn(entry) {
    if (!usesState(entry)) return this.load(entry.name);
    const turn = Promise.resolve(this.#waitingCalls).then(() => this.load(entry.name));
    const over = this.#waitingCalls = turn.catch(() => {}).then(() => {
      if (this.#waitingCalls === over) this.#waitingCalls = undefined;
    });
    return turn;
  }

  /** @type {(entry: EntrySpec, inputs: Inputs, sizes: Sizes) => Sizes} */
  #sizesOfCall(entry, inputs, sizes) {
    // An entry such as `normal_like(x)` uses only the shape of an input.
    const read = withRole(entry.reads, "input"), among = read.length ? read : withRole(this.#variant.tensors, "input");
    const shapes = among.flatMap(({ info: { name } }) => {
      const shape = Object.hasOwn(inputs, name) && partsOf(inputs[name]).shape;
      return shape ? [[name, shape]] : [];
    });
    const found = this.sizesOf(Object.fromEntries(shapes));
    for (const [name, value] of Object.entries(sizes)) {
      if (!Object.hasOwn(found, name) || found[name] === value) continue;
      throw invalidArgument(`the size '${name}' is given as ${value}, but is ${found[name]} in the inputs`);
    }
    return { ...sizes, ...found };
  }

  /**
   * Checks the inputs of a call, and counts their rows.
   * @type {(entry: EntrySpec, inputs: Inputs, rows: number | undefined, named: Sizes) => {given: Map<TensorSpec, Rows>, total: number}}
   */
  #gather(entry, inputs, rows, named) {
    if (this.#sizing.values.length) this.#checkSizes(1);
    const given = new Map(), at = this.#atPresentSizes();
    for (const tensor of withRole(entry.reads, "input")) {
      const name = tensor.info.name, title = titleOf(tensor);
      if (!Object.hasOwn(inputs, name)) throw invalidArgument(`'${entry.name}' needs '${name}'`);
      const { data, shape } = partsOf(inputs[name]), bytes = bytesFor(tensor, data);
      // Two rows of the tuned length, or one of twice that?
      const open = tensor.axes.map((axis) => this.#contents.formulas.nameOf(axis))
        .find((size) => size !== undefined && !Object.hasOwn(named, size) && !this.#chosenSizes.has(size));
      if (open && bytes.length !== tensor.bytes * (tensor.hasRows ? rows ?? 1 : 1)) {
        throw invalidArgument(`${title} does not tell the size '${open}'; give it as {data, shape}, or give \`sizes\``);
      }
      if (tensor.hasRows) rows ??= shape?.[0] ?? Math.ceil(bytes.length / tensor.bytes);
      const wanted = shapeText(tensor.info.shape.map((size) => size === "batch" ? Number(rows) : size));
      if (shape && shapeText(shape) !== wanted) {
        throw invalidArgument(`${title} has the shape ${wanted}${at}, not ${shapeText(shape)}`);
      }
      const size = tensor.bytes * (tensor.hasRows ? Number(rows) : 1);
      if (bytes.length !== size) throw invalidArgument(`${title} needs ${size} bytes${at}, not ${bytes.length}`);
      const fault = entry.name === "eval" && findFault(tensor, bytes, this.#contents.bounds, false);
      if (fault) throw invalidArgument(fault);
      given.set(tensor, bytes);
    }
    const total = rows ?? this.#batch;
    checkWhole("the number of rows", total, 1, INT32_MAX);
    return { given, total };
  }

  /** @type {(entry: EntrySpec, total: number, batch?: number) => number} */
  #chunkSize(entry, total, batch) {
    this.#checkLimits(entry, 1);
    const limit = this.#limitOf(entry);
    if (!entry.chunkPasses && total > limit) {
      const reason = withRole(entry.writes, "state").length
        ? "it writes state, so it cannot run in chunks"
        : "compile the model again, to run it in chunks";
      throw invalidArgument(`'${entry.name}' takes at most ${limit} rows${this.#atPresentSizes()}; ${reason}`);
    }
    const rowBytes = this.#varyingBuffersOf(entry).reduce((sum, { bytesPerRow }) => sum + bytesPerRow, 0);
    batch ??= Math.min(Math.ceil(CHUNK_BYTES / rowBytes), rowsWithinWatchdog(entry));
    return entry.chunkPasses ? Math.min(total, batch, limit) : total;
  }

  /**
   * Submits all chunks before it awaits anything, so that no other call comes between them.
   * @param {EntrySpec} entry
   * @param {Map<TensorSpec, Rows>} given
   * @param {Sizing} sizing
   * @param {number} total
   * @param {number} [batch]
   */
  async #runChunks(entry, given, sizing, total, batch) {
    const hasOwnSizes = sizing !== this.#sizing;
    let submitted;
    try {
      submitted = this.#atSizes(sizing, () => {
        if (hasOwnSizes) this.#writeSizes();
        return this.#submitChunks(entry, given, total, this.#chunkSize(entry, total, batch));
      });
    } finally {
      if (hasOwnSizes) this.#writeSizes();
    }
    this.#noteState(entry.writes);
    const hidden = this.#findHiddenOverflow(entry);
    const failure = (await Promise.allSettled([...submitted.reads, hidden])).find((read) => read.status === "rejected");
    if (!failure) return { results: submitted.results, hidden: await hidden };
    this.#gpu.forgetOutOfMemory();
    throw failure.reason;
  }

  /**
   * The results are whole once the reads are done. Their tensors are copies, which keep the sizes of the call.
   * @type {(entry: EntrySpec, given: Map<TensorSpec, Rows>, total: number, size: number) => {results: [TensorSpec, Rows][], reads: Promise<void>[]}}
   */
  #submitChunks(entry, given, total, size) {
    const outputs = withRole(entry.writes, "output"), passes = size < total ? entry.chunkPasses : 1;
    const results = new Map(outputs.map((t) => [t, new Uint8Array(t.bytes * (t.hasRows ? total : 1))]));
    const words = size < total ? withRole(entry.reads, "control").map(({ info }) => info.name) : [];
    /** @type {Promise<void>[]} */
    const reads = [];
    this.#withOwnBuffers(size, () => {
      for (const [tensor, bytes] of given) if (!tensor.hasRows) this.#write(tensor, bytes);
      this.#launchesOf(entry); // All that can fail, before a word is set that only the entry clears.
      for (let pass = 0; pass < passes; ++pass) {
        for (let first = 0, end = size; first < total; first = end, end = Math.min(end + size, total)) {
          this.#writeControl("batch", this.#batch = end - first);
          for (const [t, bytes] of given) if (t.hasRows) this.#write(t, bytes.subarray(first * t.bytes, end * t.bytes));
          for (const [word, value] of Object.entries({ chunk_pass: pass, chunk_first: first, chunk_total: total })) {
            if (words.includes(word)) this.#writeControl(word, value);
          }
          this.#submitRuns(entry, 1, pass === 0 && first === 0);
          for (const [t, whole] of pass === passes - 1 ? results : []) {
            const offset = t.hasRows ? first * t.bytes : 0;
            if (t.hasRows || end === total) reads.push(this.#read(t).then((part) => whole.set(part, offset)));
          }
        }
      }
    });
    return { results: [...results].map(([tensor, bytes]) => [{ ...tensor }, bytes]), reads };
  }

  /** @type {(maxBatch: number, action: () => void) => void} */
  #withOwnBuffers(maxBatch, action) {
    const ends = withRole(this.#variant.tensors, "input", "output");
    /** @param {BufferSpec} spec */
    const isApart = (spec) => growsWithBatch(spec) || followsSizes(spec) || ends.some(({ buffer }) => buffer === spec);
    const batch = this.#batch, boundBatch = this.#boundBatch, before = this.#maxBatch;
    const buffers = this.#buffers, launches = this.#launches, writtenRows = this.#writtenRows, scans = this.#scans;
    this.#buffers = new Map([...buffers].filter(([spec]) => !isApart(spec)));
    this.#launches = new Map(), this.#writtenRows = new Map(), this.#scans = new Map();
    this.#maxBatch = maxBatch, this.#boundBatch = undefined;
    try {
      action();
    } finally {
      for (const [spec, place] of this.#buffers) isApart(spec) ? place.buffer.destroy() : buffers.set(spec, place);
      this.#buffers = buffers, this.#launches = launches, this.#writtenRows = writtenRows, this.#scans = scans;
      this.#maxBatch = before, this.#boundBatch = boundBatch;
      this.#writeControl("batch", this.#batch = batch);
    }
  }

  // Checks, as in the C API

  /** The inputs that it trains on or scores. The gradients that `backward` is given may overflow. @param {EntrySpec} entry */
  #dataOf(entry) {
    const takesData = takesGradient(entry) || entry.name === "eval" || entry.name === "forward";
    const reads = entry.name === "backward" ? this.#findEntry("forward")?.reads ?? [] : entry.reads;
    return takesData ? withRole(reads, "input") : [];
  }

  /** Whether it holds what `write` gave it, and nothing of the page's shaders. @param {TensorSpec} tensor */
  #isWritten(tensor) {
    return isWhole(this.#writtenRows.get(tensor), this.#rowsOf(tensor), INT32_MAX);
  }

  /** @param {TensorSpec} tensor */
  async #watch(tensor) {
    this.#watched.add(tensor);
    if (this.#scans.has(tensor) || !this.#isWritten(tensor)) return;
    const rows = await this.#read(tensor);
    if (!this.#scans.has(tensor)) this.#scan(tensor, rows);
  }

  /** @type {(tensor: TensorSpec, rows: Rows) => void} */
  #scan(tensor, rows) {
    const bounds = this.#contents.bounds, training = findFault(tensor, rows, bounds, true);
    this.#scans.set(tensor, {
      training,
      scoring: training && findFault(tensor, rows, bounds, false),
      hash: this.#usesForward ? hashOf(rows) : undefined,
    });
  }

  /** Kept weights still come first, and a file of them that does not suit is still an error. */
  #allowUntrained() {
    if (this.#refusal === UNTRAINED) this.#refusal = undefined;
  }

  /** @param {EntrySpec} entry */
  #needsWeights(entry) {
    if (this.#hasWeights || !answers(entry)) return false;
    // A cache that the entry also writes holds a total over chunks.
    return withRole(entry.reads, "parameter", "cache").some((tensor) => !entry.writes.includes(tensor));
  }

  /** @param {EntrySpec} entry */
  #usesKeptWeights(entry) {
    return this.#needsWeights(entry) || (!this.#hasWeights && answers(entry) && usesState(entry));
  }

  /** @param {EntrySpec} entry */
  #checkWeights(entry) {
    // State starts as the model says, and needs no seed.
    const isBarred = this.#refusal === UNTRAINED ? this.#needsWeights(entry) : this.#usesKeptWeights(entry);
    if (this.#refusal && isBarred) throw invalidArgument(`'${entry.name}' ${this.#refusal}`);
  }

  async #loadKeptWeights() {
    const file = await this.#contents.readFile(KEPT_WEIGHTS).catch(() => new ArrayBuffer(0));
    // Some servers answer for a missing file with a page.
    if (this.#hasWeights || new Uint8Array(file)[LENGTH_BYTES] !== "{".charCodeAt(0)) return;
    try {
      const own = this.#contents.network, theirs = Object(splitSafetensors(file).header.optional(METADATA)?.value);
      if (own && (theirs[NETWORK] ?? own) !== own) throw invalidArgument("they are of another network");
      const { writes } = this.#matchWeights([file], false);
      // What the page has made of the state is newer.
      this.#writeWeights(writes.filter(([role, name]) => !this.#stateChanges.has(this.#tensor(role, name))));
    } catch (error) {
      this.#refusal = `cannot use the bundle's ${KEPT_WEIGHTS}, so train or call loadWeights first: ${
        messageOf(error)
      }`;
    }
  }

  /** By what to call each in a message. */
  #forwardState() {
    return new Map(
      /** @type {[string, unknown][]} */ ([
        ["the batch", this.#batch],
        ["a size", String(this.#sizing.values)],
        ["a parameter", this.#weightChanges],
        ...withRole(this.#findEntry("backward")?.reads ?? [], "state").map((
          t,
        ) => [titleOf(t), this.#stateChanges.get(t)]),
        ...this.#dataOf(this.#entry("forward")).map((
          tensor,
        ) => [titleOf(tensor), this.#scans.get(tensor)?.hash ?? this.#buffers.get(tensor.buffer)]),
      ]),
    );
  }

  /** @param {EntrySpec} entry */
  #checkRun(entry) {
    this.#checkWeights(entry);
    for (const tensor of entry.name === "forward" ? [] : this.#dataOf(entry)) {
      const fault = this.#isWritten(tensor) &&
        this.#scans.get(tensor)?.[entry.name === "eval" ? "scoring" : "training"];
      if (fault) throw invalidArgument(fault);
    }
    for (const [what, value] of entry.name === "backward" && this.#forward ? this.#forwardState() : []) {
      if (value === this.#forward?.get(what)) continue;
      throw invalidArgument(`'backward' no longer has its 'forward', since ${what} was changed; run 'forward' again`);
    }
  }

  /** @param {EntrySpec} entry */
  #noteRun(entry) {
    if (withRole(entry.writes, "parameter").length) {
      ++this.#weightChanges;
      this.#hasWeights ||= entry.name !== "init";
    }
    if (entry.name === "init") this.#rateIsChecked = false;
    else this.#noteState(entry.writes);
    if (entry.name === "forward") this.#forward = this.#forwardState();
    this.#hasStepped ||= takesStep(entry);
    for (const tensor of withRole(entry.writes, "output")) {
      this.#sources.set(tensor, { entry, rows: this.#boundBatch ? 0 : this.#batch, isRead: false });
      if (tensor.info.name === "loss") this.#lossIsDue = false;
    }
  }

  /** @param {TensorSpec[]} changed */
  #noteState(changed) {
    for (const t of withRole(changed, "state")) this.#stateChanges.set(t, (this.#stateChanges.get(t) ?? 0) + 1);
  }

  /** @param {EntrySpec} entry */
  #mayOverflow(entry) {
    return this.precision === "f16" && (answers(entry) || entry.name === "forward");
  }

  /** One that the outputs of the runs submitted so far may not show. @param {EntrySpec} entry */
  async #findHiddenOverflow({ name }) {
    const report = await this.#readControl(`${name}.overflow`);
    return report ? overflowError(`a matmul of '${name}' is not finite in row ${report - 1}`) : undefined;
  }

  async #checkRate() {
    await this.run(RATE_CHECK);
    await this.#reportBadRate();
    this.#rateIsChecked = true;
  }

  async #reportBadRate() {
    const word = await this.#readControl("bad_rate");
    if (!word) return;
    this.#writeControl("bad_rate", 0);
    throw invalidArgument(
      `the learning rate is negative or not finite at step ${word - 1}, and such a step changes nothing; ` +
        "mend the schedule, or write the length of the run to the control scalar 'steps', as `fit` does",
    );
  }

  /** Reports, once, what went wrong in the steps so far. */
  async #checkSteps() {
    const loss = this.#lossIsDue ? this.#findTensor("output", "loss") : undefined;
    this.#lossIsDue = false;
    const [rows] = await Promise.all([loss && this.#read(loss), this.#hasStepped && this.#reportBadRate()]);
    if (!loss || !rows || areFinite(loss, rows)) return;
    const ending = `training ended at step ${await this.#readControl("step")} with a loss of ${valuesOf(loss, rows)}`;
    throw new NncError("not-finite", `${ending}; lower the learning rate, or scale the data`);
  }

  // Tensors and buffers

  /** @type {(role: Role, name: string) => TensorSpec | undefined} */
  #findTensor(role, name) {
    return this.#variant.tensors.find(({ info }) => info.role === role && info.name === name);
  }

  /** @type {(role: Role, name: string) => TensorSpec} */
  #tensor(role, name) {
    this.#gpu.check();
    const tensor = this.#findTensor(role, name);
    if (!ROLES.includes(role)) throw invalidArgument(`the role '${role}' is none of ${ROLES.join(", ")}`);
    if (!tensor) throw invalidArgument(`the model has no ${role} '${name}'`);
    if (role === "dataset" && !this.#datasetRows) throw invalidArgument("there is no data set; call setDataset first");
    return tensor;
  }

  /** @param {TensorSpec} tensor */
  #rowsOf({ hasRows, info }) {
    if (!hasRows) return 1;
    return info.role === "dataset" ? this.#datasetRows : this.#batch;
  }

  /** @param {TensorSpec} tensor */
  #shapeOf(tensor) {
    return tensor.info.shape.map((size) => size === "batch" ? this.#rowsOf(tensor) : size);
  }

  /** @param {TensorSpec} tensor */
  #sizeOf(tensor) {
    return tensor.bytes * this.#rowsOf(tensor);
  }

  /** @type {(tensor: TensorSpec, usage: "STORAGE" | "COPY_SRC" | "COPY_DST") => Place} */
  #placeOf(tensor, usage) {
    const { buffer, offset } = this.#buffer(tensor.buffer);
    if (!(buffer.usage & GPUBufferUsage[usage])) {
      throw invalidArgument(`${titleOf(tensor)} is bound to a buffer without the usage ${usage}`);
    }
    const most = this.#limitOf(tensor.buffer), rows = this.#rowsOf(tensor);
    if (rows > most && usage !== "STORAGE") {
      throw invalidArgument(
        `the entries that use ${titleOf(tensor)} take at most ${most} rows${this.#atPresentSizes()}, not ${rows}`,
      );
    }
    return { buffer, offset: offset + tensor.offset, size: tensor.bytes * Math.min(rows, most) };
  }

  /** Submits the copy at once. @param {TensorSpec} tensor */
  async #read(tensor) {
    return new Uint8Array(await this.#gpu.read(tensor.info.name, this.#placeOf(tensor, "COPY_SRC")));
  }

  /** @param {string} name */
  async #readControl(name) {
    const word = this.#findTensor("control", name);
    return word ? valuesOf(word, await this.#read(word))[0] : 0;
  }

  /** @type {(tensor: TensorSpec, bytes: Uint8Array<ArrayBuffer>) => void} */
  #write(tensor, bytes) {
    const { buffer, offset } = this.#placeOf(tensor, "COPY_DST");
    this.#gpu.write(tensor.info.name, buffer, offset, bytes);
    this.#scans.delete(tensor);
    const before = this.#writtenRows.get(tensor) ?? 0;
    const spoilsNextRow = bytes.length % WORD_BYTES !== 0 && before !== Infinity;
    this.#writtenRows.set(tensor, Math.max(spoilsNextRow ? 0 : before, this.#rowsOf(tensor)));
  }

  /** @type {(name: string, value: number) => void} */
  #writeControl(name, value) {
    const word = this.#findTensor("control", name);
    if (word) this.#write(word, new Uint8Array(Uint32Array.of(value).buffer));
  }

  /** @type {(buffer: GPUBuffer | null, offset: number) => void} */
  #bindBatch(buffer, offset) {
    if (buffer !== null) {
      if (!(buffer?.usage & GPUBufferUsage.COPY_SRC)) {
        throw invalidArgument("'batch' needs a buffer with the usage COPY_SRC");
      }
      if (!isWhole(offset / WORD_BYTES, 0, buffer.size / WORD_BYTES - 1)) {
        throw invalidArgument(`'batch' needs an aligned word, but its offset is ${offset} in ${buffer.size} bytes`);
      }
    }
    this.#boundBatch = buffer ? { buffer, offset } : undefined;
    this.#launches.clear();
    this.#writeControl("batch", this.#batch);
  }

  /** @param {BufferSpec} spec */
  #bufferBytes(spec) {
    const rows = spec.holdsDataset ? this.#datasetRows : Math.min(this.#maxBatch, this.#limitOf(spec));
    return roundUp(spec.bytes + spec.bytesPerRow * rows || 1, BUFFER_ALIGNMENT);
  }

  /** @param {EntrySpec | BufferSpec} part */
  #limitOf(part) {
    return this.#limits.get(part) ?? INT32_MAX;
  }

  /** @param {EntrySpec} entry */
  #varyingBuffersOf({ dispatches, loop, reads, writes }) {
    const bound = [...dispatches, ...loop ? [loop] : []].flatMap(({ buffers }) => buffers);
    const used = new Set([...bound, ...[...reads, ...writes].map(({ buffer }) => buffer)]);
    return [...used].filter((spec) => growsWithBatch(spec) || followsSizes(spec));
  }

  /** @type {(spec: BufferSpec) => Place} */
  #buffer(spec) {
    let place = this.#buffers.get(spec);
    if (!place) {
      const { STORAGE, COPY_SRC, COPY_DST, VERTEX } = GPUBufferUsage, size = this.#bufferBytes(spec);
      if (size > this.#facts.bufferBytes) {
        const most = `a buffer holds ${this.#facts.bufferBytes}`;
        throw new NncError("out-of-memory", `'${spec.name}' takes ${size} bytes${this.#atPresentSizes()}, but ${most}`);
      }
      const buffer = this.#gpu.allocate(spec.name, size, STORAGE | COPY_SRC | COPY_DST | VERTEX);
      if (this.#poison) this.#gpu.write(spec.name, buffer, 0, new Uint8Array(size).fill(0xFF));
      this.#buffers.set(spec, place = { buffer, offset: 0, size, isOwn: true });
    }
    return place;
  }

  /** @param {(spec: BufferSpec) => boolean} isDropped */
  #drop(isDropped) {
    this.#launches.clear();
    for (const [spec, { buffer, isOwn }] of this.#buffers) {
      if (!isDropped(spec)) continue;
      if (isOwn) buffer.destroy();
      this.#buffers.delete(spec);
    }
    for (const known of [this.#writtenRows, this.#scans, this.#sources, this.#located]) {
      for (const tensor of known.keys()) if (isDropped(tensor.buffer)) known.delete(tensor);
    }
  }

  // Entries and launches

  /** @param {string} name */
  #findEntry(name) {
    return this.#variant.entries.find((entry) => entry.name === name);
  }

  /** @param {string} name */
  #entry(name) {
    this.#gpu.check();
    const entry = this.#findEntry(name);
    if (entry) return entry;
    throw invalidArgument(`the bundle has no entry '${name}'; it has ${this.entries.map((e) => e.name).join(", ")}`);
  }

  /** @type {(name: string, times: number) => EntrySpec} */
  #runnable(name, times) {
    const entry = this.#entry(name);
    checkWhole("the number of runs", times, 0, INT32_MAX);
    this.#checkLimits(entry, this.#boundBatch ? 1 : this.#batch);
    for (const tensor of withRole(entry.reads, "dataset").filter(({ buffer }) => buffer.isSized)) {
      if (String(fillTensor({ ...tensor }, this.#sizing).info.shape) === String(tensor.info.shape)) continue;
      throw invalidArgument(
        `'${name}' cannot run${this.#atPresentSizes()}, since ${titleOf(tensor)} is ${shapeText(tensor.info.shape)}; ` +
          "set the sizes back, or call setDataset again",
      );
    }
    for (const tensor of withRole(entry.reads, "input", "dataset")) {
      if ((this.#writtenRows.get(tensor) ?? 0) < Math.max(this.#rowsOf(tensor), 1)) {
        throw invalidArgument(`'${name}' reads ${titleOf(tensor)}, which has not been written in full`);
      }
    }
    return entry;
  }

  /** @type {(entry: EntrySpec, rows: number) => void} */
  #checkLimits(entry, rows) {
    const most = this.#limitOf(entry), launches = countLaunches(entry), at = this.#atPresentSizes();
    if (!most) throw invalidArgument(`'${entry.name}' is too large for even one row on this device${at}`);
    if (rows > most) {
      throw invalidArgument(`'${entry.name}' takes at most ${most} rows on this device${at}, not ${rows}`);
    }
    if (launches > MAX_LAUNCHES) {
      throw invalidArgument(`'${entry.name}' comes to ${launches} launches${at}, but the most is ${MAX_LAUNCHES}`);
    }
  }

  /** At once, and not before the next run: that may be in an encoder which is recorded already. */
  #prepare() {
    this.#hasWeights = true;
    ++this.#weightChanges;
    const entry = this.#findEntry("prepare");
    if (entry) this.#submitRuns(entry, 1);
  }

  /**
   * Submits as many of the runs as fit in a submission, or one in several. What had to be cut short is timed.
   * @type {(entry: EntrySpec, wanted: number, mayTime?: boolean) => {runs: number, timing?: Promise<void>}}
   */
  #submitRuns(entry, wanted, mayTime = true) {
    const loop = this.#loopOf(entry), rows = this.#boundBatch ? this.#maxBatch : this.#batch;
    const pace = this.#paces.get(loop ?? entry) ?? new Pace(entry, Boolean(loop));
    this.#paces.set(loop ?? entry, pace);
    const inTime = pace.runsInTime(rows), runs = Math.max(Math.min(wanted, inTime), 1);
    const isTimed = inTime < wanted && mayTime,
      datasetRows = withRole(entry.reads, "dataset").length && this.#datasetRows;
    this.#launchesOf(entry); // All that can fail, since half a run cannot be undone.
    const cursor = isTimed && datasetRows ? this.#readControl("cursor") : 0, start = performance.now();
    const cuts = inTime ? [] : pace.cuts(rows);
    for (const [i, first] of [0, ...cuts].entries()) {
      this.#gpu.submit(`cannot run '${entry.name}'`, (encoder) => this.#encode(encoder, entry, runs, first, cuts[i]));
    }
    if (!isTimed) return { runs };

    // The time includes earlier work on the queue, which errs on the safe side.
    const end = this.#gpu.device.queue.onSubmittedWorkDone().then(() => performance.now()), learn = pace.startTiming();
    const timing = Promise.all([end, cursor, this.#boundBatch ? this.#readControl("batch") : rows]).then(
      ([end, cursor, batch]) => {
        learn(
          (end - start) / 1000 / runs,
          datasetRows ? meanRowsOfSteps(runs, batch, cursor, datasetRows) : batch,
        );
      },
      () => {}, // The next call reports what failed.
    );
    return { runs, timing };
  }

  /**
   * Not by the number of runs, so that the bits do not depend on how a page groups them. A loop cannot take the
   * empty batch that a bound word may hold.
   * @param {EntrySpec} entry
   */
  #loopOf({ loop }) {
    return loop && this.#maxBatch <= loop.maxBatch && !this.#workgroups && !this.#boundBatch ? loop : undefined;
  }

  /** @type {(entry: EntrySpec) => Call[]} */
  #callsOf(entry) {
    const loop = this.#loopOf(entry);
    return loop ? [loop] : entry.dispatches;
  }

  /** @param {EntrySpec} entry */
  #isLoaded(entry) {
    return this.#loaded.has(entry) && this.#callsOf(entry).every(({ kernel }) => this.#kernels.has(kernel));
  }

  /** @type {(call: Call, needs: Needs) => Promise<void> | undefined} */
  #compile(call, needs) {
    const spec = call.kernel;
    if (!this.#compiling.has(spec)) {
      const compiling = this.#contents.readFile(spec.file).then(async (code) => {
        this.#kernels.set(spec, await this.#gpu.compile(textOf(code), call, needs));
      });
      this.#compiling.set(spec, compiling);
      // A fetch that failed may work the next time.
      compiling.catch(() => this.#compiling.delete(spec));
    }
    return this.#compiling.get(spec);
  }

  /**
   * By the largest batch and not the present one, so that what is recorded serves every batch.
   * @param {Dispatch} dispatch
   */
  #gridOf({ fixed, perBlock, blockRows, perUnit }) {
    const fast = Math.min(fixed + perBlock * Math.ceil(this.#maxBatch / blockRows), perUnit * this.#units);
    return this.#workgroups || Math.max(Math.min(fast, this.#facts.workgroups), 1);
  }

  /** With `turns`, it has the words once for each turn, whose number is the first. @type {(words: number[], turns?: number) => GPUBuffer} */
  #uniform(words, turns) {
    // A power of two, so that few buffers serve all sizes.
    const copies = turns ? 2 ** (32 - Math.clz32(turns - 1)) : 1, key = `${words} ${turns && copies}`;
    let buffer = this.#uniforms.get(key);
    if (!buffer) {
      const stride = this.#facts.wordsStride / WORD_BYTES, contents = new Int32Array(copies * stride);
      for (let turn = 0; turn < copies; ++turn) contents.set(turns ? words.with(0, turn) : words, turn * stride);
      buffer = this.#gpu.allocate("words", contents.byteLength, GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST);
      this.#gpu.write("words", buffer, 0, new Uint8Array(contents.buffer));
      this.#uniforms.set(key, buffer);
    }
    return buffer;
  }

  /**
   * WebGPU would refuse such a dispatch, and with it all else in the page's encoder.
   * @param {Call} call
   */
  #checkAliasing({ buffers, signature: { writable } }) {
    const uses = buffers.map((spec, i) => ({ ...this.#buffer(spec), name: spec.name, writes: writable[i] }));
    for (const a of uses.filter(({ writes }) => writes)) {
      for (const b of uses.filter((other) => other !== a && other.buffer === a.buffer)) {
        if (b.writes && (a.offset + a.size <= b.offset || b.offset + b.size <= a.offset)) continue;
        throw invalidArgument(
          `'${a.name}' and '${b.name}' are in one GPUBuffer, but a kernel with both writes '${a.name}'`,
        );
      }
    }
  }

  /** @type {(call: Call, words: number[], workgroups: number, turns?: number) => Launch} */
  #launch(call, words, workgroups, turns) {
    this.#checkAliasing(call);
    const { pipeline, layout } = /** @type {Kernel} */ (this.#kernels.get(call.kernel));
    /** @type {GPUBufferBinding[]} */
    const resources = call.buffers.map((spec) => this.#buffer(spec));
    if (words.length) resources.push({ buffer: this.#uniform(words, turns), size: MAX_WORDS * WORD_BYTES });
    const descriptor = { layout, entries: resources.map((resource, binding) => ({ binding, resource })) };
    const group = this.#gpu.attempt(
      `cannot bind the buffers of ${call.kernel.file}`,
      () => this.#gpu.device.createBindGroup(descriptor),
    );
    return { pipeline, group, offsets: words.length ? [0] : [], workgroups };
  }

  /** @param {EntrySpec} entry */
  #launchDispatches(entry) {
    /** @type {Map<Dispatch, Launch>} */
    const firsts = new Map();
    return Array.from(launchOrder(entry), ([dispatch, turn]) => {
      const turns = turn === undefined ? undefined : dispatch.times;
      const first = firsts.get(dispatch) ?? this.#launch(dispatch, dispatch.words, this.#gridOf(dispatch), turns);
      firsts.set(dispatch, first);
      return turn ? { ...first, offsets: [turn * this.#facts.wordsStride] } : first;
    });
  }

  /** @param {EntrySpec} entry */
  #launchesOf(entry) {
    let launches = this.#launches.get(entry);
    if (!launches) {
      const loop = this.#loopOf(entry);
      launches = loop
        ? Array.from({ length: 32 - Math.clz32(loop.maxRuns) }, (_, power) => this.#launch(loop, [2 ** power], 1))
        : this.#launchDispatches(entry);
      this.#launches.set(entry, launches);
    }
    return launches;
  }

  /**
   * @param {GPUCommandEncoder | GPUComputePassEncoder} encoder
   * @param {EntrySpec} entry
   * @param {number} times
   * @param {number} [first] with `end`, the launches of a part of one run
   * @param {number} [end]
   */
  #encode(encoder, entry, times, first = 0, end) {
    const launches = this.#launchesOf(entry).slice(first, end);
    if (this.#boundBatch && first === 0) {
      if (!("beginComputePass" in encoder)) throw invalidArgument("a bound 'batch' is copied, which a pass cannot do");
      const word = this.#placeOf(this.#tensor("control", "batch"), "COPY_DST");
      encoder.copyBufferToBuffer(this.#boundBatch.buffer, this.#boundBatch.offset, word.buffer, word.offset, word.size);
    }
    const pass = "beginComputePass" in encoder ? encoder.beginComputePass({ label: `nnc ${entry.name}` }) : encoder;
    /** @param {Launch} launch */
    const dispatch = ({ pipeline, group, offsets, workgroups }) => {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group, offsets);
      pass.dispatchWorkgroups(workgroups);
    };
    if (this.#loopOf(entry)) {
      for (let power = launches.length - 1, left = times; power >= 0; --power) {
        for (; left >= 2 ** power; left -= 2 ** power) dispatch(launches[power]);
      }
    } else {
      for (let run = 0; run < times; ++run) launches.forEach(dispatch);
    }
    if (pass !== encoder) pass.end();
  }

  // Moving to the next variant

  /** @param {EntrySpec[]} entries */
  async #compileEntries(entries) {
    for (const entry of entries) this.#wanted.add(entry);
    try {
      for (let variant; variant !== this.#variant;) {
        const { needs } = variant = this.#variant;
        const calls = entries.flatMap((entry) => this.#callsOf(entry));
        await Promise.all(calls.map((call) => this.#compile(call, needs))).catch(async (error) => {
          if (!(error instanceof KernelRefusal)) throw error;
          if (variant === this.#variant) {
            await (this.#moving ??= this.#moveOn(error).finally(() => this.#moving = undefined));
          }
        });
      }
    } catch (error) {
      for (const entry of entries) if (!this.#loaded.has(entry)) this.#wanted.delete(entry);
      throw error;
    }
  }

  /** Finds the next variant that has all wanted entries compiled. Where it throws, nothing has changed. @param {KernelRefusal} refusal */
  async #moveOn(refusal) {
    const unfit = new Map(this.#unfit).set(this.variant, refusal);
    for (;;) {
      const next = structuredClone(chooseVariant(this.#contents.variants, this.#gpu.device, this.#variantName, unfit));
      const missingCalls = () => {
        const names = ["init", "prepare", ...[...this.#wanted].map(({ name }) => name)];
        const calls = next.entries.filter(({ name }) => names.includes(name)).flatMap((entry) => this.#callsOf(entry));
        return calls.filter(({ kernel }) => !this.#kernels.has(kernel));
      };
      // The page may ask for more entries meanwhile.
      let failure = await this.#findFailure(next, missingCalls());
      while (!failure && missingCalls().length) failure = await this.#findFailure(next, missingCalls());
      if (failure) {
        unfit.set(next.name, failure);
        continue;
      }
      this.#gpu.check();
      fill(next, this.#sizing, this.#datasetSizing ?? this.#sizing);
      this.#takeOver(next, this.#planMove(next, refusal));
      this.#unfit = unfit;
      return;
    }
  }

  /**
   * The memory that serves the next variant as it is, since both lay it out alike.
   * @type {(next: Variant, refusal: KernelRefusal) => Map<BufferSpec, Place & {isOwn: boolean}>}
   */
  #planMove(next, refusal) {
    /** @type {(code: Code, problem: string) => NncError} */
    const cannot = (code, problem) =>
      new NncError(code, `${refusal.message}; and variant '${next.name}' cannot take over: ${problem}`, {
        cause: refusal,
      });
    const { byPart, largest } = this.#limitsOf(next);
    if (this.#maxBatch > Math.max(largest, 1)) {
      throw cannot("out-of-memory", `it takes at most ${largest} rows, not ${this.#maxBatch}`);
    }
    /** @type {(variant: Variant, buffer: BufferSpec) => string} */
    const layoutOf = ({ tensors }, buffer) =>
      tensors.filter((t) => t.buffer === buffer).map((t) => `${titleOf(t)} ${t.offset} ${t.bytes}`).sort().join();
    // A page that changes weights in place runs `prepare` only if it knows of one.
    const gainsPrepare = !this.#findEntry("prepare") && next.entries.some(({ name }) => name === "prepare");
    const kept = new Map();
    for (const tensor of this.#variant.tensors) {
      const { role } = tensor.info, place = this.#buffers.get(tensor.buffer), twin = findTwin(next, tensor);
      if (role !== "cache" && (twin ? twin.bytes !== tensor.bytes : role !== "control")) {
        throw cannot("invalid-bundle", `it lacks ${titleOf(tensor)}`);
      }
      if (
        place && twin && !kept.has(twin.buffer) &&
        layoutOf(this.#variant, tensor.buffer) === layoutOf(next, twin.buffer)
      ) {
        const rows = twin.buffer.holdsDataset
          ? this.#datasetRows
          : Math.min(this.#maxBatch, byPart.get(twin.buffer) ?? INT32_MAX);
        if (twin.buffer.bytes + twin.buffer.bytesPerRow * rows <= place.size) kept.set(twin.buffer, place);
      }
      const isHeld = this.#located.has(tensor) || place?.isOwn === false;
      if (isHeld && (!kept.has(twin?.buffer) || (gainsPrepare && role === "parameter"))) {
        throw cannot(
          "device-failed",
          `the page holds the place of ${titleOf(tensor)}; load each entry first, or name the variant`,
        );
      }
    }
    return kept;
  }

  /** @type {(next: Variant, kept: Map<BufferSpec, Place & {isOwn: boolean}>) => void} */
  #takeOver(next, kept) {
    const before = this.#variant, buffers = this.#buffers;
    const copies = before.tensors.flatMap((tensor) => {
      const twin = findTwin(next, tensor), isCopied = twin?.bytes === tensor.bytes && !kept.has(twin.buffer);
      return isCopied && buffers.has(tensor.buffer) ? [{ tensor, from: this.#placeOf(tensor, "STORAGE") }] : [];
    });
    const tensors = new Map(
      next.tensors.map((tensor) => [tensor, Object.assign(findTwin(before, tensor) ?? {}, tensor)]),
    );
    const own = (/** @type {TensorSpec} */ tensor) => tensors.get(tensor) ?? tensor;
    const entries = next.entries.map((entry) =>
      Object.assign(this.#findEntry(entry.name) ?? {}, entry, {
        reads: entry.reads.map(own),
        writes: entry.writes.map(own),
      })
    );
    // The page may go on running one that is no longer needed, such as `prepare`.
    const idle = before.entries.filter((entry) => !entries.includes(entry));
    for (const entry of idle) {
      entries.push(Object.assign(entry, { reads: [], writes: [], dispatches: [], loop: undefined }));
    }
    this.#variant = { ...next, tensors: [...tensors.values()], entries };
    this.#describeVariant();
    this.#paces.clear();
    this.#launches.clear();

    // On buffers of its own, for what only this variant has.
    this.#buffers = new Map();
    const init = this.#findEntry("init"), prepare = this.#findEntry("prepare");
    if (init) this.#submitRuns(init, 1, false);
    this.#launches.clear();
    for (const [spec, place] of kept) {
      this.#buffers.get(spec)?.buffer.destroy();
      this.#buffers.set(spec, place);
    }
    this.#gpu.submit(`cannot move to variant '${next.name}'`, (encoder) => {
      for (const { tensor, from } of copies) {
        const to = this.#placeOf(tensor, "STORAGE"), size = roundUp(Math.min(from.size, to.size), WORD_BYTES);
        encoder.copyBufferToBuffer(from.buffer, from.offset, to.buffer, to.offset, size);
      }
    });
    this.#writeSizes();
    if (prepare) this.#submitRuns(prepare, 1, false);
    const staying = new Set(kept.values());
    for (const place of buffers.values()) if (place.isOwn && !staying.has(place)) place.buffer.destroy();
  }
}
