// A thread's row: running, waiting and unknown time, with marks above and its regions below.
// Sleep is blank.
import { duration } from '../../page/numbers.js';
import { State, rowAt, rowBefore, table, textAt, trace } from './data.js';
import { taskName } from './format.js';
import { MARK_HEIGHT, findMarks, paintMarks } from './marks.js';
import { Coverage, labelSlice, rowsInView, stack } from './painter.js';
import { REGION_HEIGHT, findRegion, paintRegions, regionDepths } from './regions.js';
import { taskLink, timeFacts } from './row.js';
import { nsPerPixel } from './view.js';
import { queueFacts, staysOf } from './wait_facts.js';

const SLICE_TOP = 4;
const SLICE_HEIGHT = 14;
const REGIONS_TOP = SLICE_TOP + SLICE_HEIGHT + 2;
const STATE_NAMES = ['running', 'waiting', 'idle', 'unknown'];

/**
 * @param {number} task -1 for the events that belong to none.
 * @returns {import('./row.js').Row}
 */
export function threadRow(task) {
  const run = trace.tasks[task]?.run;
  return {
    key: `task ${task}`,
    label: taskName(task),
    note: run ? duration(run) : '',
    height: REGIONS_TOP + regionDepths(task) * REGION_HEIGHT,
    task: task < 0 ? undefined : task,
    paint(top) {
      paintSlices(task, top + SLICE_TOP);
      paintMarks(task, top);
      paintRegions(task, top + REGIONS_TOP);
    },
    find(time, y) {
      if (y >= REGIONS_TOP && regionDepths(task) > 0) return findRegion(task, time, y - REGIONS_TOP);
      const mark = findMarks(task, time);
      return (y <= MARK_HEIGHT && mark) || findSlice(task, time) || mark;
    },
  };
}

/** @param {number} task @param {number} top */
function paintSlices(task, top) {
  const slices = table('slices', task);
  const fills = ['running', 'waiting', 'long', 'unknown'];
  const layers = fills.map(() => new Coverage());
  const layerOf = (/** @type {number} */ i) =>
    slices.state[i] === State.waiting && slices.span[i] >= trace.longWait ? 2 : slices.state[i];
  const [first, last] = rowsInView(slices);
  for (let i = first; i < last; i++) {
    layers[layerOf(i)].add(slices.time[i], slices.time[i] + slices.span[i]);
  }
  stack(
    fills.map((fill, i) => [fill, layers[i]]),
    top,
    SLICE_HEIGHT,
  );

  const wide = 56 * nsPerPixel();
  for (let i = first; i < last; i++) {
    if (slices.span[i] < wide || slices.state[i] === State.unknown) continue;
    const from = slices.time[i];
    const running = slices.state[i] === State.running;
    if (running && slices.cpu[i] < 0) continue;
    const text = () => [running ? `CPU ${slices.cpu[i]}` : duration(slices.span[i])];
    labelSlice(text, fills[layerOf(i)], from, from + slices.span[i], top + SLICE_HEIGHT / 2);
  }
}

/** @param {number} task @param {number} time */
function findSlice(task, time) {
  const i = rowAt(table('slices', task), time, 2 * nsPerPixel());
  return i < 0 ? null : sliceFinding(task, i);
}

/** @param {import('./data.js').Wait} wait */
export const waitFinding = ({ task, time }) =>
  sliceFinding(task, rowBefore(table('slices', task), time));

/** @param {number} task @param {number} i @returns {import('./row.js').Finding} */
function sliceFinding(task, i) {
  const slices = table('slices', task);
  const from = slices.time[i];
  const to = from + slices.span[i];
  const waits = slices.state[i] === State.waiting;
  const facts = timeFacts(from, to);
  facts.unshift(['Task', taskLink(task, to - 1)]);
  if (slices.priority[i] >= 0) facts.push(['Priority', textAt(slices.priority[i])]);
  if (slices.endState[i] >= 0) facts.push(['End state', textAt(slices.endState[i])]);
  let cpu = slices.cpu[i];
  if (cpu >= 0) facts.push(waits ? ['Then ran on', `CPU ${cpu}`] : ['CPU', `${cpu}`]);
  if (waits) {
    const wakeups = table('wakeups', task);
    const wakeup = rowBefore(wakeups, from);
    if (wakeups.time[wakeup] === from) {
      facts.push(['Woken by', taskLink(wakeups.waker[wakeup], from)]);
    }
    const stays = staysOf(task, from, to);
    facts.push(...queueFacts(stays, to - from));
    cpu = stays.sort((a, b) => b.to - b.from - (a.to - a.from))[0]?.cpu ?? cpu;
  }
  const title = `${taskName(task, to - 1)}: ${STATE_NAMES[slices.state[i]]}`;
  return { title, row: `task ${task}`, task, contextRow: `cpu ${cpu}`, from, to, facts };
}
