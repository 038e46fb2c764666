// What all rows of the timeline have in common.
import { duration } from '../../page/numbers.js';
import { clockTime, instant, taskName } from './format.js';

/**
 * @typedef {object} Link It is plain text if it has nowhere to lead.
 * @property {string} text
 * @property {string} [note] Shown after the text.
 * @property {number} [task] To follow.
 * @property {string} [row] The key of a row to scroll to.
 * @property {() => Finding} [find] What to jump to.
 *
 * @typedef {string | Link} Value
 * @typedef {[string, ...Value[]]} Fact
 *
 * @typedef {object} Finding What a row holds at some time.
 * @property {string} title
 * @property {string} row Its key.
 * @property {number} from
 * @property {number} to
 * @property {Fact[]} facts
 * @property {number} [task] A jump here follows it.
 * @property {string} [contextRow] A jump here shows this row too, and the time from `contextFrom`.
 * @property {number} [contextFrom]
 * @property {import('./jobs.js').Job} [job]
 *
 * @typedef {object} Row
 * @property {string} key
 * @property {string} label
 * @property {number} height
 * @property {string} [note] Shown after the label.
 * @property {string} [caption] Shown in the plot.
 * @property {boolean} [heading]
 * @property {number} [indent]
 * @property {number} [task]
 * @property {() => void} [toggle]
 * @property {(top: number) => void} [paint]
 * @property {(time: number, y: number) => Finding | null} [find] `y` is from the row's top.
 */

/** @param {number} task @param {number} time @returns {Value} With its name at that time. */
export const taskLink = (task, time) =>
  task < 0 ? taskName(task) : { text: taskName(task, time), task };

/** @param {number} from @param {number} to @returns {Fact[]} */
export function timeFacts(from, to) {
  /** @type {Fact[]} */
  const facts = [
    ['Time', instant(from)],
    ['Trace clock', clockTime(from)],
  ];
  if (to > from) facts.push(['Duration', duration(to - from)]);
  return facts;
}
