// The trace, as ../html_timeline.cpp writes it. Times are nanoseconds since its start, and -1
// stands for no task, CPU or text.
import { pageData } from '../../page/dom.js';

/**
 * @typedef {object} Task
 * @property {number | null} pid
 * @property {number | null} tid
 * @property {string} comm Its last name.
 * @property {string} process Its main thread's name, or empty.
 * @property {boolean} kernel
 * @property {boolean} focus
 * @property {number} run
 *
 * @typedef {{task: number, time: number, length: number}} Wait
 *
 * @typedef {object} Trace
 * @property {number} start On the trace's clock.
 * @property {number} length
 * @property {number} origin What each table's first time is relative to.
 * @property {number} longWait
 * @property {number[]} cpus
 * @property {Task[]} tasks
 * @property {Wait[]} waits Of the tasks in focus, the longest first.
 * @property {Wait[]} otherWaits
 * @property {{cpu: number, time: number, load: number}} peak
 * @property {{name: string, unit: string, value: number | null, remark: string}[]} counts
 * @property {{text: string, warning: boolean}[]} notes
 * @property {string[]} strings
 */

export const State = { running: 0, waiting: 1, idle: 2, unknown: 3 };
export const Change = { sleep: 0, wakeup: 1, fork: 2, migrateIn: 3, migrateOut: 4, other: 5 };

// The columns after `time`. There is a table per CPU, task, ring or counter.
const COLUMNS = /** @type {const} */ ({
  runs: ['span', 'state', 'task'],
  stays: ['span', 'task'],
  changes: ['change', 'task', 'load', 'otherCpu'],
  slices: ['span', 'state', 'cpu', 'priority', 'endState'],
  wakeups: ['waker'],
  marks: ['name', 'cpu', 'fields'],
  names: ['before'],
  // `waited`, `queued`, `run` and `done` are from when the job began to wait.
  jobs: [
    'span', 'sinceWaiting', 'waited', 'queued', 'run', 'done', 'blocked', 'fate',
    'startInDoubt', 'number', 'id', 'context', 'task', 'client', 'needs',
  ],
  gaps: ['span'],
  counts: ['span', 'value'],
  regions: ['span', 'name'],
});

/** @typedef {keyof typeof COLUMNS} Kind */
/**
 * Columns, in order of time.
 * @template {Kind} K
 * @typedef {Record<'time' | (typeof COLUMNS)[K][number], Float64Array>} Table
 */

/** @type {Trace} */
export const trace = pageData('trace');

/** @type {Record<Kind, Record<number, [number, string]>>} */
const encoded = pageData('tables');
const decoded = new Map();

/** @param {Kind} kind */
export const idsOf = (kind) => Object.keys(encoded[kind]).map(Number);

/** @param {Kind} kind @param {number} id */
export const hasTable = (kind, id) => id in encoded[kind];

/** @param {number} index */
export const textAt = (index) => trace.strings[index] ?? '';

/**
 * A table is decoded when it is first needed.
 * @template {Kind} K
 * @param {K} kind
 * @param {number} id
 * @returns {Table<K>}
 */
export function table(kind, id) {
  const key = `${kind} ${id}`;
  if (!decoded.has(key)) {
    const names = ['time', ...COLUMNS[kind]];
    const [rows, text] = encoded[kind][id] ?? [0, ''];
    const columns = inTimeOrder(decodeColumns(atob(text), rows, names.length));
    decoded.set(key, Object.fromEntries(names.map((name, i) => [name, columns[i]])));
  }
  return decoded.get(key);
}

/** @param {string} bytes @param {number} rows @param {number} width */
function decodeColumns(bytes, rows, width) {
  const columns = Array.from({ length: width }, () => new Float64Array(rows));
  let at = 0;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < width; column++) {
      let byte = bytes.charCodeAt(at++);
      const negative = byte & 1;
      let value = (byte & 127) >> 1;
      // Bit operators would stop at 32 bits.
      for (let scale = 64; byte > 127; scale *= 128) {
        byte = bytes.charCodeAt(at++);
        value += (byte & 127) * scale;
      }
      columns[column][row] = negative ? -value - 1 : value;
    }
    columns[0][row] += row > 0 ? columns[0][row - 1] : trace.origin;
  }
  return columns;
}

/** @param {Float64Array[]} columns */
function inTimeOrder(columns) {
  const time = columns[0];
  let ordered = 1;
  while (ordered < time.length && time[ordered - 1] <= time[ordered]) ordered++;
  if (ordered >= time.length) return columns;
  const order = Array.from(time.keys()).sort((a, b) => time[a] - time[b]);
  return columns.map((column) => column.map((_, i) => column[order[i]]));
}

/**
 * The last row at or before a time, or -1.
 * @param {{time: Float64Array}} rows
 * @param {number} time
 */
export function rowBefore(rows, time) {
  let low = 0;
  let high = rows.time.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rows.time[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * The slice that holds a time, or else one within `slack` of it, or -1.
 * @param {{time: Float64Array, span?: Float64Array}} rows
 * @param {number} time
 */
export function rowAt(rows, time, slack = 0) {
  const i = rowBefore(rows, time);
  const behind = i < 0 ? Infinity : time - rows.time[i] - (rows.span?.[i] ?? 0);
  const ahead = (rows.time[i + 1] ?? Infinity) - time;
  if (Math.min(behind, ahead) >= slack) return -1;
  return behind <= ahead ? i : i + 1;
}
