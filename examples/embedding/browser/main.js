// The page: its controls, and a loop that trains and draws in one command encoder a frame.
// @ts-check
/// <reference lib="dom" />
import { Bundle } from "../../../runtime/js/nnc.js";
import { Fitting } from "./fitting.js";
import { readPicture } from "./picture.js";
import { loadPipelines, View } from "./views.js";

/** Few enough to watch it learn. `?pace=N` gives another number. */
const STEPS_PER_FRAME = Math.max(Math.floor(Number(new URLSearchParams(location.search).get("pace"))) || 8, 1);

/** @type {<T extends Element>(type: new () => T, selector: string, parent?: ParentNode) => T} */
function find(type, selector, parent = document) {
  const element = parent.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/** @type {(selector: string, text: string, parent?: ParentNode) => void} */
function say(selector, text, parent) {
  Object.assign(find(HTMLElement, selector, parent), { textContent: text, hidden: !text });
}

/** @param {unknown} problem */
const report = (problem) => say("#problem", problem instanceof Error ? problem.message : String(problem));

/** @param {number} count */
const counted = (count) => count.toLocaleString("en");

/** @param {Bundle} bundle */
async function openDevice(bundle) {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("This page needs a browser with WebGPU, and HTTPS or localhost.");
  return adapter.requestDevice(bundle.needs(adapter));
}

/** @type {(device: GPUDevice, fitting: Fitting) => Promise<{pictures: View[], draw: (encoder: GPUCommandEncoder) => void}>} */
async function makeViews(device, fitting) {
  const { model } = fitting, pipelines = await loadPipelines(device);
  const target = new View(device, find(HTMLCanvasElement, "#target"), pipelines.picture);
  const learned = new View(device, find(HTMLCanvasElement, "#learned"), pipelines.picture);
  const curve = new View(device, find(HTMLCanvasElement, "#curve"), pipelines.curve);

  const parameters = model.tensors.filter(({ role }) => role === "parameter");
  const layers = parameters.filter(({ shape }) => shape.length === 2).map(({ name, shape }) => {
    const [height, width] = shape.map(Number);
    const figure = find(HTMLElement, "figure", document.importNode(find(HTMLTemplateElement, "#layer").content, true));
    figure.style.setProperty("--columns", String(width));
    say("code", name, figure);
    say("span", `${height} × ${width}`, figure);
    find(HTMLElement, "#layers").append(figure);
    const view = new View(device, find(HTMLCanvasElement, "canvas", figure), pipelines.weights);
    view.resize({ width, height });
    return { view, place: model.locate("parameter", name) };
  });
  const bytes = parameters.reduce((sum, { role, name }) => sum + model.locate(role, name).size, 0);
  say("#parameters", `${counted(bytes / 4)} parameters`);

  return {
    pictures: [target, learned],
    draw(encoder) {
      target.draw(encoder, { buffer: fitting.target });
      learned.draw(encoder, { buffer: fitting.learned });
      curve.draw(encoder, { buffer: fitting.losses }, fitting.step);
      for (const { view, place } of layers) view.draw(encoder, place);
    },
  };
}

/** @param {(file: File) => void} take */
function listenForFiles(take) {
  const picker = find(HTMLInputElement, "#file"), page = document.documentElement;
  picker.addEventListener("change", () => {
    if (picker.files?.length) take(picker.files[0]);
    picker.value = "";
  });
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    page.addEventListener(type, (event) => {
      event.preventDefault();
      page.classList.toggle("dragging", type === "dragover");
      if (type === "drop" && event.dataTransfer?.files.length) take(event.dataTransfer.files[0]);
    });
  }
}

/** @param {Fitting} fitting */
async function downloadWeights({ model }) {
  const href = URL.createObjectURL(new Blob([await model.saveWeights()]));
  Object.assign(document.createElement("a"), { href, download: "picture.safetensors" }).click();
  URL.revokeObjectURL(href);
}

async function main() {
  const bundle = await Bundle.open("bundle/");
  const device = await openDevice(bundle);
  const fitting = await Fitting.create(device, bundle), { model } = fitting;
  const views = await makeViews(device, fitting);
  const { vendor, architecture } = device.adapterInfo;
  say("#device", `nnc's variant ${model.variant}, in ${model.precision}, on ${vendor} ${architecture}`);

  let isPaused = false, needsDrawing = true;
  /** @param {boolean} value */
  const pause = (value) => {
    isPaused = value;
    needsDrawing = true;
    say("#pause", isPaused ? "Resume" : "Pause");
  };
  /** @param {Blob} file */
  const show = async (file) => {
    const picture = await readPicture(file);
    fitting.setPicture(picture);
    for (const view of views.pictures) view.resize(picture);
    say("#size", `${picture.width} × ${picture.height} pixels`);
    say("#problem", "");
    pause(false);
  };

  await show(await (await fetch("../../cat.png")).blob());
  listenForFiles((file) => show(file).catch((error) => report(`Cannot use ${file.name}: ${error.message}`)));
  find(HTMLElement, "#pause").addEventListener("click", () => pause(!isPaused));
  find(HTMLElement, "#save").addEventListener("click", () => downloadWeights(fitting).catch(report));
  find(HTMLElement, "#restart").addEventListener("click", () => {
    fitting.restart();
    pause(isPaused);
  });
  find(HTMLFieldSetElement, "#controls").disabled = false;

  while (true) {
    await new Promise(requestAnimationFrame);
    if (!needsDrawing) continue;
    const encoder = device.createCommandEncoder();
    fitting.recordTraining(encoder, isPaused ? 0 : STEPS_PER_FRAME);
    fitting.recordPicture(encoder);
    views.draw(encoder);
    device.queue.submit([encoder.finish()]);
    say("#status", `step ${counted(fitting.step)} of ${counted(fitting.steps)}`);
    needsDrawing = !isPaused && fitting.step < fitting.steps;
    // This keeps a slow device from falling behind, and throws if it is lost.
    await model.wait();
  }
}

main().catch((error) => {
  find(HTMLFieldSetElement, "#controls").disabled = true;
  say("#status", "stopped");
  report(error);
});
