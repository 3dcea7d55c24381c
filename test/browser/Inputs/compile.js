// Has the browser make a pipeline of every kernel in a variant, through the module.
// @ts-check
import { Bundle, Model, NncError } from "../../../runtime/js/nnc.js";
import { requestAdapter } from "./expect.js";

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
 * Throws what the browser refuses. Gives false if the adapter has less than the variant requires.
 * @param {Record<string, string>} files of a bundle with one variant
 * @param {boolean} defaultLimits whether to ask for nothing, whatever the variant requires
 */
export async function compile(files, defaultLimits) {
  const spared = Object.entries(files).map((
    [path, text],
  ) => [path, path.endsWith(".wgsl") ? spareTheDriver(text) : text]);
  const bundle = await Bundle.openMemory(Object.fromEntries(spared)), adapter = await requestAdapter();
  let requirements;
  try {
    requirements = defaultLimits ? {} : bundle.needs(adapter);
  } catch (error) {
    if (error instanceof NncError && error.code === "no-device") return false;
    throw error;
  }
  const device = await adapter.requestDevice(requirements);
  try {
    const model = await Model.create(device, bundle);
    await model.load(...model.entries.map(({ name }) => name));
    // A lost device accepts anything.
    await model.wait();
    return true;
  } finally {
    device.destroy();
  }
}
