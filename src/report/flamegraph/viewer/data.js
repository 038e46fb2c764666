// The profile that flame_graph_page.cpp wrote into the page.
import { pageData } from '../../page/dom.js';

/**
 * @typedef {{weight: number, samples: number, runs: number}} Totals Summed over the runs.
 * @typedef {{name: string, unit: string, totals: Totals[]}} SampledEvent Totals are by command.
 * @typedef {{frames: number[], weights: number[]}} Stack Outermost first. Weights are by command.
 * @typedef {object} Profile
 * @property {string[]} commands If there are several, the first is the baseline.
 * @property {[name: string, object: string, source: string][]} functions
 * @property {SampledEvent[]} events
 * @property {import('../../page/dom.js').Note[]} notes
 */

/** @type {Profile} */
export const profile = pageData('profile');
export const isDifference = profile.commands.length > 1;

/**
 * For each event, its stacks, one after another. Each is the number of frames that it shares with
 * the one before, the number of its other frames, those frames, and its weights.
 * @type {number[][]}
 */
const encoded = pageData('stacks');

/** @param {number} event @returns {Stack[]} */
export function stacksOf(event) {
  const numbers = encoded[event] ?? [];
  const stacks = [];
  /** @type {number[]} */
  let frames = [];
  for (let at = 0; at < numbers.length; ) {
    const end = at + 2 + numbers[at + 1];
    frames = frames.slice(0, numbers[at]).concat(numbers.slice(at + 2, end));
    at = end + profile.commands.length;
    stacks.push({ frames, weights: numbers.slice(end, at) });
  }
  return stacks;
}
