// A CPU's row: the last event as a stripe, the load, and the running task.
import { Change, State, rowAt, rowBefore, table, trace } from './data.js';
import { CHANGE_FILLS, CHANGE_NAMES, loadFill, taskFill } from './fills.js';
import { taskName } from './format.js';
import {
  Coverage,
  arrow,
  box,
  forStretches,
  labelSlice,
  pen,
  rowsInView,
  stack,
} from './painter.js';
import { taskLink, timeFacts } from './row.js';
import { isFollowed, nsPerPixel, timeOf, view, xOf } from './view.js';

// Many CPUs get thinner rows, so that more of them fit.
const BAND = trace.cpus.length > 16 ? 11 : 17;
const STRIPE_TOP = 3;
const LOAD_TOP = STRIPE_TOP + (trace.cpus.length > 16 ? 3 : 5);
const RUN_TOP = LOAD_TOP + BAND;
const CPU_HEIGHT = RUN_TOP + BAND + 3;

/** @param {number} cpu @returns {import('./row.js').Row} */
export function cpuRow(cpu) {
  return {
    key: `cpu ${cpu}`,
    label: `CPU ${cpu}`,
    height: CPU_HEIGHT,
    paint(top) {
      paintStripe(cpu, top + STRIPE_TOP);
      paintLoad(cpu, top + LOAD_TOP);
      paintRuns(cpu, top);
      if (view.followed >= 0) paintFollowedStays(cpu, top + RUN_TOP - 4);
    },
    find: (time) => cpuFinding(cpu, time),
  };
}

/** @param {number} cpu @param {number} top */
function paintStripe(cpu, top) {
  const changes = table('changes', cpu);
  forStretches(
    (x) => CHANGE_FILLS[changes.change[rowBefore(changes, timeOf(x + 1))]],
    (fill, x, width) => box(fill, x, top, width, LOAD_TOP - STRIPE_TOP - 1),
  );
}

/** @param {number} cpu @param {number} top */
function paintLoad(cpu, top) {
  const changes = table('changes', cpu);
  const runs = table('runs', cpu);
  const mean = new Coverage({ crisp: false });
  // Before the first change, only the running task is known.
  const firstChange = changes.time[0] ?? trace.length;
  for (let i = 0; runs.time[i] < firstChange; i++) {
    const end = Math.min(runs.time[i] + runs.span[i], firstChange);
    if (runs.state[i] === State.running) mean.add(runs.time[i], end);
  }
  const [first, last] = rowsInView(changes);
  const endOf = (/** @type {number} */ i) => (i + 1 < last ? changes.time[i + 1] : view.to);
  for (let i = first; i < last; i++) mean.add(changes.time[i], endOf(i), changes.load[i]);
  forStretches(
    (x) => loadFill(mean.columns[x] + 1e-3),
    (fill, x, width) => box(fill, x, top, width, BAND),
  );
  const wide = 20 * nsPerPixel();
  for (let i = first; i < last; i++) {
    const load = changes.load[i];
    if (load === 0 || endOf(i) - changes.time[i] < wide) continue;
    labelSlice(() => [`${load}`], loadFill(load), changes.time[i], endOf(i), top + BAND / 2);
  }
}

/** @param {number} cpu @param {number} top The row's. */
function paintRuns(cpu, top) {
  const runs = table('runs', cpu);
  const [busy, followed, unknown] = [new Coverage(), new Coverage(), new Coverage()];
  const [first, last] = rowsInView(runs);
  const wide = 6 * nsPerPixel();
  const wideRuns = [];
  for (let i = first; i < last; i++) {
    const from = runs.time[i];
    const to = from + runs.span[i];
    if (runs.state[i] === State.unknown) unknown.add(from, to);
    if (runs.state[i] !== State.running) continue;
    (isFollowed(runs.task[i]) ? followed : busy).add(from, to);
    if (to - from >= wide) wideRuns.push(i);
  }
  stack(Object.entries({ follow: followed, busy }), top + RUN_TOP + 1, BAND - 1);
  for (const i of wideRuns) {
    paintRun(runs.task[i], runs.time[i], runs.time[i] + runs.span[i], top + RUN_TOP + 1);
  }
  stack([['unknown', unknown]], top + STRIPE_TOP, RUN_TOP + BAND - STRIPE_TOP);
}

/** @param {number} task @param {number} from @param {number} to @param {number} top */
function paintRun(task, from, to, top) {
  const fill = isFollowed(task) ? 'follow' : taskFill(task);
  const left = Math.max(xOf(from), -1);
  box(fill, left, top, Math.min(xOf(to), view.width + 1) - left - 0.5, BAND - 1);
  labelSlice(() => taskName(task, to - 1), fill, from, to, top + (BAND - 1) / 2);
}

/** @param {number} cpu @param {number} top */
function paintFollowedStays(cpu, top) {
  const { time, span, task } = table('stays', cpu);
  const queued = new Coverage();
  for (let i = 0; i < time.length && time[i] < view.to; i++) {
    if (task[i] === view.followed) queued.add(time[i], time[i] + span[i]);
  }
  stack([['waiting', queued]], top, 4, 4);
}

/**
 * Arrows between the CPUs' rows. They fade as they crowd, except the followed task's.
 * @param {(cpu: number) => number | undefined} topOf
 */
export function paintMigrations(topOf) {
  /** @type {Map<number, number[]>[]} At most one for a column and a destination. */
  const [others, followed] = [new Map(), new Map()];
  for (const cpu of trace.cpus) {
    const to = topOf(cpu);
    if (to === undefined) continue;
    const changes = table('changes', cpu);
    const [first, last] = rowsInView(changes);
    for (let i = first; i < last; i++) {
      if (changes.change[i] !== Change.migrateIn || changes.time[i] < view.from) continue;
      const x = Math.floor(xOf(changes.time[i]));
      const arrows = isFollowed(changes.task[i]) ? followed : others;
      const key = cpu * (view.width + 1) + x;
      const from = arrows.has(key) ? undefined : topOf(changes.otherCpu[i]);
      if (from !== undefined) arrows.set(key, [x + 0.5, from, to]);
    }
  }
  paintArrows([...others.values()], 'text', view.followed >= 0 ? 0.2 : 0.7);
  paintArrows([...followed.values()], 'follow', 1);
}

/** @param {number[][]} arrows @param {string} stroke @param {number} opacity */
function paintArrows(arrows, stroke, opacity) {
  pen.globalAlpha = opacity * Math.min(1, view.width / 12 / arrows.length);
  if (pen.globalAlpha > 0.03) {
    for (const [x, from, to] of arrows) arrow(stroke, x, from + RUN_TOP, x, to + RUN_TOP);
  }
  pen.globalAlpha = 1;
}

/** @param {import('./data.js').Table<'changes'>} changes @param {number} i */
function describeChange(changes, i) {
  if (i < 0) return ['none yet'];
  const change = changes.change[i];
  const other = changes.otherCpu[i];
  const where = other < 0 ? '' : ` ${change === Change.migrateIn ? 'from' : 'to'} CPU ${other}`;
  return [
    CHANGE_NAMES[change] + where,
    ...(changes.task[i] < 0 ? [] : [taskLink(changes.task[i], changes.time[i])]),
  ];
}

/**
 * The stretch around `time` in which nothing changed on the CPU.
 * @param {number} cpu
 * @param {number} time
 * @returns {import('./row.js').Finding}
 */
export function cpuFinding(cpu, time) {
  const changes = table('changes', cpu);
  const runs = table('runs', cpu);
  const stays = table('stays', cpu);
  const change = rowBefore(changes, time);
  const run = rowAt(runs, time);
  const from = Math.max(changes.time[change] ?? 0, runs.time[run] ?? 0);
  const runEnd = run < 0 ? trace.length : runs.time[run] + runs.span[run];
  const to = Math.min(changes.time[change + 1] ?? trace.length, runEnd);
  const queued = [];
  for (let i = 0, last = rowBefore(stays, time); i <= last; i++) {
    if (stays.time[i] + stays.span[i] > time) queued.push(taskLink(stays.task[i], time));
  }

  /** @type {import('./row.js').Fact[]} */
  const facts = [['Last event', ...describeChange(changes, change)], ...timeFacts(from, to)];
  if (run < 0 || runs.state[run] === State.unknown) {
    facts.push(['Load', 'unknown'], ['Running', 'unknown']);
  } else {
    const busy = runs.state[run] === State.running;
    const listed = queued.length + Number(busy);
    // Until a CPU's first switch, its changes leave out the running task.
    const load = Math.max(changes.load[change] ?? 0, listed);
    // A wait that never ends, or that touches a gap, counts in the load and has no stay.
    if (load > listed) queued.push(`${load - listed} whose wait is unknown`);
    facts.push(
      ['Load', `${load}`],
      ['Running', busy ? taskLink(runs.task[run], time) : 'idle'],
      ['Queued', ...(queued.length > 0 ? queued : ['none'])],
    );
  }
  return { title: `CPU ${cpu}`, row: `cpu ${cpu}`, from, to, facts };
}
