// The page's device, with its errors caught.
// @ts-check

import { roundUp } from "./bytes.js";
import { KernelRefusal } from "./devices.js";
import { messageOf, NncError } from "./errors.js";
import { WORD_BYTES } from "./manifest.js";

/** @import { Kernel } from "./kernels.js" */
/** @import { Call, Needs } from "./manifest.js" */

/** @typedef {{buffer: GPUBuffer, offset: number, size: number}} Place A range of bytes in a buffer. */

/** One for each device, since a handler on `lost` would keep each model alive. @type {WeakMap<GPUDevice, {error?: NncError}>} */
const losses = new WeakMap();

/** Makes calls on a device, and keeps their errors from the page's own scopes and handlers. */
export class Context {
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
