// As much of `nnc-run DIR ENTRY` as the conformance cases use, on top of the module.
// @ts-check
import { Bundle, Model, readSafetensors, writeSafetensors } from "../../../runtime/js/nnc.js";
import { requestAdapter } from "./expect.js";

/** @import { EntryInfo, StoredTensor } from "../../../runtime/js/nnc.js" */
/** @typedef {ReturnType<typeof readSafetensors>} Tensors */

const OPTIONS = ["--weights", "--input", "--save", "--steps", "--batch", "--seed", "--workgroups", "--variant"];

/** Kept for the next command, which is then spared compiling the same kernels. @type {{key: string, device: GPUDevice, model: Model} | undefined} */
let last;

/** @param {string[]} words */
function parseOptions(words) {
  /** @type {Record<string, string | undefined>} */
  const options = {};
  for (let i = 0; i < words.length; ++i) {
    if (words[i] === "--no-shuffle") options[words[i]] = "";
    else if (OPTIONS.includes(words[i])) options[words[i]] = words[++i];
    else throw new Error(`the stand-in for nnc-run has no option ${words[i]}`);
  }
  return options;
}

/** @param {string | undefined} text */
const numberOf = (text) => text === undefined ? undefined : Number(text);

/** @param {string} url */
async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  return response.arrayBuffer();
}

/** @param {EntryInfo} entry */
const inputsOf = ({ reads, writes }) =>
  reads.filter((t) => t.role === "input" || t.role === "dataset" || (t.role === "gradient" && !writes.includes(t)));

/** @type {(model: Model, given: Tensors) => number | undefined} */
function countRows(model, given) {
  const tensor = model.tensors.find(({ role, name, shape }) =>
    role !== "output" && shape[0] === "batch" && given.has(name)
  );
  return tensor && given.get(tensor.name)?.shape[0];
}

/** @type {(model: Model, entry: EntryInfo) => Promise<Map<string, StoredTensor>>} */
async function readResults(model, { writes }) {
  const changesWeights = writes.some(({ role }) => role === "parameter");
  /** @type {Map<string, StoredTensor>} */
  const results = changesWeights ? readSafetensors(await model.saveWeights()) : new Map();
  for (const { role, name, type, shape } of writes.filter(({ role }) => role === "output" || role === "gradient")) {
    const sizes = shape.map((size) => size === "batch" ? model.batch : size);
    results.set(name, { dtype: type.toUpperCase(), shape: sizes, data: await model.read(role, name) });
  }
  return results;
}

/**
 * @param {string} root the URL that absolute paths follow
 * @param {string[]} words the command line
 * @returns {Promise<{path: string | undefined, base64: string}>} the file to save
 */
export async function runCommand(root, [folder, command, ...words]) {
  /** @param {string} path */
  const urlOf = (path) => root + path.split("/").map(encodeURIComponent).join("/");
  const options = parseOptions(words), variant = options["--variant"];
  const bundle = await Bundle.open(urlOf(folder));
  const adapter = await requestAdapter(), requirements = bundle.needs(adapter, { variant });
  const device = last?.key === JSON.stringify(requirements) ? last.device : await adapter.requestDevice(requirements);
  const seed = numberOf(options["--seed"]) ?? bundle.train.seed, workgroups = numberOf(options["--workgroups"]);
  const model = await Model.create(device, bundle, { seed, variant, workgroups, poison: true });
  if (options["--weights"]) model.loadWeights(await download(urlOf(options["--weights"])));

  const entry = model.entries.find(({ name }) => name === (command === "train" ? "fit" : command));
  if (!entry) throw new Error(`the bundle has no entry for '${command}'`);
  /** @type {Tensors} */
  const given = options["--input"] ? readSafetensors(await download(urlOf(options["--input"]))) : new Map();
  const batch = numberOf(options["--batch"]), rows = countRows(model, given) ?? batch ?? 1;
  model.resize(command === "train" ? Math.min(batch ?? bundle.train.batch ?? rows, rows) : rows);
  if (command === "train") model.setDataset(rows, bundle.train.shuffle && !("--no-shuffle" in options));
  for (const { role, name, type } of inputsOf(entry)) {
    const input = given.get(name);
    if (input?.dtype !== type.toUpperCase()) throw new Error(`'${name}' must be given as ${type}`);
    model.write(role, name, input.data);
  }
  await model.run(entry.name, command === "train" ? numberOf(options["--steps"]) ?? bundle.train.steps : 1);
  const file = writeSafetensors(await readResults(model, entry));
  last?.model.destroy();
  last = { key: JSON.stringify(requirements), device, model };
  return { path: options["--save"], base64: file.toBase64() };
}

if (import.meta.main) {
  const { path, base64 } = await runCommand("file://", Deno.args);
  if (path) await Deno.writeFile(path, Uint8Array.fromBase64(base64));
}
