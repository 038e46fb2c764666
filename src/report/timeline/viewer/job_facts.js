// What the details say about a GPU job.
import { duration } from '../../page/numbers.js';
import { textAt } from './data.js';
import { instant, taskName } from './format.js';
import { Fate, jobNumbered, neededJobs } from './jobs.js';
import { taskLink, timeFacts } from './row.js';

/** @typedef {import('./jobs.js').Job} Job */

/** @param {Job} job */
export function jobName(job) {
  const owner = job.task < 0 ? job.client : taskName(job.task, job.waitsFrom);
  return `job ${job.number}${owner && ` of ${owner}`} on ${textAt(job.ring)}`;
}

/** @param {Job} job @returns {import('./row.js').Link} */
export const jobLink = (job) => ({ text: jobName(job), find: () => jobFinding(job) });

/** @param {Job} job */
const hasStarted = (job) => job.fate === Fate.done || job.to > job.from;

/** @param {Job} job */
function jobState(job) {
  if (job.fate === Fate.inDoubt) return 'some of its events are missing';
  if (hasStarted(job)) return 'still executing when the trace ends';
  return `still ${job.run === null ? 'queued' : 'behind others'} when the trace ends`;
}

/** @param {number} number */
function dependencyValue(number) {
  const job = jobNumbered(number);
  if (job) return jobLink(job);
  return number < 0 ? 'a fence from outside the trace' : `job ${number}, which is not on this page`;
}

/** @param {Job} job @returns {import('./row.js').Fact[]} */
function delayFacts(job) {
  const atLeast = (/** @type {boolean} */ open) => (open ? 'at least ' : '');
  const unfinished = job.fate === Fate.unfinished;
  const stillQueued = unfinished && job.run === null;
  /** @type {import('./row.js').Fact[]} */
  const facts = [];
  if (job.queued !== null && (job.run !== null || unfinished)) {
    const length = (job.run ?? job.waitsTo) - job.queued;
    facts.push(['In the queue', atLeast(stillQueued) + duration(length)]);
  }
  if (job.blocked) facts.push(['Blocked', atLeast(stillQueued) + duration(job.blocked)]);
  else facts.push(['Blocked', job.blocked === null ? 'unknown' : 'no']);
  if (job.run !== null && job.fate !== Fate.inDoubt) {
    const bound = job.startInDoubt ? 'at most ' : atLeast(!hasStarted(job));
    facts.push(['Behind others', bound + duration(job.from - job.run)]);
  }
  if (hasStarted(job)) {
    facts.push(['Executed', atLeast(unfinished || job.startInDoubt) + duration(job.to - job.from)]);
  }
  return facts;
}

/** @param {Job} job @returns {import('./row.js').Finding} */
export function jobFinding(job) {
  const [from, to] = hasStarted(job) ? [job.from, job.to] : [job.waitsFrom, job.waitsTo];
  const when = (/** @type {number | null} */ time) =>
    time === null ? 'not in the trace' : instant(time);
  /** @type {import('./row.js').Fact[]} */
  const facts = [['Submitted by', taskLink(job.task, job.waitsFrom)]];
  if (job.client) facts.push(['Client', job.client]);
  facts.push(["Kernel's id", job.id], ...timeFacts(from, from));
  if (job.fate !== Fate.done) facts.push(['State', jobState(job)]);
  if (job.needs.length > 0) facts.push(['Depends on', ...job.needs.map(dependencyValue)]);
  facts.push(
    ...delayFacts(job),
    ['Queued at', when(job.queued)],
    ['Run at', when(job.run)],
    ['Done at', when(job.done)],
  );
  const earliest = job.blocked ? neededJobs(job).map((other) => other.from) : [];
  return {
    title: `${textAt(job.ring)}: job ${job.number}`,
    row: `ring ${job.ring}`,
    from,
    to,
    facts,
    job,
    contextFrom: Math.min(job.waitsFrom, ...earliest),
  };
}
