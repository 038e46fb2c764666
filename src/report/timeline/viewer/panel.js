// The tooltip, the details, and where their links lead.
// What they show is only ever inserted as text.
import { element, fillTooltip, textElement } from '../../page/dom.js';
import { rowBefore, table } from './data.js';
import { taskName } from './format.js';
import { redraw, reveal } from './frame.js';
import { fitPanesToSelection } from './panes.js';
import { showAround, view } from './view.js';

/** @typedef {import('./row.js').Finding} Finding */

const TOOLTIP_VALUES = 6;
const DETAILS_VALUES = 1000;

/** @param {number} task -1 to follow none. */
export function follow(task) {
  view.followed = task;
  element('unfollow').hidden = task < 0;
  element('unfollow').textContent = `Following ${taskName(task)} ×`;
  redraw();
}

/**
 * Follows a task, and moves to it unless some of it is in view.
 * @param {number} task
 */
export function goToTask(task) {
  follow(task);
  const slices = table('slices', task);
  const endOf = (/** @type {number} */ i) => slices.time[i] + slices.span[i];
  const inView = endOf(rowBefore(slices, view.to)) > view.from;
  if (!inView && slices.time.length > 0) showAround(slices.time[0], endOf(slices.time.length - 1));
}

/** @param {Finding} finding */
export function goTo(finding) {
  showAround(finding.contextFrom ?? finding.from, finding.to);
  select(finding);
  // A followed task is always in view.
  if (finding.task !== undefined && finding.task >= 0) follow(finding.task);
  else reveal(finding.row);
  if (finding.contextRow) reveal(finding.contextRow);
}

/** @param {string} tag @param {import('./row.js').Link} link */
export function labelled(tag, { text, note }) {
  const made = textElement(tag, text);
  if (note) made.append(' ', textElement('small', note));
  return made;
}

/** @param {import('./row.js').Value} value @param {(task: number) => void} toTask */
export function valueElement(value, toTask = follow) {
  if (typeof value === 'string') return textElement('div', value);
  const { task, row, find } = value;
  if (task === undefined && !row && !find) return labelled('div', value);
  const link = labelled('button', value);
  link.className = 'link';
  link.addEventListener('click', () => {
    if (task !== undefined) toTask(task);
    if (row) reveal(row);
    if (find) goTo(find());
  });
  return link;
}

/** @param {Finding} finding @param {number} most Values of one fact. */
function findingElements(finding, most) {
  const list = document.createElement('dl');
  for (const [name, ...values] of finding.facts) {
    const cell = document.createElement('dd');
    cell.append(...values.slice(0, most).map((value) => valueElement(value)));
    if (values.length > most) cell.append(`and ${values.length - most} more`);
    list.append(textElement('dt', name), cell);
  }
  return [textElement('h2', finding.title), list];
}

/** @param {Finding | null} finding */
export function select(finding) {
  view.selection = finding;
  element('details').replaceChildren(...(finding ? findingElements(finding, DETAILS_VALUES) : []));
  element('side').scrollTop = 0;
  fitPanesToSelection();
}

/** @param {Finding | null} finding */
export function showTooltip(finding, x = 0, y = 0) {
  fillTooltip(finding && findingElements(finding, TOOLTIP_VALUES), x, y);
}
