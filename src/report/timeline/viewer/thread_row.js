// A thread's row: running, waiting and unknown time, with marks above. Sleep is blank.
import { State, rowAt, rowBefore, table, textAt, trace } from './data.js';
import { duration, taskName } from './format.js';
import { Coverage, labelSlice, pen, rowsInView, stack } from './painter.js';
import { taskLink, timeFacts } from './row.js';
import { colour } from './theme.js';
import { nsPerPixel, xOf } from './view.js';

const MARK_HEIGHT = 6;
const SLICE_TOP = 4;
const SLICE_HEIGHT = 14;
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
    height: SLICE_TOP + SLICE_HEIGHT + 2,
    task: task < 0 ? undefined : task,
    paint(top) {
      paintSlices(task, top + SLICE_TOP);
      paintMarks(task, top);
    },
    find: (time, y) =>
      (y <= MARK_HEIGHT + 1 && findMark(task, time)) ||
      findSlice(task, time) ||
      findMark(task, time),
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
    const text = () => (running ? `CPU ${slices.cpu[i]}` : duration(slices.span[i]));
    labelSlice(text, fills[layerOf(i)], from, from + slices.span[i], top + SLICE_HEIGHT / 2);
  }
}

/** @param {number} task @param {number} top */
function paintMarks(task, top) {
  const marks = table('marks', task);
  const [first, last] = rowsInView(marks);
  pen.fillStyle = colour('text');
  pen.beginPath();
  for (let i = first, previous = -Infinity; i < last; i++) {
    const x = xOf(marks.time[i]);
    if (x < 0 || x - previous < 2) continue;
    previous = x;
    pen.moveTo(x - 3, top + 1);
    pen.lineTo(x + 3, top + 1);
    pen.lineTo(x, top + MARK_HEIGHT);
  }
  pen.fill();
}

/** @param {number} task @param {number} time @returns {import('./row.js').Finding | null} */
function findMark(task, time) {
  const marks = table('marks', task);
  const i = rowAt(marks, time, 4 * nsPerPixel());
  if (i < 0) return null;
  const from = marks.time[i];
  const facts = timeFacts(from, from);
  facts.unshift(['Task', taskLink(task)]);
  if (marks.cpu[i] >= 0) facts.push(['CPU', `${marks.cpu[i]}`]);
  if (marks.fields[i] >= 0) facts.push(['Fields', textAt(marks.fields[i])]);
  return { title: textAt(marks.name[i]), from, to: from, facts };
}

/** @param {number} task @param {number} time @returns {import('./row.js').Finding | null} */
export function findSlice(task, time) {
  const slices = table('slices', task);
  const i = rowAt(slices, time, 2 * nsPerPixel());
  if (i < 0) return null;
  const from = slices.time[i];
  const to = from + slices.span[i];
  const cpu = slices.cpu[i];
  const facts = timeFacts(from, to);
  facts.unshift(['Task', taskLink(task)]);
  if (cpu >= 0) facts.push(['CPU', `${cpu}`]);
  if (slices.priority[i] >= 0) facts.push(['Priority', textAt(slices.priority[i])]);
  if (slices.endState[i] >= 0) facts.push(['End state', textAt(slices.endState[i])]);
  if (slices.state[i] === State.waiting) {
    const wakeups = table('wakeups', task);
    const wakeup = rowBefore(wakeups, from);
    if (wakeups.time[wakeup] === from) facts.push(['Woken by', taskLink(wakeups.waker[wakeup])]);
  }
  return { title: `${taskName(task)}: ${STATE_NAMES[slices.state[i]]}`, from, to, facts };
}
