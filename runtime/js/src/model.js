// Plays a bundle on a device.
// @ts-check

import { bundleContents, KEPT_WEIGHTS, MANIFEST, UNTRAINED } from "./bundle.js";
import { bytesOf, product, roundUp, shapeText } from "./bytes.js";
import { Context } from "./context.js";
import { chooseVariant, estimateUnits, factsOf, FAILED_PROBE, KernelRefusal } from "./devices.js";
import { answers, launchOrder, RATE_CHECK, takesGradient, takesStep, usesState, withRole } from "./entries.js";
import { checkWhole, INT32_MAX, invalidArgument, isWhole, messageOf, NncError, UINT32_MAX } from "./errors.js";
import { bytesFor, partsOf, titleOf } from "./inputs.js";
import { encodeLaunch, Kernels } from "./kernels.js";
import { followsSizes, growsWithBatch, limitsOf, varyingBuffersOf } from "./limits.js";
import {
  BUFFER_ALIGNMENT,
  countLaunches,
  fill,
  fillBuffer,
  fillTensor,
  fitsInBuffer,
  MAX_BYTES,
  MAX_LAUNCHES,
  PROBE,
  ROLES,
  ROLES_WITH_ROWS,
  WORD_BYTES,
} from "./manifest.js";
import { meanRowsOfSteps, Pace, rowsWithinWatchdog } from "./pace.js";
import { LENGTH_BYTES, METADATA, NETWORK, readSafetensors, splitSafetensors, writeSafetensors } from "./safetensors.js";
import { areFinite, findFault, findOverflow, hashOf, overflowError, resultOf, valuesOf, widthOf } from "./values.js";
import { holdsFloats, matchWeights, ownShapeOf, storeFloats } from "./weights.js";

/** @import { Bundle } from "./bundle.js" */
/** @import { Bytes } from "./bytes.js" */
/** @import { Place } from "./context.js" */
/** @import { Unfit } from "./devices.js" */
/** @import { Code } from "./errors.js" */
/** @import { Inputs } from "./inputs.js" */
/** @import { Launch } from "./kernels.js" */
/** @import { BufferSpec, Call, Dispatch, EntryInfo, EntrySpec, Needs, Role, TensorData, TensorInfo, TensorSpec, Variant } from "./manifest.js" */
/** @import { Sizes, Sizing } from "./sizes.js" */
/** @import { Rows } from "./values.js" */
/** @import { Writes } from "./weights.js" */

/**
 * @typedef {object} ModelOptions
 * @property {number} [maxBatch] The largest batch, and the batch at first. Default: 1.
 * @property {Sizes} [sizes] The run-time sizes at first. Default: those that the model is tuned for.
 * @property {number} [seed] Keys the initial parameters and the shuffle, and lets them answer if none are kept. Default: 0.
 * @property {string} [variant] Default: the bundle's first that the device can run.
 * @property {number} [units] The device's multiprocessors, which size the grids. Default: an estimate.
 * @property {number} [workgroups] For tests: the grid of every dispatch. Default: what is fastest.
 * @property {boolean} [poison] For tests: fill new buffers with 0xFF bytes, which are NaNs.
 */

/** Enough to hide the cost of a submission behind the shortest kernels. */
const LAUNCHES_PER_SUBMISSION = 256;
/** A long run waits for the device after this many, so that the queue stays short. */
const SUBMISSIONS_PER_WAIT = 64;
const WORDS_WITH_OWN_CALL = ["batch", "rows", "shuffle"];
/** @type {(variant: Variant, tensor: TensorSpec) => TensorSpec | undefined} The same tensor, in another variant. */
const findTwin = ({ tensors }, { info: { role, name } }) =>
  tensors.find(({ info }) => info.role === role && info.name === name);

/** The device memory that a chunk of rows may take. */
const CHUNK_BYTES = 256 << 20;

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
  #kernels;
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
      await Promise.all(calls.map((call) => this.#kernels.compile(call, variant.needs)));
    } catch (error) {
      if (error instanceof KernelRefusal) return error;
      throw error;
    }
  }

  /** @type {(probe: Dispatch, needs: Needs) => Promise<boolean>} */
  async #passesProbe(probe, needs) {
    await this.#kernels.compile(probe, needs);
    const launch = this.#launch(probe, probe.words, 1);
    this.#gpu.submit("cannot run the probe", (encoder) => {
      const pass = encoder.beginComputePass();
      encodeLaunch(pass, launch);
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
    this.#kernels = new Kernels(this.#gpu, contents.readFile);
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

  #describeVariant() {
    const { byPart, largest, least } = limitsOf(this.#variant, this.#facts.bufferBytes);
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
    this.#kernels.destroy();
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
    const rowBytes = varyingBuffersOf(entry).reduce((sum, { bytesPerRow }) => sum + bytesPerRow, 0);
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

  /**
   * By the largest batch and not the present one, so that what is recorded serves every batch.
   * @param {Dispatch} dispatch
   */
  #gridOf({ fixed, perBlock, blockRows, perUnit }) {
    const fast = Math.min(fixed + perBlock * Math.ceil(this.#maxBatch / blockRows), perUnit * this.#units);
    return this.#workgroups || Math.max(Math.min(fast, this.#facts.workgroups), 1);
  }

  /** @type {(call: Call, words: number[], workgroups: number, turns?: number) => Launch} */
  #launch(call, words, workgroups, turns) {
    return this.#kernels.launch(call, call.buffers.map((spec) => this.#buffer(spec)), words, workgroups, turns);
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
    if (this.#loopOf(entry)) {
      for (let power = launches.length - 1, left = times; power >= 0; --power) {
        for (; left >= 2 ** power; left -= 2 ** power) encodeLaunch(pass, launches[power]);
      }
    } else {
      for (let run = 0; run < times; ++run) for (const launch of launches) encodeLaunch(pass, launch);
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
        await Promise.all(calls.map((call) => this.#kernels.compile(call, needs))).catch(async (error) => {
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
    const { byPart, largest } = limitsOf(next, this.#facts.bufferBytes);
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
