// What the checks of the module share: assertions, and a small bundle that is quick to compile and easy to damage.
// @ts-check
import { Bundle, Model, NncError } from "../../../runtime/js/nnc.js";

/** @import { Code, ModelOptions } from "../../../runtime/js/nnc.js" */

/** @param {unknown} value */
const show = (value) =>
  JSON.stringify(value, (_, item) => {
    if (ArrayBuffer.isView(item)) return Array.from(/** @type {Uint8Array} */ (item));
    return typeof item === "number" && (!Number.isFinite(item) || Object.is(item, -0)) ? `${item}, ${1 / item}` : item;
  });

/** @type {(got: unknown, want: unknown) => void} */
export function equal(got, want) {
  if (show(got) !== show(want)) throw new Error(`got ${show(got)}, not ${show(want)}`);
}

/** @type {(code: Code, message: string, action: () => unknown) => Promise<void>} */
export async function refuses(code, message, action) {
  try {
    await action();
  } catch (error) {
    if (error instanceof NncError && error.code === code && error.message.includes(message)) return;
    throw new Error(
      `expected ${code} with "${message}", but got ${error instanceof NncError ? error.code : ""} ${error}`,
    );
  }
  throw new Error(`expected ${code} with "${message}", but nothing was thrown`);
}

export async function requestAdapter() {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error("there is no WebGPU adapter");
  return adapter;
}

const STATE = "struct State { batch: u32, step: u32, cursor: u32, launches: u32, cached: f32 }";

/** @type {(bindings: string[], body: string) => string} */
const kernel = (bindings, body) =>
  [
    STATE,
    ...bindings.map((binding, i) => `@group(0) @binding(${i}) var<${binding};`),
    `@compute @workgroup_size(1) fn main(@builtin(num_workgroups) grid: vec3u) { ${body} }`,
  ].join("\n");

const state = "storage, read_write> state: State";
export const KERNELS = {
  "init.wgsl": kernel([state], "state.step = 0; state.launches = 0; state.cached = 1;"),
  "prepare.wgsl": kernel([state, "storage> weights: array<f32>"], "state.cached = weights[0];"),
  "infer.wgsl": kernel(
    [state, "storage> x: array<f32>", "storage, read_write> y: array<f32>", "uniform> words: vec4i"],
    "for (var i = 0u; i < state.batch; i++) { y[i] = x[i] * state.cached + f32(words.y); }",
  ),
  "fit.wgsl": kernel([state], "state.launches = grid.x;"),
  "loop.wgsl": kernel([state, "uniform> runs: vec4u"], "state.step += runs.x; state.launches++;"),
};

/**
 * `infer` gives y = x * w[0] - 1. `fit` counts its runs and launches in a loop, and otherwise gives its grid.
 * @returns {any} for checks to change as they like
 */
export function toyManifest() {
  /** @type {(role: string, name: string, type: string, shape: (number | string)[], buffer: number, offset?: number) => object} */
  const tensor = (role, name, type, shape, buffer, offset = 0) => ({ role, name, type, shape, buffer, offset });
  /** @type {(kernel: number, ...buffers: number[]) => object} */
  const call = (kernel, ...buffers) => ({
    kernel,
    bindings: buffers.map((buffer) => ({ buffer, writable: buffer === 0 || buffer === 3 })),
    grid: { fixed: 1, per_block: 0, per_unit: 1 },
  });
  const sizes = { state: [32, 0], parameters: [32, 0], x: [0, 4], y: [0, 4], bytes: [0, 3], data: [0, 4] };
  const variant = {
    name: "baseline",
    precision: "f32",
    max_batch: 1000,
    buffers: Object.entries(sizes).map(([name, [bytes, bytes_per_row]]) => ({ name, bytes, bytes_per_row })),
    tensors: [
      tensor("input", "x", "f32", ["batch"], 2),
      tensor("output", "y", "f32", ["batch"], 3),
      tensor("dataset", "x", "f32", ["batch"], 5),
      tensor("input", "bytes", "u8", ["batch", 3], 4),
      tensor("parameter", "w", "f32", [2, 3], 1),
      tensor("parameter", "__proto__", "f32", [], 1, 24),
      ...["batch", "step", "cursor", "launches"].map((name, i) => tensor("control", name, "i32", [], 0, 4 * i)),
    ],
    kernels: Object.keys(KERNELS).map((file) => ({ file, symbol: "main", threads: 1, shared_bytes: 0 })),
    entries: {
      init: { reads: [], writes: [], dispatches: [call(0, 0)] },
      prepare: { reads: [4], writes: [], dispatches: [call(1, 0, 1)] },
      infer: { reads: [0], writes: [1], dispatches: [{ ...call(2, 0, 2, 3), words: [7, -1] }] },
      bytes: { reads: [3], writes: [], dispatches: [] },
      fit: {
        reads: [2],
        writes: [],
        dispatches: [{ ...call(3, 0), grid: { fixed: 2, per_block: 3, block_rows: 10, per_unit: 5 } }],
        loop: { ...call(4, 0), max_batch: 4, max_runs: 100 },
      },
    },
  };
  return { format: 1, api: "webgpu", variants: [variant] };
}

/** @typedef {(variant: any, manifest: any) => unknown} Change */

/** @type {(change?: Change, files?: Record<string, string>) => Promise<Bundle>} */
export function toyBundle(change, files) {
  const manifest = toyManifest();
  change?.(manifest.variants[0], manifest);
  return Bundle.openMemory({ "manifest.json": JSON.stringify(manifest), ...KERNELS, ...files });
}

/** @type {(device: GPUDevice, options?: ModelOptions) => Promise<Model>} */
export const toyModel = async (device, options) =>
  Model.create(device, await toyBundle(), { maxBatch: 4, poison: true, ...options });
