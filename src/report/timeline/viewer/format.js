// Numbers and tasks as text.
import { trace } from './data.js';

/** @param {number} ns */
export function duration(ns) {
  if (ns < 1e3) return `${Math.round(ns)} ns`;
  const [size, unit] = ns < 1e6 ? [1e3, 'µs'] : ns < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
  return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

/**
 * A time since the start, with the digits that tell apart times `step` apart.
 * @param {number} ns
 */
export function instant(ns, step = 1e3) {
  const [size, unit] = trace.length < 2e9 ? [1e6, 'ms'] : [1e9, 's'];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

/**
 * A time as perf script and the reports give it.
 * @param {number} ns
 */
export const clockTime = (ns) => `${((trace.start + ns) / 1e9).toFixed(6)} s`;

/** @param {number} index */
export function taskName(index) {
  const task = trace.tasks[index];
  if (!task) return 'no known task';
  return task.tid === null ? task.comm : `${task.comm} ${task.tid}`;
}
