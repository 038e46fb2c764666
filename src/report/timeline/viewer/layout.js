// Which rows there are, and where.
import { counterRow } from './counter_row.js';
import { cpuRow } from './cpu_row.js';
import { hasTable, idsOf, table, trace } from './data.js';
import { gpuRow } from './gpu_row.js';
import { threadRow } from './thread_row.js';
import { AXIS_HEIGHT, view } from './view.js';

/** @typedef {import('./row.js').Row} Row */

// So many rows of threads are shown at first, if other sections come after them.
const FIRST_THREAD_ROWS = 12;

export const layout = {
  /** @type {(Row & {top: number})[]} */
  rows: [],
  /** @type {Map<string, number>} By the rows' keys. */
  tops: new Map(),
  height: 0,
};

const submitters = new Set(idsOf('jobs').flatMap((ring) => [...table('jobs', ring).task]));

// The tasks that have something to show: those in focus first, then the most active.
export const rankedTasks = [...trace.tasks.keys()]
  .filter((task) => hasTable('slices', task) || hasTable('marks', task) || submitters.has(task))
  .sort((a, b) => {
    const [left, right] = [trace.tasks[a], trace.tasks[b]];
    return Number(right.focus) - Number(left.focus) || right.run - left.run;
  });

/**
 * Threads by process, the most active process first. Kernel threads make the last group.
 * @param {number[]} tasks
 * @returns {Row[]}
 */
function processRows(tasks) {
  /** @type {Map<string, {run: number, members: number[]}>} */
  const groups = new Map();
  for (const index of tasks) {
    const { kernel, pid, run } = trace.tasks[index];
    const name = kernel ? 'kernel' : pid === null ? `task ${index}` : `process ${pid}`;
    const group = groups.get(name) ?? { run: 0, members: [] };
    group.run += run;
    group.members.push(index);
    groups.set(name, group);
  }
  return [...groups]
    .sort(([x, a], [y, b]) => Number(x === 'kernel') - Number(y === 'kernel') || b.run - a.run)
    .flatMap(([name, { members }]) => {
      if (members.length === 1) return [threadRow(members[0])];
      const heading = { key: name, label: name, note: `${members.length} threads`, height: 18 };
      return [heading, ...members.map((task) => ({ ...threadRow(task), indent: 12 }))];
    });
}

/** @param {string} title @param {Row[]} rows */
const section = (title, rows) => ({ title, rows, open: true, limit: Infinity });

const inFocus = processRows(rankedTasks.filter((task) => trace.tasks[task].focus));
const outOfFocus = processRows(rankedTasks.filter((task) => !trace.tasks[task].focus));
if (hasTable('marks', -1)) outOfFocus.push(threadRow(-1));

const cpuSection = section(
  'Run queues',
  trace.cpus.filter((cpu) => hasTable('runs', cpu)).map(cpuRow),
);
const followedSection = section('Following', []);
const threadSections = [section('Threads', inFocus), section('Other threads', outOfFocus)];
const lastSections = [
  section(
    'GPU rings',
    idsOf('jobs')
      .map(gpuRow)
      .sort((a, b) => a.label.localeCompare(b.label)),
  ),
  section('Counts', idsOf('counts').map(counterRow)),
];
if (lastSections.some(({ rows }) => rows.length > 0)) {
  for (const each of threadSections) each.limit = FIRST_THREAD_ROWS;
  threadSections[1].open = inFocus.length === 0;
}

/** @param {ReturnType<typeof section>} part @returns {Row[]} */
function sectionRows(part) {
  if (part.rows.length === 0) return [];
  const label = `${part.open ? '▾' : '▸'} ${part.title}`;
  const toggle = () => (part.open = !part.open);
  const heading = { key: part.title, label, height: 22, heading: true, toggle };
  if (!part.open) return [heading];
  const hidden = part.rows.length - part.limit;
  if (hidden <= 1) return [heading, ...part.rows];
  const showAll = () => (part.limit = Infinity);
  const more = { key: 'more', label: `▸ ${hidden} more`, height: 20, toggle: showAll };
  return [heading, ...part.rows.slice(0, part.limit), more];
}

export function layOut() {
  // The followed task is repeated under the CPUs, where the two can be read together.
  followedSection.rows =
    view.followed < 0 ? [] : [{ ...threadRow(view.followed), key: 'followed' }];
  const sections = [cpuSection, followedSection, ...threadSections, ...lastSections];
  layout.height = AXIS_HEIGHT;
  layout.rows = sections.flatMap(sectionRows).map((row) => {
    layout.height += row.height;
    return { ...row, top: layout.height - row.height };
  });
  layout.tops = new Map(layout.rows.map((row) => [row.key, row.top]));
}
