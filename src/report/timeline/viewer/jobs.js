// The GPU jobs of all rings, as objects.
import { idsOf, table, textAt } from './data.js';

export const Fate = { done: 0, unfinished: 1, inDoubt: 2 };

/**
 * What the trace does not show is null.
 * @typedef {object} Job
 * @property {number} number
 * @property {number} ring
 * @property {number} task
 * @property {string} client
 * @property {string} id The kernel's.
 * @property {number} fate
 * @property {number} waitsFrom
 * @property {number} waitsTo
 * @property {number} from It executed from here, unless `to` is the same.
 * @property {number} to
 * @property {boolean} startInDoubt It may have executed before `from` too.
 * @property {number | null} queued
 * @property {number | null} run
 * @property {number | null} done
 * @property {number | null} blocked For how long.
 * @property {number[]} needs Job numbers, or -1 for a fence that is no known job's.
 */

export const rings = [...new Set([...idsOf('jobs'), ...idsOf('gaps')])].sort((a, b) =>
  textAt(a).localeCompare(textAt(b)),
);

/** @param {number} ring @param {number} i @returns {Job} */
export function jobAt(ring, i) {
  const jobs = table('jobs', ring);
  const waitsFrom = jobs.time[i] - jobs.sinceWaiting[i];
  const at = (/** @type {Float64Array} */ column) => (column[i] < 0 ? null : waitsFrom + column[i]);
  return {
    number: jobs.number[i],
    ring,
    task: jobs.task[i],
    client: textAt(jobs.client[i]),
    id: jobs.context[i] < 0 ? `${jobs.id[i]}` : `fence ${jobs.context[i]}:${jobs.id[i]}`,
    fate: jobs.fate[i],
    waitsFrom,
    waitsTo: waitsFrom + jobs.waited[i],
    from: jobs.time[i],
    to: jobs.time[i] + jobs.span[i],
    startInDoubt: jobs.startInDoubt[i] > 0,
    queued: at(jobs.queued),
    run: at(jobs.run),
    done: at(jobs.done),
    blocked: jobs.blocked[i] < 0 ? null : jobs.blocked[i],
    needs: jobs.needs[i] < 0 ? [] : textAt(jobs.needs[i]).split(' ').map(Number),
  };
}

/**
 * The jobs of a ring that pass a test of their row.
 * @param {number} ring
 * @param {(jobs: import('./data.js').Table<'jobs'>, i: number) => boolean} test
 */
export function jobsWhere(ring, test) {
  const jobs = table('jobs', ring);
  const found = [];
  for (let i = 0; i < jobs.time.length; i++) if (test(jobs, i)) found.push(jobAt(ring, i));
  return found;
}

/** @type {[number, number][] | undefined} Each job's ring and row, by its number. */
let jobPlaces;

/** @param {number} number */
export function jobNumbered(number) {
  if (!jobPlaces) {
    jobPlaces = [];
    for (const ring of rings) {
      for (const [i, each] of table('jobs', ring).number.entries()) jobPlaces[each] = [ring, i];
    }
  }
  return number in jobPlaces ? jobAt(...jobPlaces[number]) : null;
}

/** @param {Job} job */
export const neededJobs = (job) => job.needs.flatMap((number) => jobNumbered(number) ?? []);
