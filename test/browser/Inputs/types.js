// `deno check` fails here if the module's types let one of these mistakes through. Nothing runs it.
// @ts-check
import { Bundle, Model } from "../../../runtime/js/nnc.js";

/** @type {(device: GPUDevice, bundle: Bundle, model: Model) => Promise<void>} */
export async function mistakes(device, bundle, model) {
  // @ts-expect-error: the bundle is not awaited.
  await Model.create(device, Bundle.open("xor"));
  // @ts-expect-error: the option is maxBatch.
  await Model.create(device, bundle, { max_batch: 4 });
  // @ts-expect-error: there is no such role.
  model.write("weight", "w", new Float32Array(1));
  // @ts-expect-error: a plain array has no element type.
  model.write("input", "x", [1, 2]);
  // @ts-expect-error: parameters share a buffer.
  model.bind("parameter", "w", null);
  // @ts-expect-error: a device is no encoder.
  model.record(device, "infer");
  // @ts-expect-error: the result is an array.
  (await model.read("output", "y")).shape;
  // @ts-expect-error: it is read-only.
  model.variant = "baseline";
}
