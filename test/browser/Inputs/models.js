// Checks of a model's calls.
// @ts-check
import { Model, readSafetensors, writeSafetensors } from "../../../runtime/js/nnc.js";
import { equal, refuses, requestAdapter, toyBundle, toyModel } from "./expect.js";

/** @import { StoredTensor } from "../../../runtime/js/nnc.js" */

const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
/** @param {number[]} values */
const floats = (...values) => Float32Array.from(values);
/** @type {(message: string, action: () => unknown) => Promise<void>} */
const invalid = (message, action) => refuses("invalid-argument", message, action);

/** @type {(device: GPUDevice, place: {buffer: GPUBuffer, offset: number, size: number}) => Promise<Float32Array>} */
async function download(device, { buffer, offset, size }) {
  const staging = device.createBuffer({ size, usage: MAP_READ | COPY_DST }), encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, offset, staging, 0, size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return new Float32Array(staging.getMappedRange());
}

/** @param {GPUDevice} device */
export async function batches(device) {
  const model = await toyModel(device);
  equal(model.entries[2], { name: "infer", reads: [model.tensors[0]], writes: [model.tensors[1]] });
  await invalid("'infer' reads the input 'x', which has not been written in full", () => model.run("infer"));
  model.setBatch(2);
  model.write("input", "x", floats(0, 5, 6).subarray(1));
  await model.run("infer");
  equal(await model.read("output", "y"), [4, 5]);
  model.setBatch(3);
  equal(await model.read("output", "y"), [4, 5, NaN]);
  await invalid("has not been written in full", () => model.run("infer"));

  await invalid("the batch must be a whole number from 1 to 4, not 5", () => model.setBatch(5));
  await invalid("from 1 to 1000, not 1001", () => model.resize(1001));
  model.resize(5);
  model.write("input", "x", floats(1, 2, 3, 4, 5));
  await model.run("infer");
  equal(await model.read("output", "y"), [0, 1, 2, 3, 4]);
}

/** @param {GPUDevice} device */
export async function wrongArguments(device) {
  const model = await toyModel(device);
  await invalid("the input 'x' [4] has 16 bytes, not 12", () => model.write("input", "x", floats(1, 2, 3)));
  await invalid("must be Float32Array, not Float64Array", () => model.write("input", "x", new Float64Array(2)));
  await invalid("must be a typed array", () => model.write("input", "x", /** @type {any} */ ([1, 2, 3, 4])));
  await invalid("the model has no input 'y'", () => model.read("input", "y"));
  await invalid("cannot write the output 'y'", () => model.write("output", "y", new Float32Array(4)));
  await invalid("cannot write the control 'batch'", () => model.write("control", "batch", Int32Array.of(9)));
  await invalid("call setDataset first", () => model.write("dataset", "x", floats(1)));
  await invalid("no entry 'toString'; it has init, prepare", () => model.run("toString"));
  await invalid("the number of runs must be a whole number", () => model.run("init", NaN));
  await invalid("the seed must be", () => toyModel(device, { seed: -1 }));
  await invalid("what Bundle.open", () => Model.create(device, /** @type {any} */ (toyBundle())));
  await refuses("out-of-memory", "rows of 'x' take 4294967296 bytes", () => model.setDataset(2 ** 30));
  model.setDataset(3);
  await invalid(
    "the cursor must be a whole number from 0 to 2",
    () => model.write("control", "cursor", Int32Array.of(3)),
  );
}

/** @param {GPUDevice} device */
export async function partsOfWords(device) {
  const model = await toyModel(device);
  for (const rows of [4, 3, 2, 1]) {
    const bytes = Uint8Array.from({ length: 3 * rows + 1 }, (_, i) => i * rows).subarray(1);
    model.setBatch(rows);
    model.write("input", "bytes", bytes);
    equal(await model.read("input", "bytes"), bytes);
  }
  // The last write ended inside the second row.
  model.setBatch(2);
  await invalid("has not been written in full", () => model.run("bytes"));
}

/** @param {GPUDevice} device */
export async function loopsAndGrids(device) {
  for (
    const [options, times, step, launches] of /** @type {const} */ ([
      [{}, 0, 0, 0],
      [{}, 64, 64, 1],
      [{}, 7000, 7000, 210],
      [{ maxBatch: 5, units: 9 }, 1, 0, 5],
      [{ maxBatch: 21, units: 9 }, 300, 0, 11],
      [{ maxBatch: 1000, units: 3 }, 1, 0, 15],
      [{ workgroups: 7 }, 1, 0, 7],
    ])
  ) {
    const model = await toyModel(device, options);
    model.setDataset(2);
    await invalid("'fit' reads the dataset 'x'", () => model.run("fit"));
    model.write("dataset", "x", floats(1, 2));
    await model.run("fit", times);
    equal([await model.read("control", "step"), await model.read("control", "launches")], [[step], [launches]]);
  }
}

/** @param {GPUDevice} device */
export async function recordingOnThePagesBuffers(device) {
  const model = await toyModel(device);
  const x = device.createBuffer({ size: 512, usage: STORAGE | COPY_DST });
  const y = device.createBuffer({ size: 512, usage: STORAGE | COPY_SRC });
  model.bind("input", "x", x, 256);
  model.bind("output", "y", y, 256);
  const encoder = device.createCommandEncoder();
  await invalid(`await load("infer") first`, () => model.record(encoder, "infer"));
  await model.load("infer");
  model.record(encoder, "infer");
  equal(await model.read("output", "y"), [0, 0, 0, 0]);

  // What comes before the submission counts, a new weight too.
  device.queue.writeBuffer(x, 256, floats(1, 2, 3, 4));
  model.write("parameter", "w", floats(10, 0, 0, 0, 0, 0));
  model.write("parameter", "__proto__", floats(42));
  model.setBatch(3);
  device.queue.submit([encoder.finish()]);
  equal(await download(device, { buffer: y, offset: 252, size: 20 }), [0, 9, 19, 29, 0]);
  equal(await download(device, model.locate("parameter", "__proto__")), [42]);

  // In a pass of the page's, and back on buffers of the model's own.
  model.bind("input", "x", null);
  await invalid("has not been written in full", () => model.run("infer"));
  const own = model.locate("input", "x");
  device.queue.writeBuffer(own.buffer, own.offset, floats(5, 6, 7));
  const second = device.createCommandEncoder(), pass = second.beginComputePass();
  model.record(pass, "infer");
  pass.end();
  device.queue.submit([second.finish()]);

  model.destroy();
  model.destroy();
  equal(await download(device, { buffer: y, offset: 256, size: 12 }), [49, 59, 69]);
  for (const call of [() => model.run("init"), () => model.resize(2), () => model.wait(), () => model.saveWeights()]) {
    await invalid("the model has been destroyed", call);
  }
}

/** @param {GPUDevice} device */
export async function batchFromTheDevice(device) {
  const model = await toyModel(device);
  const count = device.createBuffer({ size: 8, usage: COPY_SRC | COPY_DST });
  await invalid("its offset is 8 in 8 bytes", () => model.bind("control", "batch", count, 8));
  await invalid("cannot be bound", () => model.bind("control", "step", count));
  model.bind("control", "batch", count, 4);
  model.write("input", "x", floats(5, 6, 7, 8));
  device.queue.writeBuffer(count, 4, Uint32Array.of(2));
  await model.run("infer");
  equal(await model.read("output", "y"), [4, 5, NaN, NaN]);
  await invalid("a pass cannot do", () => model.record(device.createCommandEncoder().beginComputePass(), "infer"));

  model.setDataset(1);
  model.write("dataset", "x", floats(1));
  await model.run("fit");
  equal(await model.read("control", "step"), [0]);

  model.bind("control", "batch", null);
  await model.run("infer");
  equal(await model.read("output", "y"), [4, 5, 6, 7]);
}

/** @param {GPUDevice} device */
export async function wrongBuffers(device) {
  const model = await toyModel(device);
  const buffer = device.createBuffer({ size: 268, usage: STORAGE });
  const plain = device.createBuffer({ size: 16, usage: COPY_DST });
  await invalid("with the usage STORAGE", () => model.bind("input", "x", plain));
  await invalid("must be a multiple of 256, not 16", () => model.bind("input", "x", buffer, 16));
  await invalid("needs 16 bytes at offset 256, but the buffer has 268", () => model.bind("input", "x", buffer, 256));
  await invalid("cannot be bound", () => model.bind(/** @type {any} */ ("parameter"), "w", buffer));
  model.bind("input", "x", buffer);
  await invalid("without the usage COPY_DST", () => model.write("input", "x", new Float32Array(4)));
  await invalid("without the usage COPY_SRC", () => model.read("input", "x"));
  model.bind("output", "y", buffer);
  await invalid("'y' and 'x' are in one GPUBuffer", () => model.run("infer"));

  model.bind("output", "y", null);
  await model.run("infer");
  await model.wait();
  buffer.destroy();
  await refuses("device-failed", "cannot run 'infer'", () => model.run("infer").then(() => model.read("output", "y")));
}

/** @param {GPUDevice} device */
export async function outOfMemory(device) {
  const model = await toyModel(device), { popErrorScope } = device;
  // No test can count on a real shortage, so the next scope to close reports one.
  device.popErrorScope = async () => {
    device.popErrorScope = popErrorScope;
    await device.popErrorScope();
    return new GPUOutOfMemoryError("full");
  };
  model.write("input", "x", floats(1, 2, 3, 4));
  await refuses("out-of-memory", "cannot allocate 16 bytes for 'x': full", () => model.wait());
  model.resize(1);
  model.write("input", "x", floats(3));
  await model.run("infer");
  equal(await model.read("output", "y"), [2]);
}

export async function lostDevice() {
  for (
    const call of /** @type {((model: Model) => unknown)[]} */ ([
      (model) => model.read("control", "step"),
      (model) => model.wait(),
      (model) => model.load("infer").then(() => model.wait()),
    ])
  ) {
    const device = await (await requestAdapter()).requestDevice(), model = await toyModel(device);
    device.destroy();
    await refuses("device-failed", "the device was lost", () => call(model));
    await refuses("device-failed", "the device was lost", () => model.record(device.createCommandEncoder(), "init"));
    await refuses("device-failed", "the device was lost", () => toyModel(device));
    model.destroy();
  }
}

/** @param {GPUDevice} device */
export async function weights(device) {
  const model = await toyModel(device);
  /** @type {(dtype: string, data: StoredTensor["data"], ...more: [string, StoredTensor][]) => Uint8Array} */
  const file = (dtype, data, ...more) =>
    writeSafetensors(new Map([["w", { dtype, shape: [2, 3], data }], ["__proto__", scalar], ...more]));
  const scalar = { dtype: "F32", shape: [], data: floats(8) };
  const half = [-2.5, 2 ** -24, 65504, -0, -Infinity, NaN], brain = [1.5, -(2 ** 100), 2 ** -133, 0, Infinity, NaN];
  for (
    const [dtype, data, want] of /** @type {const} */ ([
      ["F16", Uint16Array.of(0xC100, 1, 0x7BFF, 0x8000, 0xFC00, 0x7E00), half],
      ["BF16", Uint16Array.of(0x3FC0, 0xF180, 1, 0, 0x7F80, 0x7FC0), brain],
      ["F64", Float64Array.from(half), half],
    ])
  ) {
    equal(model.loadWeights(file(dtype, data, ["norm.num_batches_tracked", scalar])), []);
    const saved = [...readSafetensors(await model.saveWeights())];
    equal(saved.map(([name, { dtype, shape, data }]) => [name, dtype, shape, new Float32Array(data)]), [
      ["w", "F32", [2, 3], want],
      ["__proto__", "F32", [], [8]],
    ]);
  }

  const ones = new Float32Array(6).fill(1);
  const other = writeSafetensors(new Map([["w", { dtype: "F32", shape: [3, 2], data: ones }], ["v", scalar]]));
  const problems = [
    "'w' has the shape [3, 2], not [2, 3]",
    "'__proto__' is missing",
    "'v' is not a parameter of the model",
  ];
  await invalid(problems.join("\n  "), () => model.loadWeights(other));
  await invalid("'w' is I32, not a float", () => model.loadWeights(file("I32", ones)));
  await invalid("element 0 is 1e+39", () => model.loadWeights(file("F64", new Float64Array(6).fill(1e39))));
  await invalid("'v' is not a parameter", () => model.loadWeights(file("F32", ones, ["v", scalar])));
  equal(await model.read("parameter", "w"), half);
  equal(model.loadWeights(other, { partial: true }), problems);
  equal(model.loadWeights(file("F32", ones, ["v", scalar]), { partial: true }), problems.slice(2));
  equal(await model.read("parameter", "w"), ones);
}

export async function damagedSafetensors() {
  /** @param {string} header */
  const file = (header) => {
    const bytes = new TextEncoder().encode(`12345678${header}data`);
    new DataView(bytes.buffer).setBigUint64(0, BigInt(header.length), true);
    return bytes;
  };
  const good = '{"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}';
  const odd = `{"__metadata__": {"a": "}"}, "a": ${good}, "\\"a\\": {": ${good}}`;
  equal([...readSafetensors(file(odd)).keys()], ["a", '"a": {']);
  for (
    const [header, message] of [
      ["{", "not JSON"],
      ["[]", "must be an object"],
      [`{"a": ${good}, "\\u0061": ${good}}`, "two tensors are named"],
      [`{"a": ${good.replace("F32", "F8_E5M2")}}`, "a.dtype is 'F8_E5M2'"],
      [`{"a": ${good.replace("[1]", "[-1]")}}`, "a.shape[0] must be a whole number"],
      [`{"a": ${good.replace("[1]", "[2]")}}`, "its shape [2] takes 8 bytes, but it has 4"],
      [`{"a": ${good.replace("4]", "5]")}}`, "a has bytes outside the file"],
    ]
  ) await invalid(message, () => readSafetensors(file(header)));
  for (const length of [0, 8, 20]) await invalid("cut short", () => readSafetensors(file(odd).subarray(0, length)));
}
