// Which commands make a line over a parameter, and where on its axis each value lies.
import { comparison } from './data.js';

/** @typedef {{command: number, value: string}} Step */
/** @typedef {{label: string, steps: Step[]}} Sweep */

export const parameterNames = [
  ...new Set(comparison.commands.flatMap(({ parameters }) => parameters.map(([name]) => name))),
];

/**
 * The commands' name with {PARAMETER} in the place of the value, if one fits them all.
 * @param {Step[]} steps
 * @param {string} parameter
 */
function sweepLabel(steps, parameter) {
  const nameOf = (/** @type {Step} */ step) => comparison.commands[step.command].name;
  const pieces = steps
    .map((step) => nameOf(step).split(step.value))
    .find((parts) => steps.every((step) => parts.join(step.value) === nameOf(step)));
  if (pieces) return pieces.join(`{${parameter}}`);
  return `${nameOf(steps[0])} … ${nameOf(steps[steps.length - 1])}`;
}

/**
 * Commands share a line if they differ in this parameter alone. Those that were typed separately
 * keep their order for each set of values, which tells them apart.
 * @param {string} parameter
 * @returns {Sweep[]}
 */
export function sweepsOver(parameter) {
  /** @type {Map<string, Step[]>} */
  const lines = new Map();
  /** @type {Map<string, number>} */
  const seen = new Map();
  comparison.commands.forEach(({ parameters }, command) => {
    const value = new Map(parameters).get(parameter);
    if (value === undefined) return;
    const nth = (seen.get(JSON.stringify(parameters)) ?? 0) + 1;
    seen.set(JSON.stringify(parameters), nth);
    const key = JSON.stringify([nth, parameters.filter(([name]) => name !== parameter)]);
    lines.set(key, [...(lines.get(key) ?? []), { command, value }]);
  });
  return Array.from(lines.values(), (steps) => ({ label: sweepLabel(steps, parameter), steps }));
}

/**
 * Numbers are placed by size, on a logarithmic scale if that spreads them much better. Other values
 * are placed evenly, in the order in which they were typed.
 * @param {Sweep[]} sweeps
 * @returns {{places: Map<string, number>, logarithmic: boolean}} Places are from 0 to 1.
 */
export function axisOf(sweeps) {
  const values = [...new Set(sweeps.flatMap(({ steps }) => steps.map(({ value }) => value)))];
  const numbers = values.map((value) => (/\d/.test(value) ? Number(value) : NaN));
  const numeric = numbers.every(Number.isFinite) && new Set(numbers).size === numbers.length;
  const sorted = [...numbers].sort((a, b) => a - b);
  const [least, median] = [sorted[0], sorted[sorted.length >> 1]];
  const most = sorted[sorted.length - 1];
  const logarithmic = numeric && least > 0 && most >= 30 * least && median < most / 3;
  const sizes = numbers.map((size, i) => (!numeric ? i : logarithmic ? Math.log(size) : size));
  const [from, to] = [Math.min(...sizes), Math.max(...sizes)];
  const place = (/** @type {number} */ i) => (to > from ? (sizes[i] - from) / (to - from) : 0.5);
  return { places: new Map(values.map((value, i) => [value, place(i)])), logarithmic };
}
