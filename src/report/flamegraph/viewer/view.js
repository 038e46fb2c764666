// What the user has chosen to see, and the amounts that follow from that.
import { choiceIn, isPressed } from '../../page/dom.js';
import { isDifference, profile, stacksOf } from './data.js';
import { Frame } from './tree.js';

export const WIDTHS = ['Widths: mean of both', 'Widths: baseline', 'Widths: command'];

const emptyTree = new Frame([]);

export const view = {
  root: emptyTree,
  focus: emptyTree,
  event: profile.events[0],
  hasCallers: false,
  command: 0,
  widths: 0,
  /** @type {boolean[]} For each function, whether the search finds it. */
  matches: [],
};

export function chooseAmounts() {
  view.command = isDifference ? choiceIn('command') + 1 : 0;
  view.widths = choiceIn('widths');
  while (view.focus.parent && sizeOf(view.focus) === 0) view.focus = view.focus.parent;
}

export function chooseStacks() {
  const stacks = stacksOf(choiceIn('event'));
  if (isPressed('invert')) for (const { frames } of stacks) frames.reverse();
  view.event = profile.events[choiceIn('event')];
  view.hasCallers = stacks.some(({ frames }) => frames.length > 1);
  view.root = view.focus = new Frame(stacks);
}

/**
 * As in the printed report: the sum over the runs, or in a comparison their mean.
 * @param {number[]} weights
 */
export const amountOf = (weights, command = view.command) =>
  weights[command] && weights[command] / (isDifference ? view.event.totals[command].runs : 1);

/**
 * What decides a frame's width. With the mean of both commands, code that only one ran is drawn too.
 * @param {Frame} frame
 */
export function sizeOf({ weights }) {
  const [before, after] = [amountOf(weights, 0), amountOf(weights)];
  return isDifference ? [(before + after) / 2, before, after][view.widths] : after;
}

/**
 * Whether chance in the taking of samples could explain the difference from the baseline.
 * @param {number[]} weights
 */
export function isWithinSamplingError(weights) {
  let variance = 0;
  for (const command of [0, view.command]) {
    const { weight, samples, runs } = view.event.totals[command];
    // Each event is sampled with a chance of one in the period, so a period of 1 is exact.
    if (samples > 0) variance += (weights[command] * Math.max(weight / samples - 1, 0)) / runs ** 2;
  }
  return Math.abs(amountOf(weights) - amountOf(weights, 0)) <= 2 * Math.sqrt(variance);
}
