// What a search finds: tasks, GPU jobs and rings, and events.
import { duration, plural } from '../../page/numbers.js';
import { idsOf, table, textAt, trace } from './data.js';
import { namesOf, taskName } from './format.js';
import { jobLink } from './job_facts.js';
import { jobAt, jobNumbered, rings } from './jobs.js';
import { rankedTasks } from './layout.js';
import { markFinding } from './marks.js';

/** @typedef {() => import('./row.js').Link} Match Only those that are shown get their text. */

/** @param {string} query @returns {Match[]} */
function matchingTasks(query) {
  // The reports write cc1:25437, but a name such as kworker/0:1 has a colon of its own.
  const [, name, id] = /^(.*)[: ](\d+)$/.exec(query) ?? [];
  const fit = (/** @type {number} */ task) => {
    const { pid, tid } = trace.tasks[task];
    const names = namesOf(task).map((each) => each.toLowerCase());
    if (id !== undefined && names.some((each) => each.includes(name))) {
      if (`${tid}` === id) return 3;
      if (`${tid}`.startsWith(id) || `${pid}` === id) return 1;
    }
    if (names.includes(query) || `${tid}` === query) return 2;
    return Number(`${pid}` === query || names.some((each) => `${each} ${tid}`.includes(query)));
  };
  const fits = rankedTasks.map((task) => ({ task, fit: fit(task) }));
  // A report may know a task by a name that the page lacks, such as one from its last moment.
  if (query.endsWith(`:${id}`) && fits.every((each) => each.fit < 2)) {
    for (const each of fits) if (`${trace.tasks[each.task].tid}` === id) each.fit ||= 0.5;
  }
  return fits
    .filter((each) => each.fit > 0)
    .sort((a, b) => b.fit - a.fit)
    .map(({ task }) => () => {
      const former = namesOf(task).slice(0, -1);
      const was = former.find((each) => each.toLowerCase().includes(name ?? query));
      const text = taskName(task) + (was ? ` (was ${was})` : '');
      return { text, note: `ran ${duration(trace.tasks[task].run)}`, task };
    });
}

/** @param {string} query @returns {Match[]} */
function matchingJobs(query) {
  const number = /^(?:job ?)?(\d+)$/.exec(query)?.[1];
  const job = number === undefined ? null : jobNumbered(Number(number));
  if (job) return [() => jobLink(job)];
  return rings
    .filter((ring) => query === 'job' || textAt(ring).toLowerCase().includes(query))
    .flatMap((ring) =>
      Array.from(table('jobs', ring).time, (_, i) => () => jobLink(jobAt(ring, i))),
    );
}

/**
 * One of the events of a name, with links to its neighbours.
 * @param {{task: number, i: number}[]} events
 * @param {number} n
 * @returns {import('./row.js').Finding}
 */
function eventAmong(events, n) {
  const finding = markFinding(events[n].task, events[n].i);
  const step = (/** @type {string} */ text, /** @type {number} */ to) =>
    to in events ? [{ text, find: () => eventAmong(events, to) }] : [];
  const place = `${n + 1} of ${events.length}`;
  finding.facts.unshift(['Event', place, ...step('next', n + 1), ...step('previous', n - 1)]);
  return finding;
}

/** @param {number} name */
function eventsNamed(name) {
  const events = [];
  for (const task of idsOf('marks')) {
    const marks = table('marks', task);
    for (let i = 0; i < marks.name.length; i++) {
      if (marks.name[i] === name) events.push({ task, i, time: marks.time[i] });
    }
  }
  return events.sort((a, b) => a.time - b.time);
}

/** @type {Map<number, number>} How many events have each name. */
const eventCounts = new Map();

/** @param {string} query @returns {Match[]} */
function matchingEvents(query) {
  for (const task of eventCounts.size === 0 ? idsOf('marks') : []) {
    for (const name of table('marks', task).name) {
      eventCounts.set(name, (eventCounts.get(name) ?? 0) + 1);
    }
  }
  return [...eventCounts]
    .filter(([name]) => textAt(name).toLowerCase().includes(query))
    .map(([name, count]) => () => ({
      text: textAt(name),
      note: plural(count, 'event'),
      find: () => eventAmong(eventsNamed(name), 0),
    }));
}

/**
 * The best of each kind, so that thousands of one cannot hide the others.
 * @param {string} query In lower case.
 * @param {number} most
 */
export function matchesOf(query, most) {
  const kinds = [matchingTasks(query), matchingEvents(query), matchingJobs(query)];
  const share = Math.floor(most / kinds.filter((kind) => kind.length > 0).length);
  const links = kinds.flatMap((kind) => kind.slice(0, share)).map((match) => match());
  return { links, more: kinds.reduce((sum, kind) => sum + kind.length, 0) - links.length };
}
