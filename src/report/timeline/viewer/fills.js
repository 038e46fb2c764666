// Which colour stands for what, and the legend that says so.
import { duration } from '../../page/numbers.js';
import { addToLegend } from '../../page/theme.js';
import { hasTable, idsOf, trace } from './data.js';

/** @param {number} load */
export const loadFill = (load) => `load-${load < 4 ? Math.round(load) : load < 8 ? 4 : 5}`;

/** @param {number} task */
export const taskFill = (task) => ['task-a', 'task-b', 'task-c', 'task-d'][task & 3];

// By Change.
export const CHANGE_NAMES = ['sleep', 'wakeup', 'fork', 'migrate in', 'migrate out', 'other'];
export const CHANGE_FILLS = ['sleep', 'wakeup', 'fork', 'in', 'out', 'line'];

export function showLegend() {
  if (trace.cpus.some((cpu) => hasTable('runs', cpu))) {
    addToLegend(
      'Load',
      ['0', '1', '2', '3', '4–7', '8+'].map((text, i) => [text, `load-${i}`]),
    );
    addToLegend(
      'Last event',
      CHANGE_NAMES.slice(0, -1).map((text, i) => [text, CHANGE_FILLS[i]]),
    );
  }
  addToLegend('Threads', [
    ['running', 'running'],
    ['waiting', 'waiting'],
    [`waiting ≥ ${duration(trace.longWait)}`, 'long'],
    ['unknown', 'unknown'],
    ['followed', 'follow'],
    ['event', 'triangle'],
    ['several events', 'diamond'],
  ]);
  if (idsOf('jobs').length > 0) {
    addToLegend('Jobs', [
      ['executing', 'running'],
      ['unfinished', 'busy'],
      ['waiting', 'waiting'],
      ['was blocked', 'blocked'],
    ]);
  }
}
