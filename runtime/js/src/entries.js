// What each entry is for, and the order of its launches.
// @ts-check

/** @import { Dispatch, EntrySpec, Role, TensorSpec } from "./manifest.js" */

export const RATE_CHECK = "nnc/check_rate";

/** @param {EntrySpec} entry */
export const takesStep = ({ name }) => ["train", "fit", "update"].includes(name);
/** @param {EntrySpec} entry */
export const takesGradient = ({ name }) => ["train", "fit", "grad", "backward"].includes(name);
/** `infer`, `eval` and the model's own entries. @param {EntrySpec} entry */
export const answers = (entry) =>
  !takesStep(entry) && !takesGradient(entry) && !["init", "prepare", "forward", RATE_CHECK].includes(entry.name);
/** @type {(tensors: TensorSpec[], ...roles: Role[]) => TensorSpec[]} */
export const withRole = (tensors, ...roles) => tensors.filter(({ info }) => roles.includes(info.role));
/** @param {EntrySpec} entry */
export const usesState = ({ reads, writes }) => withRole([...reads, ...writes], "state").length > 0;

/** The launches of one run, in order. Only those of a repeat have a turn. @type {(entry: EntrySpec) => Iterable<[Dispatch, number?]>} */
export function* launchOrder({ dispatches }) {
  for (let first = 0; first < dispatches.length; first += dispatches[first].span || 1) {
    const { span, times } = dispatches[first];
    if (!span) yield [dispatches[first]];
    for (let i = 0; i < span * times; ++i) yield [dispatches[first + i % span], Math.floor(i / span)];
  }
}
