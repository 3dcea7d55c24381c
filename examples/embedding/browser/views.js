// Draws GPU buffers on canvases, with the shaders of views.wgsl.
// @ts-check
/// <reference lib="dom" />

/** @typedef {{buffer: GPUBuffer, offset?: number}} Values */

export class View {
  #device;
  #canvas;
  #context;
  #pipeline;
  #uniforms;

  /**
   * @param {GPUDevice} device
   * @param {HTMLCanvasElement} canvas
   * @param {GPURenderPipeline} pipeline
   */
  constructor(device, canvas, pipeline) {
    this.#device = device;
    this.#canvas = canvas;
    this.#pipeline = pipeline;
    this.#uniforms = device.createBuffer({ size: 16, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
    this.#context = /** @type {GPUCanvasContext} */ (/** @type {unknown} */ (canvas.getContext("webgpu")));
    this.#context.configure({ device, format: navigator.gpu.getPreferredCanvasFormat() });
  }

  /** @param {{width: number, height: number}} size */
  resize({ width, height }) {
    Object.assign(this.#canvas, { width, height });
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Values} values
   * @param {number} [count]
   */
  draw(encoder, { buffer, offset = 0 }, count = 0) {
    // A parameter's offset is too fine for a binding, so the shader adds it.
    const { width, height } = this.#canvas;
    this.#device.queue.writeBuffer(this.#uniforms, 0, Uint32Array.of(width, height, offset / 4, count));
    const group = this.#device.createBindGroup({
      layout: this.#pipeline.getBindGroupLayout(0),
      entries: [{ binding: 0, resource: { buffer: this.#uniforms } }, { binding: 1, resource: { buffer } }],
    });
    const pass = encoder.beginRenderPass({
      colorAttachments: [{ view: this.#context.getCurrentTexture().createView(), loadOp: "clear", storeOp: "store" }],
    });
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, group);
    pass.draw(3);
    pass.end();
  }
}

/** @param {GPUDevice} device */
export async function loadPipelines(device) {
  const response = await fetch(new URL("views.wgsl", import.meta.url));
  const module = device.createShaderModule({ code: await response.text() });
  const targets = [{ format: navigator.gpu.getPreferredCanvasFormat() }];
  const [picture, weights, curve] = await Promise.all(
    ["picture", "weights", "curve"].map((entryPoint) =>
      device.createRenderPipelineAsync({
        layout: "auto",
        vertex: { module, entryPoint: "cover" },
        fragment: { module, entryPoint, targets },
      })
    ),
  );
  return { picture, weights, curve };
}
