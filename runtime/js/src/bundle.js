// Opens a bundle.
// @ts-check

import { textOf } from "./bytes.js";
import { chooseVariant } from "./devices.js";
import { invalidArgument, messageOf, NncError } from "./errors.js";
import { Field } from "./field.js";
import { LATEST_FORMAT, MAX_BYTES, readBound, readPath, readTrainSettings, readVariant } from "./manifest.js";
import { Formulas } from "./sizes.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Bound, LaterVariant, Variant } from "./manifest.js" */

export const MANIFEST = "manifest.json", KEPT_WEIGHTS = "weights.safetensors";
export const UNTRAINED = "would answer from untrained weights; call loadWeights or train first, " +
  "or give Model.create a `seed` to ask for untrained ones";

/**
 * @typedef {{variants: (Variant | LaterVariant)[], formulas: Formulas, bounds: Bound[], network?: string,
 *   initial?: {file: string, bytes: number}, readFile: (path: string) => Promise<ArrayBuffer>}} Contents
 */
/** What a Model needs of a Bundle, and a page does not. @type {WeakMap<Bundle, Contents>} */
export const bundleContents = new WeakMap();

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
