// Compiles a model's kernels, and binds them for launches.
// @ts-check

import { textOf } from "./bytes.js";
import { factsOf } from "./devices.js";
import { invalidArgument } from "./errors.js";
import { MAX_WORDS, WORD_BYTES } from "./manifest.js";

/** @import { Contents } from "./bundle.js" */
/** @import { Context, Place } from "./context.js" */
/** @import { Call, KernelSpec, Needs } from "./manifest.js" */

/**
 * @typedef {{pipeline: GPUComputePipeline, layout: GPUBindGroupLayout}} Kernel
 * @typedef {{pipeline: GPUComputePipeline, group: GPUBindGroup, offsets: number[], workgroups: number}} Launch
 */

/**
 * WebGPU would refuse such a dispatch, and with it all else in the page's encoder.
 * @type {(call: Call, places: Place[]) => void}
 */
function checkAliasing({ buffers, signature: { writable } }, places) {
  const uses = buffers.map(({ name }, i) => ({ ...places[i], name, writes: writable[i] }));
  for (const a of uses.filter(({ writes }) => writes)) {
    for (const b of uses.filter((other) => other !== a && other.buffer === a.buffer)) {
      if (b.writes && (a.offset + a.size <= b.offset || b.offset + b.size <= a.offset)) continue;
      throw invalidArgument(
        `'${a.name}' and '${b.name}' are in one GPUBuffer, but a kernel with both writes '${a.name}'`,
      );
    }
  }
}

/** @type {(pass: GPUComputePassEncoder, launch: Launch) => void} */
export function encodeLaunch(pass, { pipeline, group, offsets, workgroups }) {
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, group, offsets);
  pass.dispatchWorkgroups(workgroups);
}

export class Kernels {
  #gpu;
  #readFile;
  #wordsStride;
  /** By their words and turns. @type {Map<string, GPUBuffer>} */
  #uniforms = new Map();
  /** @type {Map<KernelSpec, Promise<void>>} */
  #compiling = new Map();
  /** @type {Map<KernelSpec, Kernel>} */
  #compiled = new Map();

  /**
   * @param {Context} gpu
   * @param {Contents["readFile"]} readFile
   */
  constructor(gpu, readFile) {
    this.#gpu = gpu;
    this.#readFile = readFile;
    this.#wordsStride = factsOf(gpu.device).wordsStride;
  }

  destroy() {
    for (const buffer of this.#uniforms.values()) buffer.destroy();
    for (const map of [this.#uniforms, this.#compiling, this.#compiled]) map.clear();
  }

  /** @param {KernelSpec} spec */
  has(spec) {
    return this.#compiled.has(spec);
  }

  /** @type {(call: Call, needs: Needs) => Promise<void> | undefined} */
  compile(call, needs) {
    const spec = call.kernel;
    if (!this.#compiling.has(spec)) {
      const compiling = this.#readFile(spec.file).then(async (code) => {
        this.#compiled.set(spec, await this.#gpu.compile(textOf(code), call, needs));
      });
      this.#compiling.set(spec, compiling);
      // A fetch that failed may work the next time.
      compiling.catch(() => this.#compiling.delete(spec));
    }
    return this.#compiling.get(spec);
  }

  /** @type {(call: Call, places: Place[], words: number[], workgroups: number, turns?: number) => Launch} */
  launch(call, places, words, workgroups, turns) {
    checkAliasing(call, places);
    const { pipeline, layout } = /** @type {Kernel} */ (this.#compiled.get(call.kernel));
    /** @type {GPUBufferBinding[]} */
    const resources = [...places];
    if (words.length) resources.push({ buffer: this.#uniform(words, turns), size: MAX_WORDS * WORD_BYTES });
    const descriptor = { layout, entries: resources.map((resource, binding) => ({ binding, resource })) };
    const group = this.#gpu.attempt(
      `cannot bind the buffers of ${call.kernel.file}`,
      () => this.#gpu.device.createBindGroup(descriptor),
    );
    return { pipeline, group, offsets: words.length ? [0] : [], workgroups };
  }

  /** With `turns`, it has the words once for each turn, whose number is the first. @type {(words: number[], turns?: number) => GPUBuffer} */
  #uniform(words, turns) {
    // A power of two, so that few buffers serve all sizes.
    const copies = turns ? 2 ** (32 - Math.clz32(turns - 1)) : 1, key = `${words} ${turns && copies}`;
    let buffer = this.#uniforms.get(key);
    if (!buffer) {
      const stride = this.#wordsStride / WORD_BYTES, contents = new Int32Array(copies * stride);
      for (let turn = 0; turn < copies; ++turn) contents.set(turns ? words.with(0, turn) : words, turn * stride);
      buffer = this.#gpu.allocate("words", contents.byteLength, GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST);
      this.#gpu.write("words", buffer, 0, new Uint8Array(contents.buffer));
      this.#uniforms.set(key, buffer);
    }
    return buffer;
  }
}
