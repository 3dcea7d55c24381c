// Run-time sizes, and the formulas that follow them.
// @ts-check

import { checkWhole, INT32_MAX, invalidArgument } from "./errors.js";

/** @import { Field } from "./field.js" */

/**
 * @typedef {number | {formula: number}} Amount
 * @typedef {Record<string, number>} Sizes by name
 * @typedef {{values: number[], results: number[]}} Sizing a value for each size, and what each formula then comes to
 */

export const FORMULA_LIMIT = 2 ** 53;
/** @type {Record<string, (a: number, b: number) => number>} */
const OPERATIONS = {
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  divide: (a, b) => b && Math.floor(a / b),
  min: Math.min,
  max: Math.max,
};

/** @type {(amount: Amount, sizing: Sizing) => number} No amount is negative. */
export const amountAt = (amount, { results }) =>
  typeof amount === "number" ? amount : Math.max(results[amount.formula], 0);

/** @param {Amount | "batch"} amount */
export const isFormula = (amount) => typeof amount === "object";

/** A manifest's sizes, and the arithmetic over them. */
export class Formulas {
  /** @type {string[]} */
  names = [];
  /** @type {[operation: string, ...operands: number[]][]} */
  #steps = [];
  #needs;

  /** @param {Field} root */
  constructor(root) {
    const tuned = (root.optional("sizes")?.list() ?? []).map((size) => {
      const name = size.get("name").text();
      if (this.names.includes(name)) throw size.error(`is a second size named '${name}'`);
      this.names.push(name);
      return size.get("tuned").number(1);
    });
    for (const field of root.optional("formulas")?.list() ?? []) this.#steps.push(this.#readStep(field));
    this.tuned = this.#evaluate(tuned);
    this.#needs = (root.optional("needs")?.list() ?? []).map((need) => {
      const formula = need.get("formula").index(this.#steps.length, "formulas");
      if (this.tuned.results[formula] < 1) throw need.error("fails at the tuned sizes");
      return { formula, text: need.get("text").text(), line: need.optional("line")?.number() };
    });
  }

  /** @type {(field: Field) => [string, ...number[]]} */
  #readStep(field) {
    const [head, ...operands] = field.list();
    const operation = head?.oneOf(["number", "size", ...Object.keys(OPERATIONS)]);
    const count = operation in OPERATIONS ? 2 : 1;
    if (operands.length !== count) throw field.error(`must have ${count + 1} items`);
    if (operation === "number") return [operation, operands[0].number(-FORMULA_LIMIT, FORMULA_LIMIT)];
    if (operation === "size") return [operation, operands[0].index(this.names.length, "sizes")];
    return [operation, ...operands.map((operand) => operand.index(this.#steps.length, "earlier formulas"))];
  }

  /** @type {(values: number[]) => Sizing} */
  #evaluate(values) {
    /** @type {number[]} */
    const results = [];
    for (const [operation, a, b] of this.#steps) {
      const exact = OPERATIONS[operation]?.(results[a], results[b]) ?? (operation === "size" ? values[a] : a);
      results.push(Math.max(Math.min(exact, FORMULA_LIMIT), -FORMULA_LIMIT));
    }
    return { values, results };
  }

  /** A number within these limits, or a formula that reaches `least` at the tuned sizes. @type {(field: Field, least?: number, most?: number) => Amount} */
  read(field, least = 0, most = INT32_MAX) {
    if (typeof field.value !== "object" || !field.value) return field.number(least, most);
    const formula = field.get("formula").index(this.#steps.length, "formulas"), tuned = this.tuned.results[formula];
    if (tuned < least) throw field.error(`comes to ${tuned} at the tuned sizes, but must be at least ${least}`);
    return { formula };
  }

  /** The size that an axis is, if it is not fixed or derived. @param {Amount | "batch"} axis */
  nameOf(axis) {
    const [operation, size] = isFormula(axis) ? this.#steps[axis.formula] : [];
    return operation === "size" ? this.names[Number(size)] : undefined;
  }

  /** Gives `sizing` itself if nothing changes. @type {(sizing: Sizing, sizes: Sizes) => Sizing} */
  change(sizing, sizes) {
    const values = [...sizing.values];
    for (const [name, value] of Object.entries(sizes)) {
      if (!this.names.includes(name)) {
        throw invalidArgument(`the model has no size '${name}'; it has ${this.names.join(", ") || "none"}`);
      }
      checkWhole(`the size '${name}'`, value, 1, INT32_MAX);
      values[this.names.indexOf(name)] = value;
    }
    if (String(values) === String(sizing.values)) return sizing;
    const changed = this.#evaluate(values), need = this.#needs.find(({ formula }) => changed.results[formula] < 1);
    if (!need) return changed;
    const origin = need.line ? ` (line ${need.line} of the model)` : "";
    throw invalidArgument(`the model cannot take ${this.describe(changed)}: ${need.text}${origin}`);
  }

  /** @param {Sizing} sizing */
  describe({ values }) {
    return this.names.map((name, i) => `${name}=${values[i]}`).join(", ");
  }
}
