// Usage: infer.js BUNDLE NUMBER..., which prints the output `y` for those numbers as `x`.
// @ts-check
import { Bundle, Model } from "../../../runtime/js/nnc.js";
import { requestAdapter } from "../../browser/Inputs/expect.js";

const [folder, ...numbers] = Deno.args, device = await (await requestAdapter()).requestDevice();
const model = await Model.create(device, await Bundle.open(`file://${folder}`));
console.log(JSON.stringify([...(await model.infer({ x: Float32Array.from(numbers, Number) })).y]));
device.destroy();
