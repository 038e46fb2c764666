// The tooltip and the details. What they show is only ever inserted as text.
import { element } from './data.js';
import { taskName } from './format.js';
import { rearrange, redraw } from './frame.js';
import { view } from './view.js';

/** @typedef {import('./row.js').Finding} Finding */

const TOOLTIP_VALUES = 6;
const DETAILS_VALUES = 1000;

/** @param {string} tag @param {string} text */
export function textElement(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @param {number} task -1 to follow none. */
export function follow(task) {
  view.followed = task;
  element('unfollow').hidden = task < 0;
  element('unfollow').textContent = `Following ${taskName(task)} ×`;
  rearrange();
}

/** @param {import('./row.js').Value} value */
function valueElement(value) {
  if (typeof value === 'string') return textElement('div', value);
  const link = textElement('button', value.text);
  link.addEventListener('click', () => follow(value.task));
  return link;
}

/** @param {Finding} finding @param {number} most Values of one fact. */
function findingElements(finding, most) {
  const list = document.createElement('dl');
  for (const [name, ...values] of finding.facts) {
    const cell = document.createElement('dd');
    cell.append(...values.slice(0, most).map(valueElement));
    if (values.length > most) cell.append(`and ${values.length - most} more`);
    list.append(textElement('dt', name), cell);
  }
  return [textElement('h2', finding.title), list];
}

/** @param {Finding | null} finding */
export function select(finding, row = '') {
  view.selection = finding && { row, from: finding.from, to: finding.to };
  element('details').replaceChildren(...(finding ? findingElements(finding, DETAILS_VALUES) : []));
  redraw();
}

/** @param {Finding | null} finding */
export function showTooltip(finding, x = 0, y = 0) {
  const tooltip = element('tooltip');
  tooltip.hidden = !finding;
  if (!finding) return;
  tooltip.replaceChildren(...findingElements(finding, TOOLTIP_VALUES));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${x + 14 + width > innerWidth ? x - 14 - width : x + 14}px`;
  tooltip.style.top = `${y + 14 + height > innerHeight ? y - 14 - height : y + 14}px`;
}
