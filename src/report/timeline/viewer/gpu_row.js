// A GPU ring's row: the job that executes and, below it, how many are waiting to.
import { duration } from '../../page/numbers.js';
import { rowAt, table, textAt } from './data.js';
import { commAt } from './format.js';
import { jobFinding, jobLink } from './job_facts.js';
import { Fate, jobAt, jobsWhere, neededJobs, rings } from './jobs.js';
import { Coverage, arrow, box, labelSlice, pen, rowsInView, stack } from './painter.js';
import { timeFacts } from './row.js';
import { isFollowed, nsPerPixel, view, xOf } from './view.js';

const JOB_TOP = 3;
const JOB_HEIGHT = 17;
const BLOCKED_HEIGHT = 4;
const BACKLOG_TOP = JOB_TOP + JOB_HEIGHT + 1;
const BACKLOG_HEIGHT = 9;
const BACKLOG_JOBS = 3; // This many fill the band.

/** @param {number} ring */
export const busyTime = (ring) => table('jobs', ring).span.reduce((sum, span) => sum + span, 0);

/** @param {number} ring @returns {import('./row.js').Row} */
export function gpuRow(ring) {
  const busy = busyTime(ring);
  return {
    key: `ring ${ring}`,
    label: textAt(ring),
    note: busy ? duration(busy) : '',
    height: BACKLOG_TOP + BACKLOG_HEIGHT + 3,
    paint(top) {
      paintGaps(table('gaps', ring), top + JOB_TOP);
      paintJobs(table('jobs', ring), top + JOB_TOP);
      paintBacklog(table('jobs', ring), top + BACKLOG_TOP);
    },
    find: (time) => findOnRing(ring, time),
  };
}

/** @param {import('./data.js').Table<'gaps'>} gaps @param {number} top */
function paintGaps(gaps, top) {
  const unknown = new Coverage();
  const [first, last] = rowsInView(gaps);
  for (let i = first; i < last; i++) unknown.add(gaps.time[i], gaps.time[i] + gaps.span[i]);
  stack([['unknown', unknown]], top, JOB_HEIGHT);
}

/** @param {import('./data.js').Table<'jobs'>} jobs @param {number} top */
function paintJobs(jobs, top) {
  const layers = { follow: new Coverage(), running: new Coverage(), busy: new Coverage() };
  const fillOf = (/** @type {number} */ i) =>
    isFollowed(jobs.task[i]) ? 'follow' : jobs.fate[i] === Fate.done ? 'running' : 'busy';
  const blocked = new Coverage();
  const [first, last] = rowsInView(jobs);
  for (let i = first; i < last; i++) {
    layers[fillOf(i)].add(jobs.time[i], jobs.time[i] + jobs.span[i]);
    if (jobs.blocked[i] > 0) blocked.add(jobs.time[i], jobs.time[i] + jobs.span[i]);
  }
  stack(Object.entries(layers), top, JOB_HEIGHT);
  stack([['blocked', blocked]], top + JOB_HEIGHT - BLOCKED_HEIGHT, BLOCKED_HEIGHT, 2);
  for (let i = first; i < last; i++) {
    if (jobs.span[i] < 4 * nsPerPixel()) continue;
    const from = jobs.time[i];
    const owner = () => commAt(jobs.task[i], from - jobs.sinceWaiting[i]) ?? textAt(jobs.client[i]);
    const name = () => owner() || `job ${jobs.number[i]}`;
    box('page', Math.floor(xOf(from)), top, 1, JOB_HEIGHT);
    labelSlice(name, fillOf(i), from, from + jobs.span[i], top + JOB_HEIGHT / 2 - 1);
  }
}

/** @param {import('./data.js').Table<'jobs'>} jobs @param {number} top */
function paintBacklog(jobs, top) {
  const [blocked, waiting] = [new Coverage({ crisp: false }), new Coverage({ crisp: false })];
  for (let i = 0; i < jobs.time.length; i++) {
    const from = jobs.time[i] - jobs.sinceWaiting[i];
    (jobs.blocked[i] > 0 ? blocked : waiting).add(from, from + jobs.waited[i], 1 / BACKLOG_JOBS);
  }
  stack(Object.entries({ blocked, waiting }), top, BACKLOG_HEIGHT, 1);
}

/**
 * Arrows to the selected job from those that it depends on, and to every blocked job if few are in
 * view.
 * @param {(ring: number) => number | undefined} topOf
 */
export function paintDependencies(topOf) {
  const paintArrowsTo = (/** @type {import('./jobs.js').Job} */ job) => {
    for (const other of neededJobs(job)) {
      const [from, to] = [topOf(other.ring), topOf(job.ring)];
      if (from === undefined || to === undefined) continue;
      const middle = JOB_TOP + JOB_HEIGHT / 2;
      // It leaves from inside the job, as the two often meet at the same time.
      const left = Math.max(xOf((other.from + other.to) / 2), xOf(other.to) - 16);
      arrow('text', left, from + middle, xOf(job.from), to + middle);
    }
  };
  pen.globalAlpha = 0.45;
  for (const ring of rings) {
    const jobs = table('jobs', ring);
    const [first, last] = rowsInView(jobs);
    if (last - first > view.width / 30) continue;
    for (let i = first; i < last; i++) if (jobs.blocked[i] > 0) paintArrowsTo(jobAt(ring, i));
  }
  pen.globalAlpha = 1;
  pen.lineWidth = 2;
  if (view.selection?.job) paintArrowsTo(view.selection.job);
  pen.lineWidth = 1;
}

/** @param {number} ring @param {number} i @returns {import('./row.js').Finding} */
function gapFinding(ring, i) {
  const gaps = table('gaps', ring);
  const [from, to] = [gaps.time[i], gaps.time[i] + gaps.span[i]];
  const facts = timeFacts(from, to);
  const inDoubt = jobsWhere(ring, (jobs, row) => jobs.fate[row] === Fate.inDoubt).filter(
    (job) => job.waitsTo < to && (job.done ?? job.waitsTo) >= from,
  );
  if (inDoubt.length > 0) facts.push(['Events missing', ...inDoubt.map(jobLink)]);
  return { title: `${textAt(ring)}: unknown`, row: `ring ${ring}`, from, to, facts };
}

/** @param {number} ring @param {number} time @returns {import('./row.js').Finding | null} */
function findOnRing(ring, time) {
  const i = rowAt(table('jobs', ring), time, 2 * nsPerPixel());
  const gap = rowAt(table('gaps', ring), time);
  const waiting = jobsWhere(ring, (jobs, row) => {
    const waited = time - (jobs.time[row] - jobs.sinceWaiting[row]);
    return waited >= 0 && waited < jobs.waited[row];
  });
  const job = i < 0 ? null : jobAt(ring, i);
  /** @type {import('./row.js').Finding} */
  let finding;
  if (job && job.fate !== Fate.inDoubt) {
    finding = jobFinding(job);
  } else if (gap >= 0) {
    finding = gapFinding(ring, gap);
  } else if (waiting.length > 0) {
    const facts = timeFacts(time, time);
    finding = { title: textAt(ring), row: `ring ${ring}`, from: time, to: time, facts };
  } else {
    return null;
  }
  if (waiting.length > 0) finding.facts.push(['Waiting', ...waiting.map(jobLink)]);
  return finding;
}
