// What a device can run.
// @ts-check

import { invalidArgument, NncError } from "./errors.js";
import { BUFFER_ALIGNMENT, MAX_WORDS, WORD_BYTES } from "./manifest.js";

/** @import { LaterVariant, Variant } from "./manifest.js" */

/** @typedef {GPUAdapter | GPUDevice} Gpu */

/** @type {(gpu: Gpu) => Partial<GPUAdapterInfo>} */
const adapterInfoOf = (gpu) => ("info" in gpu ? gpu.info : gpu.adapterInfo) ?? {};

/** @param {Gpu} gpu */
export function factsOf(gpu) {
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
export function estimateUnits(gpu) {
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
export class KernelRefusal extends NncError {}

/** @typedef {Map<string, string | KernelRefusal>} Unfit By name, the variants that failed on the device, and why. */

export const FAILED_PROBE = "f16 arithmetic that keeps subnormal numbers";

/** @type {(variants: (Variant | LaterVariant)[], gpu: Gpu, name?: string, unfit?: Unfit) => Variant} */
export function chooseVariant(variants, gpu, name, unfit = new Map()) {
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
