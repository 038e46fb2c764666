// Times and tasks as text.
import { hasTable, rowBefore, table, textAt, trace } from './data.js';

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

/** @param {number} task @returns {string[]} All that it has had, in order. */
export function namesOf(task) {
  const former = hasTable('names', task) ? Array.from(table('names', task).before, textAt) : [];
  return [...former, trace.tasks[task].comm];
}

/** @param {number} task @param {number} time @returns {string | undefined} */
export function commAt(task, time) {
  if (!hasTable('names', task)) return trace.tasks[task]?.comm;
  const names = table('names', task);
  const next = rowBefore(names, time) + 1;
  return next < names.time.length ? textAt(names.before[next]) : trace.tasks[task].comm;
}

/** @param {number} index */
export function taskName(index, time = Infinity) {
  const task = trace.tasks[index];
  if (!task) return 'no known task';
  return `${commAt(index, time)}${task.tid === null ? '' : ` ${task.tid}`}`;
}
