// How long runs take. A GPU that drives a display is reset if one submission runs for about 2 s.
// @ts-check

import { INT32_MAX } from "./errors.js";
import { launchOrder } from "./entries.js";
import { amountAt } from "./sizes.js";

/** @import { Field } from "./field.js" */
/** @import { EntrySpec, Guess } from "./manifest.js" */
/** @import { Amount, Formulas, Sizing } from "./sizes.js" */

const SUBMISSION_SECONDS = 0.25;
/** About a tenth of a cheap phone's GPU, since the manifest counts only matmuls and the least traffic. */
const SLOW_RATES = { flops: 1e10, bytes: 1e9 }, LAUNCH_SECONDS = 1e-4;
/** A loop has one multiprocessor to itself. */
const LOOP_SLOWDOWN = 8;
const MODEST_SPEEDUP = 10;

/** @typedef {{rate: number, fixed: Amount, perRow: Amount}[]} Costs */

/** @type {(dispatch: Field, formulas: Formulas) => Costs} */
export const readCosts = (dispatch, formulas) =>
  Object.entries(SLOW_RATES).map(([key, rate]) => {
    const parts = dispatch.optional(key)?.list().map((part) => formulas.read(part, 0, 2 ** 63)) ?? [0, 0];
    if (parts.length !== 2) throw dispatch.get(key).error("must have two items: a fixed part, and a part for each row");
    return { rate, fixed: parts[0], perRow: parts[1] };
  });

/** @type {(costs: Costs, sizing: Sizing, times: number) => Guess} Of one turn. */
export function guessAt(costs, sizing, times) {
  const guess = { fixed: LAUNCH_SECONDS, perRow: 0 };
  for (const { rate, fixed, perRow } of costs) {
    guess.fixed += amountAt(fixed, sizing) / rate / times;
    guess.perRow += amountAt(perRow, sizing) / rate / times;
  }
  return guess;
}

/** The most rows for which each dispatch should take a modest GPU at most a second. @param {EntrySpec} entry */
export const rowsWithinWatchdog = ({ dispatches }) =>
  Math.max(Math.floor(Math.min(INT32_MAX, ...dispatches.map(({ guess }) => MODEST_SPEEDUP / guess.perRow))), 1);

/** Of the runs of one entry, as its dispatches or within its loop: a cautious guess, and then what was measured. */
export class Pace {
  #entry;
  #loops;
  /** `guess` is what was guessed for it, at the sizes of that time. @type {{seconds: number, rows: number, guess: number} | undefined} */
  #timed;

  /**
   * @param {EntrySpec} entry
   * @param {boolean} loops
   */
  constructor(entry, loops) {
    this.#entry = entry;
    this.#loops = loops;
  }

  /** Gives a function that takes the time of a run that starts now. @returns {(seconds: number, rows: number) => void} */
  startTiming() {
    const { fixed, perRow } = this.#total();
    return (seconds, rows) => this.#timed = { seconds, rows: rows ||= 1, guess: fixed + perRow * rows };
  }

  /** @type {(rows: number) => number} How many runs fit in a submission, which may be 0. */
  runsInTime(rows) {
    return Math.floor(SUBMISSION_SECONDS / this.#predict(rows));
  }

  /** @type {(rows: number) => number[]} Where the launches of one run are cut into submissions. */
  cuts(rows) {
    const cuts = [], scale = this.#predict(rows) / this.#guess(rows);
    let seconds = 0, index = 0;
    for (const [{ guess: { fixed, perRow } }] of this.#loops ? [] : launchOrder(this.#entry)) {
      const own = scale * (fixed + perRow * rows);
      if (index && seconds + own > SUBMISSION_SECONDS) cuts.push(index), seconds = 0;
      seconds += own, ++index;
    }
    return cuts;
  }

  /** @returns {Guess} */
  #total() {
    const total = { fixed: 0, perRow: 0 }, slowdown = this.#loops ? LOOP_SLOWDOWN : 1;
    for (const { guess, times } of this.#entry.dispatches) {
      total.fixed += slowdown * times * guess.fixed;
      total.perRow += slowdown * times * guess.perRow;
    }
    return total;
  }

  /** @param {number} rows */
  #guess(rows) {
    const { fixed, perRow } = this.#total();
    return fixed + perRow * rows;
  }

  /**
   * At another batch, time grows no faster than the rows, and the guess holds unless the device has proved slower.
   * At other sizes, it grows as the guess does.
   * @param {number} rows
   */
  #predict(rows) {
    if (!this.#timed) return this.#guess(rows);
    const { seconds, rows: timedRows, guess } = this.#timed;
    return Math.min(
      seconds * Math.max(rows / timedRows, 1) * Math.max(this.#guess(timedRows) / guess, 1),
      this.#guess(rows) * Math.max(seconds / guess, 1),
    );
  }
}

/** @type {(runs: number, batch: number, cursor: number, rows: number) => number} An epoch's last batch may be short. */
export function meanRowsOfSteps(runs, batch, cursor, rows) {
  let total = 0;
  for (let run = 0; run < runs; ++run) total += Math.min(batch, rows - (cursor + total) % rows);
  return total / runs;
}
