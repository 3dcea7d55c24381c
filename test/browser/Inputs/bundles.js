// Checks of loading a bundle, and of choosing its variant.
// @ts-check
import { Bundle, Model } from "../../../runtime/js/nnc.js";
import { equal, KERNELS, refuses, requestAdapter, toyBundle, toyManifest } from "./expect.js";

/** @import { Change } from "./expect.js" */

export async function damagedManifests() {
  /** @type {[string, Change][]} */
  const damages = [
    ["format is 2, but this module reads format 1", (_, m) => Object.assign(m, { format: 2, api: 0, variants: 0 })],
    ["api is 'vulkan'; compile the model with --target=webgpu", (_, m) => m.api = "vulkan"],
    ["the top level lacks the key 'format'", (_, m) => delete m.format],
    ["variants is empty", (_, m) => m.variants = []],
    ["train.batch must be a whole number from 1", (_, m) => m.train = { batch: 0 }],
    ["variants[0].buffers[1].bytes must be a whole number", (v) => v.buffers[1].bytes = 0.5],
    ["tensors[0].buffer is 6, but the number of buffers is 6", (v) => v.tensors[0].buffer = 6],
    ["tensors[0].type is 'constructor', which is none of f32", (v) => v.tensors[0].type = "constructor"],
    ["tensors[4] ('w') does not fit in buffer 'parameters'", (v) => v.tensors[4].shape = [3, 3]],
    ["tensors[4].shape[1] must be a whole number", (v) => v.tensors[4].shape = [2, "batch"]],
    ["tensors[5] ('__proto__') overlaps 'w'", (v) => v.tensors[5].offset = 20],
    ["tensors[5].offset must be a multiple of 4", (v) => v.tensors[5].offset = 26],
    ["tensors[5] is a second parameter named 'w'", (v) => v.tensors[5].name = "w"],
    ["does not depend on the batch", (v) => v.buffers[1].bytes_per_row = 4],
    ["tensors[6] is a control scalar", (v) => v.tensors[6].type = "u8"],
    ["entries.infer.reads[0] is 10, but the number of tensors is 10", (v) => v.entries.infer.reads = [10]],
    ["words has 33 items, but the most is 32", (v) => v.entries.infer.dispatches[0].words = Array(33).fill(0)],
    ["bindings must have 1 items, as in the kernel's other uses", (v) => v.entries.infer.dispatches[0].kernel = 0],
    ["fit.loop must have 0 words", (v) => v.entries.fit.loop.kernel = 0],
    ["grid.block_rows must be a whole number from 1", (v) => v.entries.fit.dispatches[0].grid.block_rows = 0],
  ];
  for (const [message, change] of damages) await refuses("invalid-bundle", message, () => toyBundle(change));
  for (const [text, message] of [["<!DOCTYPE html>", "not JSON"], ["[]", "the top level must be an object"]]) {
    await refuses("invalid-bundle", `manifest.json: ${message}`, () => Bundle.openMemory({ "manifest.json": text }));
  }
  await refuses("invalid-bundle", "cannot read manifest.json", () => Bundle.openMemory({}));
}

export async function everyValueIsChecked() {
  /** @type {(value: unknown) => string[][]} */
  const pathsIn = (value) =>
    Object.entries(typeof value === "object" ? value ?? {} : {})
      .flatMap(([key, item]) => [[key], ...pathsIn(item).map((path) => [key, ...path])]);
  const paths = pathsIn(toyManifest()).filter((path) => !path.join().includes("loop,grid"));
  for (const path of paths) {
    const spoil = /** @type {Change} */ (_, manifest) =>
      path.slice(0, -1).reduce((parent, key) => parent[key], manifest)[path[path.length - 1]] = null;
    await refuses("invalid-bundle", path.join(".").replace(/\.(\d+)/g, "[$1]"), () => toyBundle(spoil));
  }
}

/** @param {GPUDevice} device */
export async function filesStayInsideTheBundle(device) {
  for (const file of ["../k", "a/../../k", "/k", "//127.0.0.1/k", "http://127.0.0.1/k", "..\\k", "", "."]) {
    await refuses(
      "invalid-bundle",
      "must be a path inside the bundle",
      () => toyBundle((v) => v.kernels[0].file = file),
    );
  }
  // These are odd names of files. The stand-in for fetch makes no request.
  const realFetch = globalThis.fetch, folder = "http://127.0.0.1/models/toy";
  try {
    for (const file of ["%2e%2e/k", ".\t./k", "data:,k", "http:k", "k?a#b", " /k"]) {
      const manifest = toyManifest();
      manifest.variants[0].kernels[0].file = file;
      const files = new Map(Object.entries({ ...KERNELS, "manifest.json": JSON.stringify(manifest) }));
      files.set(file, KERNELS["init.wgsl"]);
      globalThis.fetch = (input, options) => {
        const { origin, pathname } = new URL(String(input));
        equal([(origin + pathname).startsWith(`${folder}/`), options], [true, { cache: "no-cache" }]);
        const text = files.get(decodeURIComponent((origin + pathname).slice(folder.length + 1)));
        return Promise.resolve(new Response(text, { status: text ? 200 : 404 }));
      };
      const bundle = await Bundle.open(folder, { cache: "no-cache" });
      const model = await Model.create(device, bundle);

      // A fetch that fails is tried again.
      files.delete("infer.wgsl");
      await refuses("invalid-bundle", `${folder}/infer.wgsl: the server answers 404`, () => model.load("infer"));
      files.set("infer.wgsl", KERNELS["infer.wgsl"]);
      await model.load("infer");
    }
    await refuses("invalid-argument", "is not the URL of a folder", () => Bundle.open("data:,x"));
  } finally {
    globalThis.fetch = realFetch;
  }
}

/** @param {GPUDevice} device */
export async function filesInMemoryAreCopied(device) {
  const bytes = new TextEncoder().encode(KERNELS["init.wgsl"]);
  /** @type {Map<string, string | Blob | Uint8Array>} */
  const files = new Map(Object.entries(KERNELS));
  files.set("init.wgsl", bytes).set("manifest.json", new Blob([JSON.stringify(toyManifest())]));
  const bundle = await Bundle.openMemory(files);
  bytes.fill(0);
  equal(await (await Model.create(device, bundle, { poison: true })).read("control", "step"), [0]);
}

/** @param {GPUDevice} device one with the default limits */
export async function variants(device) {
  const bundle = await toyBundle((variant, manifest) =>
    manifest.variants.unshift(
      { name: "later", requires: { ray_tracing: true }, buffers: "in a new form" },
      { ...variant, name: "wide", requires: { threads: 4096, min_subgroup_size: 128 } },
      { ...variant, name: "half", requires: { shader_f16: true, shared_bytes: 20000 } },
      { ...variant, name: "shared", requires: { shared_bytes: 20000 } },
    )
  );
  equal(bundle.variants, ["later", "wide", "half", "shared", "baseline"]);
  equal((await Model.create(device, bundle)).variant, "baseline");
  for (
    const [variant, message] of [
      [
        "later",
        "the device cannot run the bundle: variant 'later' needs 'ray_tracing', which this module does not know",
      ],
      ["wide", "needs 4096 threads in a workgroup (it has 256) and subgroups of at least 128 threads"],
      ["half", "needs 20000 bytes of shared memory (it has 16384) and the feature shader-f16"],
    ]
  ) await refuses("no-device", message, () => Model.create(device, bundle, { variant }));
  await refuses(
    "invalid-argument",
    "no variant 'x'; it has later,",
    () => Model.create(device, bundle, { variant: "x" }),
  );

  const adapter = await requestAdapter();
  await refuses("no-device", "the adapter cannot run", () => bundle.needs(adapter, { variant: "wide" }));
  await refuses("no-device", "there is no WebGPU adapter", () => bundle.needs(/** @type {any} */ (null)));
  const better = await adapter.requestDevice(bundle.needs(adapter));
  equal((await Model.create(better, bundle)).variant, adapter.features.has("shader-f16") ? "half" : "shared");
  equal(better.limits.maxStorageBuffersPerShaderStage, device.limits.maxStorageBuffersPerShaderStage);
  better.destroy();
}

/** @param {GPUDevice} device */
export async function probesChooseTheVariant(device) {
  /** @type {(verdict: number, dispatches?: number) => Promise<Bundle>} */
  const probed = (verdict, dispatches = 1) =>
    toyBundle((baseline, manifest) => {
      const variant = { ...structuredClone(baseline), name: "probed", requires: { probe: true } };
      const kernel = variant.kernels.push({ ...variant.kernels[0], file: "probe.wgsl" }) - 1;
      const dispatch = { ...variant.entries.init.dispatches[0], kernel };
      variant.entries["nnc/probe"] = { reads: [], writes: [], dispatches: Array(dispatches).fill(dispatch) };
      manifest.variants.unshift(variant);
    }, { "probe.wgsl": KERNELS["init.wgsl"].replace("step = 0", `batch = ${verdict}`) });
  equal((await Model.create(device, await probed(1))).variant, "probed");
  const failing = await probed(0);
  equal((await Model.create(device, failing)).variant, "baseline");
  await refuses("no-device", "keeps subnormal numbers", () => Model.create(device, failing, { variant: "probed" }));
  await refuses("invalid-bundle", "must be one dispatch with one buffer", () => probed(1, 2));
}

export async function enableLines() {
  const adapter = await requestAdapter();
  const [requires, value] = adapter.features.has("shader-f16")
    ? [{ shader_f16: true }, "u32(f16(grid.x))"]
    : [{ min_subgroup_size: 4 }, "subgroupAdd(grid.x)"];
  const init = KERNELS["init.wgsl"].replace("step = 0", `step = ${value}`);
  const bundle = await toyBundle((variant) => variant.requires = requires, { "init.wgsl": init });
  const device = await adapter.requestDevice(bundle.needs(adapter));
  equal(await (await Model.create(device, bundle)).read("control", "step"), [1]);
  device.destroy();
}

/** @param {GPUDevice} device */
export async function compileErrors(device) {
  const good = KERNELS["infer.wgsl"];
  for (const [code, message] of [["\n\nconst a = mystery;", ":3:11"], [good.replace("fn main", "fn other"), "main"]]) {
    const model = await Model.create(device, await toyBundle(undefined, { "infer.wgsl": code }));
    await refuses("device-failed", "infer.wgsl: the browser cannot compile it", () => model.load("infer"));
    await refuses("device-failed", message, () => model.load("infer"));
    await model.run("init");
    await model.wait();
  }
}
