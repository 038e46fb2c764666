// The top of the page: the counts, the findings that matter most, and the warnings.
import { element, showReports, textElement } from '../../page/dom.js';
import { amountTexts, duration, percent, plural } from '../../page/numbers.js';
import { cpuFinding } from './cpu_row.js';
import { hasTable, table, textAt, trace } from './data.js';
import { taskName } from './format.js';
import { busyTime } from './gpu_row.js';
import { jobLink } from './job_facts.js';
import { Fate, jobAt, jobsWhere, rings } from './jobs.js';
import { rankedTasks } from './layout.js';
import { goToTask, valueElement } from './panel.js';
import { waitFinding } from './thread_row.js';

const MOST_COUNTS = 12;

/** @typedef {{title: string, figure: string, link: import('./row.js').Link}} Highlight */

/** @template T @param {Iterable<T>} items @param {(item: T) => number} size Over 0 to count. */
function largest(items, size) {
  let [best, most] = [/** @type {T | undefined} */ (undefined), 0];
  for (const item of items) if (size(item) > most) [best, most] = [item, size(item)];
  return best;
}

/** @returns {Generator<Highlight>} */
function* schedulerHighlights() {
  const [wait] = trace.waits;
  if (wait && wait.length >= trace.longWait) {
    const link = { text: taskName(wait.task, wait.time), find: () => waitFinding(wait) };
    yield { title: 'Longest wait', figure: duration(wait.length), link };
  }
  const { cpu, time, load } = trace.peak;
  if (load > 1) {
    const link = { text: `CPU ${cpu}`, find: () => cpuFinding(cpu, time) };
    yield { title: 'Highest load', figure: plural(load, 'task'), link };
  }
  const [task] = rankedTasks;
  if (trace.tasks[task]?.focus && trace.tasks[task].run > 0) {
    const link = { text: taskName(task), task };
    yield { title: 'Ran longest', figure: duration(trace.tasks[task].run), link };
  }
}

/** @returns {Generator<Highlight>} */
function* gpuHighlights() {
  const ring = largest(rings, busyTime);
  if (ring !== undefined) {
    const share = percent(Math.min(busyTime(ring) / trace.length, 1));
    const figure = hasTable('gaps', ring) ? `at least ${share}` : share;
    yield { title: 'Busiest ring', figure, link: { text: textAt(ring), row: `ring ${ring}` } };
  }
  const mostBlocked = rings.flatMap((each) => {
    const { blocked } = table('jobs', each);
    const i = largest(blocked.keys(), (row) => blocked[row]);
    return i === undefined ? [] : [jobAt(each, i)];
  });
  const blocked = largest(mostBlocked, (job) => job.blocked ?? 0);
  if (blocked?.blocked) {
    yield { title: 'Blocked longest', figure: duration(blocked.blocked), link: jobLink(blocked) };
  }
  const unfinished = rings.flatMap((each) =>
    jobsWhere(each, (jobs, i) => jobs.fate[i] === Fate.unfinished),
  );
  if (unfinished.length > 0) {
    const longest = largest(unfinished, (job) => job.to - job.from) ?? unfinished[0];
    yield { title: 'Unfinished', figure: plural(unfinished.length, 'job'), link: jobLink(longest) };
  }
}

/** @param {Highlight} highlight */
function highlightElement({ title, figure, link }) {
  const item = document.createElement('li');
  const button = valueElement(link, goToTask);
  button.title = link.text;
  item.append(textElement('span', `${title} `), textElement('strong', figure), button);
  return item;
}

/** @param {string} figure @param {string} name @returns {HTMLElement} */
function countElement(figure, name) {
  const item = document.createElement('li');
  item.append(textElement('strong', figure), ` ${name}`);
  return item;
}

function countElements() {
  const items = trace.counts.slice(0, MOST_COUNTS).map(({ name, unit, value, remark }) => {
    if (value === null) return countElement(remark, name);
    return countElement(amountTexts(value, unit)[0], remark ? `${name} (${remark})` : name);
  });
  const more = trace.counts.length - MOST_COUNTS;
  if (more > 0) items.push(textElement('li', `and ${more} more in the report`));
  return items;
}

function describeTrace() {
  const own = rankedTasks.filter((task) => trace.tasks[task].focus).length;
  const sizes = Object.entries({
    CPU: trace.cpus.length,
    thread: own,
    'other thread': rankedTasks.length - own,
    'GPU job': rings.reduce((sum, ring) => sum + table('jobs', ring).time.length, 0),
  });
  const parts = sizes.filter(([, count]) => count > 0).map(([noun, count]) => plural(count, noun));
  return [duration(trace.length), ...parts].join(' · ');
}

export function showSummary() {
  element('subtitle').textContent = describeTrace();
  element('counts').append(...countElements());
  element('highlights').append(
    ...[...schedulerHighlights(), ...gpuHighlights()].map(highlightElement),
  );
  showReports(trace.notes);
}
