// How many rows fit a device.
// @ts-check

import { withRole } from "./entries.js";

/** @import { BufferSpec, EntrySpec, Variant } from "./manifest.js" */

/** @param {BufferSpec} spec */
export const growsWithBatch = (spec) => spec.amounts.bytesPerRow !== 0 && !spec.holdsDataset;
/** @param {BufferSpec} spec */
export const followsSizes = (spec) => spec.isSized && !spec.holdsDataset;

/** @param {EntrySpec} entry */
export function varyingBuffersOf({ dispatches, loop, reads, writes }) {
  const bound = [...dispatches, ...loop ? [loop] : []].flatMap(({ buffers }) => buffers);
  const used = new Set([...bound, ...[...reads, ...writes].map(({ buffer }) => buffer)]);
  return [...used].filter((spec) => growsWithBatch(spec) || followsSizes(spec));
}

/**
 * The largest batch of each entry, and of the entries that use each buffer, where a buffer holds so many bytes.
 * @param {Variant} variant
 * @param {number} bufferBytes
 */
export function limitsOf(variant, bufferBytes) {
  /** @type {Map<object, number>} */
  const byPart = new Map();
  const limits = variant.entries.flatMap((entry) => {
    const buffers = varyingBuffersOf(entry);
    if (!buffers.length && !withRole(entry.reads, "control").some(({ info }) => info.name === "batch")) return [];
    const limit = buffers.reduce((most, { bytes, bytesPerRow }) => {
      const room = bufferBytes - bytes;
      return room < 0 ? 0 : Math.min(most, bytesPerRow ? Math.floor(room / bytesPerRow) : most);
    }, entry.maxBatch);
    for (const key of [entry, ...buffers]) byPart.set(key, Math.max(byPart.get(key) ?? 0, limit));
    return [limit];
  });
  const largest = limits.length ? Math.max(...limits) : variant.maxBatch;
  return { byPart, largest, least: Math.min(variant.maxBatch, ...limits) };
}
