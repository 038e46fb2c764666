// What all rows of the timeline have in common.
import { clockTime, duration, instant, taskName } from './format.js';

/**
 * @typedef {string | {text: string, task: number}} Value With a task, a link that follows it.
 * @typedef {[string, ...Value[]]} Fact
 *
 * @typedef {object} Finding What a row holds at some time.
 * @property {string} title
 * @property {number} from
 * @property {number} to
 * @property {Fact[]} facts
 *
 * @typedef {object} Row
 * @property {string} key
 * @property {string} label
 * @property {number} height
 * @property {string} [note] Shown after the label.
 * @property {boolean} [heading]
 * @property {number} [indent]
 * @property {number} [task]
 * @property {() => void} [toggle]
 * @property {(top: number) => void} [paint]
 * @property {(time: number, y: number) => Finding | null} [find] `y` is from the row's top.
 */

/** @param {number} task @returns {Value} */
export const taskLink = (task) => (task < 0 ? taskName(task) : { text: taskName(task), task });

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
