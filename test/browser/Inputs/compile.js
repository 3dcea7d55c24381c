// Makes a pipeline of every kernel in the bundles that the server lists, and posts what happened.
// @ts-check

/**
 * @typedef {{file: string, symbol: string}} Kernel
 * @typedef {{kernel: number, bindings: {writable: boolean}[], words?: number[]}} Dispatch
 * @typedef {{threads: number, shared_bytes: number, bindings: number, shader_f16?: boolean,
 *   min_subgroup_size?: number}} Requirements
 * @typedef {{name: string, requires: Requirements, kernels: Kernel[],
 *   entries: Record<string, {dispatches: Dispatch[]}>}} Variant
 */

/** @param {string} path */
async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path}: ${response.statusText}`);
  return response;
}

/**
 * A device with no more than the variant requires, or null if the adapter has less. The subgroup's
 * size is left aside, since nothing runs.
 * @param {Requirements} needs
 * @param {boolean} defaultLimits whether to ask for nothing, whatever the variant requires
 */
async function openDevice(needs, defaultLimits) {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error("the browser has no WebGPU adapter");
  if (defaultLimits) return adapter.requestDevice();

  /** @type {GPUFeatureName[]} */
  const requiredFeatures = [];
  if (needs.shader_f16) requiredFeatures.push("shader-f16");
  if (needs.min_subgroup_size) {
    if (!Reflect.get(navigator.gpu, "wgslLanguageFeatures").has("subgroup_id")) return null;
    requiredFeatures.push(/** @type {GPUFeatureName} */ ("subgroups"));
  }
  const requiredLimits = {
    maxComputeInvocationsPerWorkgroup: needs.threads,
    maxComputeWorkgroupSizeX: needs.threads,
    maxComputeWorkgroupStorageSize: needs.shared_bytes,
    maxStorageBuffersPerShaderStage: needs.bindings,
  };
  const supported = requiredFeatures.every((name) => adapter.features.has(name)) &&
    Object.entries(requiredLimits).every(([name, need]) => need <= Reflect.get(adapter.limits, name));
  return supported ? adapter.requestDevice({ requiredFeatures, requiredLimits }) : null;
}

/**
 * The software driver under the browser takes minutes over a fused kernel. With a return at the top
 * of the entry point, which the browser cannot judge until the pipeline is made, the browser still
 * checks and translates everything, and the driver drops the body.
 * @param {string} code
 */
function spareTheDriver(code) {
  return code.replace(/@compute[^{]*{/, "$& if spareTheDriver { return; }") + "\noverride spareTheDriver = true;";
}

/**
 * Throws if the code or the pipeline is refused.
 * @param {GPUDevice} device
 * @param {string} code
 * @param {string} entryPoint
 * @param {Dispatch} dispatch
 */
async function makePipeline(device, code, entryPoint, dispatch) {
  const module = device.createShaderModule({ code: spareTheDriver(code) });
  for (const { type, lineNum, linePos, message } of (await module.getCompilationInfo()).messages) {
    if (type === "error") throw new Error(`${lineNum}:${linePos}: ${message}`);
  }
  /** @type {GPUBufferBindingType[]} */
  const types = dispatch.bindings.map(({ writable }) => writable ? "storage" : "read-only-storage");
  if (dispatch.words?.length) types.push("uniform");
  const group = device.createBindGroupLayout({
    entries: types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
  });
  const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
  await device.createComputePipelineAsync({ layout, compute: { module, entryPoint } });
}

/**
 * @param {string} bundle
 * @param {Variant} variant
 * @param {boolean} isLast the last variant must do with WebGPU's defaults
 */
async function checkVariant(bundle, variant, isLast) {
  const needs = variant.requires;
  const result = { bundle, variant: variant.name, compiled: 0, errors: /** @type {string[]} */ ([]) };
  const device = await openDevice(needs, isLast);
  if (!device) return result;

  const enables = (needs.shader_f16 ? "enable f16; " : "") + (needs.min_subgroup_size ? "enable subgroups; " : "");
  const dispatches = Object.values(variant.entries).flatMap((entry) => entry.dispatches);
  for (const [index, dispatch] of new Map(dispatches.map((each) => [each.kernel, each]))) {
    const { file, symbol } = variant.kernels[index];
    try {
      await makePipeline(device, enables + await (await get(`${bundle}/${file}`)).text(), symbol, dispatch);
      result.compiled += 1;
    } catch (error) {
      result.errors.push(`${bundle}/${file}: ${error}`);
    }
  }
  // A lost device accepts anything.
  device.destroy();
  const { reason, message } = await device.lost;
  if (reason !== "destroyed") result.errors.push(`${bundle}: the device was lost: ${message}`);
  return result;
}

async function checkBundles() {
  const results = [];
  for (const bundle of await (await get("bundles.json")).json()) {
    /** @type {{variants: Variant[]}} */
    const { variants } = await (await get(`${bundle}/manifest.json`)).json();
    for (const variant of variants) results.push(await checkVariant(bundle, variant, variant === variants.at(-1)));
  }
  return { results };
}

const report = await checkBundles().catch((error) => ({ failure: String(error) }));
await fetch("report", { method: "POST", body: JSON.stringify(report) });
