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
 * docs/browser.md is the guide.
 * @module
 */

export { Bundle } from "./bundle.js";
export { NncError } from "./errors.js";
export { Model } from "./model.js";
export { readSafetensors, writeSafetensors } from "./safetensors.js";
