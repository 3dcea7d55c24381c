// Reads JSON that nobody has checked.
// @ts-check

import { INT32_MAX, isWhole, messageOf } from "./errors.js";

/** @import { NncError } from "./errors.js" */

/** A JSON value that knows its place, so that a complaint can name it. */
export class Field {
  /**
   * @param {unknown} value
   * @param {(problem: string) => NncError} complain
   * @param {string} place empty at the top level
   */
  constructor(value, complain, place = "") {
    this.value = value;
    this.complain = complain;
    this.place = place;
  }

  /** @type {(text: string, complain: (problem: string) => NncError) => Field} */
  static parse(text, complain) {
    try {
      return new Field(JSON.parse(text), complain);
    } catch (error) {
      throw complain(`not JSON: ${messageOf(error)}`);
    }
  }

  /** @param {string} problem */
  error(problem) {
    return this.complain(`${this.place || "the top level"} ${problem}`);
  }

  #object() {
    if (typeof this.value !== "object" || !this.value || Array.isArray(this.value)) {
      throw this.error("must be an object");
    }
    return /** @type {Record<string, unknown>} */ (this.value);
  }

  keys() {
    return Object.keys(this.#object());
  }

  /** @param {string} key */
  optional(key) {
    return Object.hasOwn(this.#object(), key) ? this.get(key) : undefined;
  }

  /** @type {(key: string) => Field} */
  get(key) {
    if (!Object.hasOwn(this.#object(), key)) throw this.error(`lacks the key '${key}'`);
    return new Field(this.#object()[key], this.complain, this.place ? `${this.place}.${key}` : key);
  }

  /** @returns {Field[]} */
  list() {
    if (!Array.isArray(this.value)) throw this.error("must be a list");
    return this.value.map((item, i) => new Field(item, this.complain, `${this.place}[${i}]`));
  }

  text() {
    if (typeof this.value !== "string") throw this.error("must be text");
    return this.value;
  }

  flag() {
    if (typeof this.value !== "boolean") throw this.error("must be true or false");
    return this.value;
  }

  number(least = 0, most = INT32_MAX) {
    if (!isWhole(this.value, least, most)) throw this.error(`must be a whole number from ${least} to ${most}`);
    return Number(this.value);
  }

  real() {
    if (typeof this.value !== "number") throw this.error("must be a number");
    return this.value;
  }

  /** @type {(count: number, plural: string) => number} */
  index(count, plural) {
    const index = this.number();
    if (index >= count) throw this.error(`is ${index}, but the number of ${plural} is ${count}`);
    return index;
  }

  /** @type {<T>(items: readonly T[], plural: string) => T} */
  pick(items, plural) {
    return items[this.index(items.length, plural)];
  }

  /** @type {<T extends string>(words: readonly T[]) => T} */
  oneOf(words) {
    const word = words.find((each) => each === this.text());
    if (!word) throw this.error(`is '${this.value}', which is none of ${words.join(", ")}`);
    return word;
  }
}
