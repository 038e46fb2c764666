// The parts that every page has. What they show is only ever inserted as text.
import { plural } from './numbers.js';

/** @typedef {{text: string, warning: boolean}} Note */

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id Of a script element that holds JSON. */
export const pageData = (id) => JSON.parse(element(id).textContent ?? '');

/** @param {string} tag @param {string} text */
export function textElement(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @param {string} title @param {string[][]} facts Pairs of a name and a value, unless it is empty. */
export function factElements(title, facts) {
  const list = document.createElement('dl');
  for (const [name, value] of facts) {
    if (value) list.append(textElement('dt', name), textElement('dd', value));
  }
  return [textElement('h2', title), list];
}

/** @param {HTMLElement[] | null} contents Null hides it. */
export function fillTooltip(contents, x = 0, y = 0) {
  const tooltip = element('tooltip');
  tooltip.hidden = !contents;
  if (!contents) return;
  tooltip.replaceChildren(...contents);
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const place = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ end) =>
    `${Math.max(at + 14 + size > end ? at - 14 - size : at + 14, 0)}px`;
  tooltip.style.left = place(x, width, innerWidth);
  tooltip.style.top = place(y, height, innerHeight);
}

/**
 * Fills a menu, which is hidden if it leaves no choice.
 * @param {string} id
 * @param {string[]} labels
 * @param {() => void} changed
 */
export function setUpMenu(id, labels, changed) {
  const menu = /** @type {HTMLSelectElement} */ (element(id));
  menu.append(...labels.map((label) => new Option(label)));
  menu.hidden = labels.length < 2;
  menu.addEventListener('change', changed);
}

/** @param {string} id Of a menu. */
export const choiceIn = (id) => /** @type {HTMLSelectElement} */ (element(id)).selectedIndex;

/** @param {string} id */
export const isPressed = (id) => element(id).getAttribute('aria-pressed') === 'true';

/** @param {string} id Of a button. @param {() => void} changed */
export function setUpToggle(id, changed) {
  element(id).addEventListener('click', () => {
    element(id).setAttribute('aria-pressed', `${!isPressed(id)}`);
    changed();
  });
}

/**
 * Lists the warnings, and lets the Report button unfold the printed report.
 * @param {Note[]} notes
 */
export function showReports(notes) {
  const warnings = notes.filter(({ warning }) => warning);
  element('warnings').append(...warnings.map(({ text }) => textElement('li', `Warning: ${text}`)));

  const [reports, button] = [element('reports'), element('unfold')];
  const others = notes.length - warnings.length;
  reports.textContent = (reports.textContent ?? '').replace(/^\n+/, '').trimEnd();
  if (others > 0) button.append(` and ${plural(others, 'note')}`);
  button.addEventListener('click', () => {
    reports.hidden = !reports.hidden;
    button.setAttribute('aria-expanded', `${!reports.hidden}`);
  });
}
