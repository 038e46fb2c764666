// Why a task waited: the queues that it was in, and who had those CPUs meanwhile.
import { duration } from '../../page/numbers.js';
import { State, rowBefore, table, trace } from './data.js';
import { taskName } from './format.js';

/** @typedef {{cpu: number, from: number, to: number}} Stay */

/** @param {number} task @param {number} from @param {number} to */
export function staysOf(task, from, to) {
  /** @type {Stay[]} */
  const found = [];
  for (const cpu of trace.cpus) {
    const stays = table('stays', cpu);
    for (let i = rowBefore(stays, from - 1) + 1; stays.time[i] < to; i++) {
      if (stays.task[i] !== task) continue;
      found.push({ cpu, from: stays.time[i], to: stays.time[i] + stays.span[i] });
    }
  }
  return found.sort((a, b) => a.from - b.from);
}

/** @param {Stay[]} stays @returns {import('./row.js').Value[]} The longest first. */
function holdersDuring(stays) {
  /** @type {Map<number | string, {length: number, last: number}>} By task, or else in words. */
  const holders = new Map();
  for (const { cpu, from, to } of stays) {
    const runs = table('runs', cpu);
    for (let i = Math.max(rowBefore(runs, from), 0); runs.time[i] < to; i++) {
      const end = Math.min(runs.time[i] + runs.span[i], to);
      const length = end - Math.max(runs.time[i], from);
      if (length <= 0) continue;
      const nobody = runs.state[i] === State.idle ? 'an idle CPU' : 'unknown';
      const holder = runs.state[i] === State.running ? runs.task[i] : nobody;
      holders.set(holder, { length: (holders.get(holder)?.length ?? 0) + length, last: end - 1 });
    }
  }
  return [...holders]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([task, { length, last }]) =>
      typeof task === 'string'
        ? { text: task, note: duration(length) }
        : { text: taskName(task, last), note: duration(length), task },
    );
}

/** @param {Stay[]} stays @param {number} length The wait's. @returns {import('./row.js').Fact[]} */
export function queueFacts(stays, length) {
  if (stays.length === 0) return [['Queued on', 'unknown']];
  /** @type {import('./row.js').Value[]} */
  const queues = stays.map(({ cpu, from, to }) => ({
    text: `CPU ${cpu}`,
    note: duration(to - from),
    row: `cpu ${cpu}`,
  }));
  const rest = stays.reduce((left, { from, to }) => left - (to - from), length);
  if (rest > 0) queues.push({ text: 'unknown', note: duration(rest) });
  return [
    ['Queued on', ...queues],
    ['Behind', ...holdersDuring(stays)],
  ];
}
