// Turns an image file into a data set, with a row for each pixel.
// @ts-check
/// <reference lib="dom" />

/** @typedef {{width: number, height: number, xy: Float32Array, rgb: Float32Array}} Picture */

export const LONGEST_SIDE = 256;

/** @type {(file: Blob) => Promise<Picture>} */
export async function readPicture(file) {
  const image = await createImageBitmap(file);
  const scale = Math.min(LONGEST_SIDE / Math.max(image.width, image.height), 1);
  const [width, height] = [image.width, image.height].map((side) => Math.max(Math.round(side * scale), 1));
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("the browser has no 2D canvas");
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  image.close();

  const rgba = context.getImageData(0, 0, width, height).data;
  const xy = new Float32Array(2 * width * height), rgb = new Float32Array(3 * width * height);
  for (let pixel = 0; pixel < width * height; ++pixel) {
    xy[2 * pixel] = (pixel % width + 0.5) / width;
    xy[2 * pixel + 1] = (Math.floor(pixel / width) + 0.5) / height;
    for (let channel = 0; channel < 3; ++channel) rgb[3 * pixel + channel] = rgba[4 * pixel + channel] / 255;
  }
  return { width, height, xy, rgb };
}
