// Which rows there are, and where.
import { duration, plural } from '../../page/numbers.js';
import { counterRow } from './counter_row.js';
import { cpuRow } from './cpu_row.js';
import { hasTable, idsOf, table, trace } from './data.js';
import { gpuRow } from './gpu_row.js';
import { rings } from './jobs.js';
import { regionDepths } from './regions.js';
import { threadRow } from './thread_row.js';
import { HEAD_HEIGHT } from './view.js';

/**
 * @typedef {import('./row.js').Row} Row
 *
 * @typedef {object} Group A section or a process, which can be folded.
 * @property {Row} title
 * @property {(Row | Group)[]} members
 * @property {boolean} open
 * @property {number} limit Only so many members are shown, until the user asks for the rest.
 */

// Of a process, and of a section of threads that has other sections after it.
const FIRST_MEMBERS = 12;

export const layout = {
  /** @type {(Row & {top: number})[]} */
  rows: [],
  /** @type {Map<string, number>} By the rows' keys. */
  tops: new Map(),
  height: 0,
};

const submitters = new Set(rings.flatMap((ring) => [...new Set(table('jobs', ring).task)]));

// The tasks that have something to show: those in focus first, then the most active.
export const rankedTasks = [...trace.tasks.keys()]
  .filter(
    (task) =>
      hasTable('slices', task) || hasTable('marks', task) || submitters.has(task) ||
      regionDepths(task) > 0,
  )
  .sort((a, b) => {
    const [left, right] = [trace.tasks[a], trace.tasks[b]];
    return Number(right.focus) - Number(left.focus) || right.run - left.run;
  });

/** @param {import('./data.js').Task[]} threads */
function processName(threads) {
  if (threads[0].kernel) return 'kernel';
  const name = threads.find(({ pid, tid }) => pid === tid)?.comm ?? threads[0].process;
  return `${name || 'process'} ${threads[0].pid}`;
}

/**
 * Threads by process, the most active process first. Kernel threads make the last group.
 * @param {number[]} tasks
 * @returns {(Row | Group)[]}
 */
function byProcess(tasks) {
  /** @type {Map<string, {run: number, members: number[]}>} */
  const groups = new Map();
  for (const index of tasks) {
    const { kernel, pid, run } = trace.tasks[index];
    const key = kernel ? 'kernel' : pid === null ? `task ${index}` : `process ${pid}`;
    const group = groups.get(key) ?? { run: 0, members: [] };
    group.run += run;
    group.members.push(index);
    groups.set(key, group);
  }
  return [...groups]
    .sort(([x, a], [y, b]) => Number(x === 'kernel') - Number(y === 'kernel') || b.run - a.run)
    .map(([key, { run, members }]) => {
      if (members.length === 1) return threadRow(members[0]);
      const label = processName(members.map((task) => trace.tasks[task]));
      const caption = plural(members.length, 'thread');
      return {
        title: { key, label, caption, note: run ? duration(run) : '', height: 20 },
        members: members.map((task) => ({ ...threadRow(task), indent: 12 })),
        open: true,
        limit: FIRST_MEMBERS,
      };
    });
}

/** @param {string} label @param {(Row | Group)[]} members @returns {Group} */
const section = (label, members) => ({
  title: { key: label, label, height: 22, heading: true },
  members,
  open: true,
  limit: Infinity,
});

const inFocus = byProcess(rankedTasks.filter((task) => trace.tasks[task].focus));
const outOfFocus = byProcess(rankedTasks.filter((task) => !trace.tasks[task].focus));
if (hasTable('marks', -1)) outOfFocus.push(threadRow(-1));

const threadSections = [section('Threads', inFocus), section('Other threads', outOfFocus)];
const lastSections = [
  section('GPU rings', rings.map(gpuRow)),
  section('Counts', idsOf('counts').map(counterRow)),
];
if (lastSections.some(({ members }) => members.length > 0)) {
  for (const each of threadSections) each.limit = FIRST_MEMBERS;
  threadSections[1].open = inFocus.length === 0;
}
const sections = [
  section('Run queues', trace.cpus.filter((cpu) => hasTable('runs', cpu)).map(cpuRow)),
  ...threadSections,
  ...lastSections,
].filter(({ members }) => members.length > 0);

/** @param {Row | Group} part @returns {Row[]} */
function shownRows(part) {
  if (!('members' in part)) return [part];
  const label = `${part.open ? '▾' : '▸'} ${part.title.label}`;
  const title = { ...part.title, label, toggle: () => (part.open = !part.open) };
  if (!part.open) return [title];
  const hidden = part.members.length - part.limit;
  if (hidden <= 1) return [title, ...part.members.flatMap(shownRows)];
  const more = {
    key: 'more',
    label: `▸ ${hidden} more`,
    height: 20,
    indent: title.heading ? 0 : 12,
    toggle: () => (part.limit = Infinity),
  };
  return [title, ...part.members.slice(0, part.limit).flatMap(shownRows), more];
}

/**
 * Unfolds whatever hides a row.
 * @param {string} key
 * @param {(Row | Group)[]} parts
 * @returns {number} Which of the parts has it, or -1.
 */
export function unfoldTo(key, parts = sections) {
  return parts.findIndex((part) => {
    if (!('members' in part)) return part.key === key;
    const place = unfoldTo(key, part.members);
    if (place >= part.limit) part.limit = Infinity;
    part.open ||= place >= 0;
    return place >= 0;
  });
}

export function layOut() {
  layout.height = HEAD_HEIGHT;
  layout.rows = sections.flatMap(shownRows).map((row) => {
    layout.height += row.height;
    return { ...row, top: layout.height - row.height };
  });
  layout.tops = new Map(layout.rows.map((row) => [row.key, row.top]));
}
