// A GPU ring's row: the job that executes and, below it, how many are waiting to.
import { rowAt, table, textAt, trace } from './data.js';
import { duration, taskName } from './format.js';
import { Coverage, box, labelSlice, rowsInView, stack } from './painter.js';
import { taskLink, timeFacts } from './row.js';
import { isFollowed, nsPerPixel, xOf } from './view.js';

const JOB_HEIGHT = 17;
const BACKLOG_HEIGHT = 9;
const BACKLOG_JOBS = 3; // This many fill the band.

/** @param {number} ring @returns {import('./row.js').Row} */
export function gpuRow(ring) {
  return {
    key: `ring ${ring}`,
    label: textAt(ring),
    height: JOB_HEIGHT + BACKLOG_HEIGHT + 7,
    paint(top) {
      paintJobs(table('jobs', ring), top + 3);
      paintBacklog(table('jobs', ring), top + JOB_HEIGHT + 4);
    },
    find: (time) => findJob(ring, time),
  };
}

/** @param {import('./data.js').Table<'jobs'>} jobs @param {number} top */
function paintJobs(jobs, top) {
  const fillOf = (/** @type {number} */ i) => (isFollowed(jobs.task[i]) ? 'follow' : 'running');
  const layers = { follow: new Coverage(), running: new Coverage() };
  const [first, last] = rowsInView(jobs);
  for (let i = first; i < last; i++)
    layers[fillOf(i)].add(jobs.time[i], jobs.time[i] + jobs.span[i]);
  stack(Object.entries(layers), top, JOB_HEIGHT);
  for (let i = first; i < last; i++) {
    if (jobs.span[i] < 4 * nsPerPixel()) continue;
    const from = jobs.time[i];
    const name = () => trace.tasks[jobs.task[i]]?.comm ?? textAt(jobs.client[i]);
    box('page', Math.floor(xOf(from)), top, 1, JOB_HEIGHT);
    labelSlice(name, fillOf(i), from, from + jobs.span[i], top + JOB_HEIGHT / 2);
  }
}

/** @param {import('./data.js').Table<'jobs'>} jobs @param {number} top */
function paintBacklog(jobs, top) {
  const waiting = new Coverage({ crisp: false });
  for (let i = rowsInView(jobs)[0]; i < jobs.time.length; i++) {
    waiting.add(jobs.time[i] - jobs.sinceQueued[i], jobs.time[i], 1 / BACKLOG_JOBS);
  }
  stack([['waiting', waiting]], top, BACKLOG_HEIGHT, 1);
}

/** @param {number} ring @param {number} time @returns {import('./row.js').Finding | null} */
function findJob(ring, time) {
  const jobs = table('jobs', ring);
  const i = rowAt(jobs, time, 2 * nsPerPixel());
  const waiting = [];
  for (let later = 0; later < jobs.time.length; later++) {
    if (jobs.time[later] <= time || jobs.time[later] - jobs.sinceQueued[later] > time) continue;
    const task = jobs.task[later];
    const text = `job ${jobs.number[later]} of ${taskName(task)}`;
    waiting.push(task < 0 ? text : { text, task });
  }
  /** @type {import('./row.js').Fact[]} */
  const backlog = waiting.length > 0 ? [['Waiting', ...waiting]] : [];
  if (i < 0) {
    const facts = [...timeFacts(time, time), ...backlog];
    return waiting.length > 0 ? { title: textAt(ring), from: time, to: time, facts } : null;
  }

  const from = jobs.time[i];
  const to = from + jobs.span[i];
  const facts = timeFacts(from, to);
  facts.unshift(['Submitted by', taskLink(jobs.task[i])]);
  if (jobs.client[i] >= 0) facts.push(['Client', textAt(jobs.client[i])]);
  facts.push(
    ['In the queue', duration(jobs.sinceQueued[i] - jobs.sinceRun[i])],
    ['Behind others', duration(jobs.sinceRun[i])],
  );
  if (jobs.needs[i] >= 0) {
    facts.push([
      'Depends on',
      ...textAt(jobs.needs[i])
        .split(' ')
        .map((job) => `job ${job}`),
    ]);
  }
  return {
    title: `${textAt(ring)}: job ${jobs.number[i]}`,
    from,
    to,
    facts: [...facts, ...backlog],
  };
}
