// The events on a thread's row: a triangle for one, and a diamond for several at one spot.
import { colour } from '../../page/theme.js';
import { rowBefore, table, textAt } from './data.js';
import { instant } from './format.js';
import { pen, rowsInView } from './painter.js';
import { taskLink, timeFacts } from './row.js';
import { nsPerPixel, xOf } from './view.js';

export const MARK_HEIGHT = 7;
const MARK_REACH = 4; // In pixels, to each side.

/** @param {number} task @param {number} top */
export function paintMarks(task, top) {
  const marks = table('marks', task);
  const [first, last] = rowsInView(marks);
  pen.fillStyle = colour('text');
  pen.beginPath();
  for (let i = first, next; i < last; i = next) {
    const x = xOf(marks.time[i]);
    next = i + 1;
    if (x < 0) continue;
    next = Math.max(next, rowBefore(marks, marks.time[i] + (MARK_REACH - 1) * nsPerPixel()) + 1);
    const several = next > i + 1;
    pen.moveTo(x, top + MARK_HEIGHT + Number(several));
    pen.lineTo(x - 3.5, top + (several ? 4 : 1));
    if (several) pen.lineTo(x, top);
    pen.lineTo(x + 3.5, top + (several ? 4 : 1));
  }
  pen.fill();
}

/** @param {number} task @param {number} i @returns {import('./row.js').Finding} */
export function markFinding(task, i) {
  const marks = table('marks', task);
  const from = marks.time[i];
  const facts = timeFacts(from, from);
  facts.unshift(['Task', taskLink(task, from)]);
  if (marks.cpu[i] >= 0) facts.push(['CPU', `${marks.cpu[i]}`]);
  if (marks.fields[i] >= 0) facts.push(['Fields', textAt(marks.fields[i])]);
  return { title: textAt(marks.name[i]), row: `task ${task}`, task, from, to: from, facts };
}

/** @param {number} task @param {number} time @returns {import('./row.js').Finding | null} */
export function findMarks(task, time) {
  const marks = table('marks', task);
  const reach = MARK_REACH * nsPerPixel();
  const [first, last] = [rowBefore(marks, time - reach) + 1, rowBefore(marks, time + reach)];
  if (first >= last) return first === last ? markFinding(task, first) : null;
  const links = Array.from({ length: last - first + 1 }, (_, n) => ({
    text: `${textAt(marks.name[first + n])} at ${instant(marks.time[first + n])}`,
    find: () => markFinding(task, first + n),
  }));
  return {
    title: `${links.length} events`,
    row: `task ${task}`,
    from: marks.time[first],
    to: marks.time[last],
    facts: [
      ['Task', taskLink(task, marks.time[last])],
      ['Events', ...links],
    ],
  };
}
