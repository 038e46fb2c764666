// The marked regions under a thread's row, with a lane for each depth.
import { idsOf, rowAt, table, textAt } from './data.js';
import { taskFill } from './fills.js';
import { Coverage, labelSlice, rowsInView, stack } from './painter.js';
import { taskLink, timeFacts } from './row.js';
import { nsPerPixel } from './view.js';

export const REGION_HEIGHT = 15;
const DEPTHS = 64; // A table's id is its task times this, plus its depth.
const REGION_FILLS = 4;

/** @type {Map<number, number>} */
const depthsByTask = new Map();
for (const id of idsOf('regions')) {
  const task = Math.floor(id / DEPTHS);
  depthsByTask.set(task, Math.max(depthsByTask.get(task) ?? 0, (id % DEPTHS) + 1));
}

/** @param {number} task */
export const regionDepths = (task) => depthsByTask.get(task) ?? 0;

/** @param {number} task @param {number} top */
export function paintRegions(task, top) {
  for (let depth = 0; depth < regionDepths(task); depth++) {
    const calls = table('regions', task * DEPTHS + depth);
    const y = top + depth * REGION_HEIGHT;
    const layers = Array.from({ length: REGION_FILLS }, () => new Coverage());
    const [first, last] = rowsInView(calls);
    const endOf = (/** @type {number} */ i) => calls.time[i] + calls.span[i];
    for (let i = first; i < last; i++) {
      layers[calls.name[i] % REGION_FILLS].add(calls.time[i], endOf(i));
    }
    stack(
      layers.map((layer, i) => [taskFill(i), layer]),
      y,
      REGION_HEIGHT - 1,
    );
    for (let i = first; i < last; i++) {
      const name = calls.name[i];
      labelSlice(() => textAt(name), taskFill(name), calls.time[i], endOf(i), y + 7);
    }
  }
}

/**
 * @param {number} task @param {number} time @param {number} y From the top of the first lane.
 * @returns {import('./row.js').Finding | null}
 */
export function findRegion(task, time, y) {
  const depth = Math.min(Math.floor(y / REGION_HEIGHT), regionDepths(task) - 1);
  const calls = table('regions', task * DEPTHS + depth);
  const i = rowAt(calls, time, 2 * nsPerPixel());
  if (i < 0) return null;
  const from = calls.time[i];
  const to = from + calls.span[i];
  return {
    title: `Region ${textAt(calls.name[i])}`,
    row: `task ${task}`,
    task,
    from,
    to,
    facts: [['Task', taskLink(task, from)], ...timeFacts(from, to)],
  };
}
