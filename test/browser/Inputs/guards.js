// Usage: guards.js FOLDER HIDDEN, which hold the bundles of checked.py and hidden.yaml in test/runtime/Inputs.
// @ts-check
import { Bundle, Model } from "../../../runtime/js/nnc.js";
import { equal, refuses, requestAdapter } from "./expect.js";

/** @import { ModelOptions } from "../../../runtime/js/nnc.js" */

const [folder, hiddenFolder] = Deno.args;
const device = await (await requestAdapter()).requestDevice(), bundle = await Bundle.open(`file://${folder}`);

/** @param {number[]} values */
const floats = (...values) => Float32Array.from(values);
/** @type {(message: string, action: () => unknown) => Promise<void>} */
const invalid = (message, action) => refuses("invalid-argument", message, action);
/** @type {(got: ArrayLike<number>, want: ArrayLike<number>) => void} */
const near = (got, want) => equal(Array.from(got, (x, i) => Math.abs(x - want[i]) < 1e-5 ? want[i] : x), want);

const data = { x: floats(1, 2), i: Int32Array.of(1, -1), y: floats(2, 4) };

/** @param {ModelOptions} [options] */
async function start(options, from = bundle) {
  const model = await Model.create(device, from, { maxBatch: 2, poison: true, ...options });
  for (const [name, values] of Object.entries(data)) model.write("input", name, values);
  return model;
}

/** @param {Model} model */
function setDataset(model, x = data.x) {
  model.setDataset(2);
  for (const [name, values] of Object.entries({ ...data, x })) model.write("dataset", name, values);
}

async function untrainedWeights() {
  const model = await start();
  await invalid("'infer' would answer from untrained weights", () => model.run("infer"));
  await invalid("untrained weights", () => model.evaluate(data));
  equal(await model.call("centre", { x: floats(1, 3) }), { centred: [-1, 1] });
  await model.run("forward");
  const drawn = { o: await model.read("output", "o") };
  equal(await (await start({ seed: 0 })).infer(data), drawn);
  await model.load("train");
  equal(await model.infer(data), drawn);
}

async function badData() {
  const model = await start({ seed: 0 }), past = Int32Array.of(1, 2), gap = floats(1, NaN);
  // The first time, the input is read back; then it is scanned as it is written.
  for (let round = 0; round < 2; ++round) {
    model.write("input", "i", past);
    await model.run("infer");
    await invalid("'i' has 2 in row 1, but line 6 of the model takes it as an index", () => model.run("train"));
    await invalid("'i' has 2 in row 1", () => model.run("eval"));
    model.write("input", "i", data.i);
    model.write("input", "x", gap);
    await invalid("'x' has NaN in row 1", () => model.record(device.createCommandEncoder(), "train"));
    await model.run("eval");
    model.write("input", "x", data.x);
  }
  await invalid("'i' has 2 in row 1", () => model.evaluate({ ...data, i: past }));
  await invalid("'x' has NaN in row 1", () => setDataset(model, gap));
}

async function anyNumberOfRows() {
  const model = await start({ seed: 0 });
  const x = Float32Array.from({ length: 41 }, (_, row) => row / 32), i = Int32Array.from(x, (_, row) => row % 2);
  const [[weight], [bias], table] = await Promise.all(
    ["line.weight", "line.bias", "table.weight"].map((name) => model.read("parameter", name)),
  );
  const want = x.map((value, row) => value * weight + bias + table[i[row]]);
  const [{ o }, { centred }, ...scores] = await Promise.all([
    model.infer({ x, i }),
    model.call("centre", { x }),
    ...[undefined, 1, 7].map((batch) => model.evaluate({ x, i, y: new Float32Array(41) }, { batch })),
  ]);
  near(/** @type {Float32Array} */ (o), want);
  near(/** @type {Float32Array} */ (centred), x.map((value) => value - 20 / 32));
  for (const { loss, worst } of /** @type {Record<string, number>[]} */ (scores)) {
    near([loss, worst], [want.reduce((sum, v) => sum + v * v, 0) / 41, Math.max(...want.map(Math.abs))]);
  }
  equal([model.maxBatch, await model.read("input", "x")], [2, data.x]);

  equal([model.batchLimit, model.batchLimitOf("infer")], [8, 16]);
  model.resize(16);
  for (const name of ["x", "i", "y"]) model.write("input", name, new ArrayBuffer(64));
  await model.run("infer");
  await invalid("'train' takes at most 8 rows on this device, not 16", () => model.run("train"));
  model.setBatch(8);
  await model.run("train");
}

async function overlappingCalls() {
  const model = await start();
  /** @param {number} value */
  const byHand = async (value) => {
    model.write("input", "x", floats(value ** 2, 0));
    await model.run("roots");
    return Math.round((await model.read("output", "root"))[0]);
  };
  // Before and after the entry is loaded.
  for (let round = 0; round < 2; ++round) {
    const [first, second] = await Promise.allSettled([byHand(2), byHand(3)]);
    await invalid("another call used the model", () => Promise.reject(Reflect.get(first, "reason")));
    equal(second, { status: "fulfilled", value: 3 });
  }
  const results = await Promise.all([2, 3].map((value) => model.call("roots", { x: floats(value ** 2) })));
  near(results.map(({ root }) => root[0]), [2, 3]);
}

async function overflow() {
  const model = await start(), x = new Float32Array(40).fill(-1, 33);
  await refuses("not-finite", "the output 'root' is NaN in row 33", () => model.call("roots", { x }));
  equal(await model.call("roots", { x: floats(NaN) }), { root: [NaN] });
  model.write("input", "x", floats(4, -1));
  await model.run("roots");
  await refuses("not-finite", "NaN in row 1", () => model.read("output", "root"));
}

async function hiddenOverflow() {
  const half = await (await requestAdapter()).requestDevice({ requiredFeatures: ["shader-f16"] });
  const model = await Model.create(half, await Bundle.open(`file://${hiddenFolder}`), { maxBatch: 5, poison: true });
  const good = new Float32Array(5 * 16).fill(1), x = good.slice().fill(70000, 3 * 16, 4 * 16);
  const message = "a matmul of 'infer' is not finite in row 3";
  const [bad, fine] = [model.call("infer", { x }, { batch: 2 }), model.infer({ x: good })];
  await refuses("not-finite", message, () => bad);
  equal(await fine, { positive: [1, 1, 1, 1, 1] });
  equal((await model.infer({ x: x.slice().fill(NaN, 0, 1) })).positive[1], 1);

  // A call in between does not take the run's report away.
  model.write("input", "x", x);
  await model.run("infer");
  await model.infer({ x: good });
  await refuses("not-finite", message, () => model.read("output", "positive"));
}

async function backward() {
  const model = await start();
  model.write("input", "o.grad", floats(1, 1));
  await model.run("forward");
  model.write("input", "x", data.y);
  await invalid("since the input 'x' was changed", () => model.run("backward"));
  model.write("input", "x", data.x);
  model.setBatch(1);
  await invalid("since the batch was changed", () => model.run("backward"));
  model.setBatch(2);
  await model.run("backward");
  equal(await model.read("gradient", "line.weight.grad"), [3]);
  await model.run("update");
  await invalid("since a parameter was changed", () => model.run("backward"));
}

async function ratesLossesAndKeptWeights() {
  const model = await start();
  setDataset(model);
  await invalid("negative or not finite at step 101", () => model.fit({ steps: 300 }));
  equal(await model.read("control", "step"), [0]);
  equal(await model.fit() < 0.1, true);
  await model.run("fit", 5);
  await invalid("at step 101", () => model.wait());
  const encoder = device.createCommandEncoder();
  model.record(encoder, "fit");
  device.queue.submit([encoder.finish()]);
  await invalid("at step 101", () => model.read("output", "loss"));

  await Deno.writeFile(`${folder}/weights.safetensors`, await model.saveWeights());
  for (const options of [{}, { seed: 1 }]) equal(await (await start(options)).infer(data), await model.infer(data));
  await Deno.writeTextFile(`${folder}/manifest.json`, JSON.stringify({ ...bundle.manifest, network: "0123" }));
  const other = await start({ seed: 1 }, await Bundle.open(`file://${folder}`));
  await invalid("they are of another network", () => other.infer(data));

  setDataset(other, floats(1e3, 2e3));
  await refuses("not-finite", "training ended at step 50", () => other.fit({ steps: 50 }));
  await other.wait();
}

for (
  const check of [
    untrainedWeights,
    badData,
    anyNumberOfRows,
    overlappingCalls,
    overflow,
    hiddenOverflow,
    backward,
    ratesLossesAndKeptWeights,
  ]
) await check();
device.destroy();
