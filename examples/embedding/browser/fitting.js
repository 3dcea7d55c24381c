// Fits picture.yaml to a picture. All that it makes stays in GPU buffers.
// @ts-check
import { Model } from "../../../runtime/js/nnc.js";
import { LONGEST_SIDE } from "./picture.js";

/** @import { Bundle } from "../../../runtime/js/nnc.js" */
/** @import { Picture } from "./picture.js" */

const LOSS_BYTES = 4, XY_BYTES = 8, RGB_BYTES = 12;

export class Fitting {
  #device;
  #pixels = 0;
  step = 0;

  /**
   * @param {GPUDevice} device
   * @param {Bundle} bundle
   */
  static async create(device, bundle) {
    const model = await Model.create(device, bundle, { maxBatch: bundle.train.batch, seed: bundle.train.seed });
    await model.load("fit", "infer");
    return new Fitting(device, model, bundle.train.steps ?? 0);
  }

  /**
   * @param {GPUDevice} device
   * @param {Model} model
   * @param {number} steps
   */
  constructor(device, model, steps) {
    this.#device = device;
    this.model = model;
    this.steps = steps;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
    /** The loss of each step so far. */
    this.losses = device.createBuffer({ size: steps * LOSS_BYTES, usage });
    /** The picture's colours. The model trains on this buffer, and the page draws it. */
    this.target = device.createBuffer({ size: LONGEST_SIDE ** 2 * RGB_BYTES, usage });
    /** The network's colours. */
    this.learned = device.createBuffer({ size: this.target.size, usage });
  }

  /** @param {Picture} picture */
  setPicture({ width, height, xy, rgb }) {
    this.#pixels = width * height;
    this.model.setDataset(this.#pixels);
    this.model.write("dataset", "xy", xy);
    this.model.bind("dataset", "rgb", this.target);
    this.model.write("dataset", "rgb", rgb);
    this.restart();
  }

  restart() {
    const encoder = this.#device.createCommandEncoder();
    this.model.record(encoder, "init");
    this.#device.queue.submit([encoder.finish()]);
    this.step = 0;
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {number} steps
   */
  recordTraining(encoder, steps) {
    const loss = this.model.locate("output", "loss");
    for (const end = Math.min(this.step + steps, this.steps); this.step < end; ++this.step) {
      this.model.record(encoder, "fit");
      encoder.copyBufferToBuffer(loss.buffer, loss.offset, this.losses, this.step * LOSS_BYTES, LOSS_BYTES);
    }
  }

  /**
   * Fills `learned`, a batch of pixels at a time.
   * @param {GPUCommandEncoder} encoder
   */
  recordPicture(encoder) {
    const all = this.model.locate("dataset", "xy");
    const xy = this.model.locate("input", "xy"), color = this.model.locate("output", "color");
    for (let first = 0; first < this.#pixels; first += this.model.batch) {
      const rows = Math.min(this.model.batch, this.#pixels - first);
      encoder.copyBufferToBuffer(all.buffer, all.offset + first * XY_BYTES, xy.buffer, xy.offset, rows * XY_BYTES);
      this.model.record(encoder, "infer");
      encoder.copyBufferToBuffer(color.buffer, color.offset, this.learned, first * RGB_BYTES, rows * RGB_BYTES);
    }
  }
}
