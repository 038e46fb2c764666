// The search box, and the menu of the longest waits.
import { element, textElement } from '../../page/dom.js';
import { duration } from '../../page/numbers.js';
import { trace } from './data.js';
import { taskName } from './format.js';
import { matchesOf } from './matches.js';
import { goTo, goToTask, labelled } from './panel.js';
import { waitFinding } from './thread_row.js';

const MOST_MATCHES = 15;
// Events that are drawn as runs, waits or jobs are in the trace, but have no marks to find.
const NO_MATCH = 'No task, job or mark matches. Events drawn as runs or jobs have no marks.';

export function setUpSearch() {
  const input = /** @type {HTMLInputElement} */ (element('search'));
  const list = element('matches');
  /** @type {HTMLElement[]} */
  let choices = [];
  let active = 0;

  const activate = (/** @type {number} */ index) => {
    active = (index + choices.length) % choices.length;
    choices.forEach((choice, i) => choice.setAttribute('aria-selected', `${i === active}`));
    choices[active]?.scrollIntoView({ block: 'nearest' });
    input.setAttribute('aria-activedescendant', choices[active]?.id ?? '');
    input.setAttribute('aria-expanded', `${choices.length > 0}`);
  };
  const choiceOf = (/** @type {import('./row.js').Link} */ link, /** @type {number} */ i) => {
    const choice = labelled('div', link);
    choice.id = `match-${i}`;
    choice.setAttribute('role', 'option');
    choice.addEventListener('click', () => {
      input.blur();
      if (link.find) goTo(link.find());
      else goToTask(link.task ?? -1);
    });
    return choice;
  };
  const showMatches = () => {
    const query = input.value.trim().toLowerCase();
    const { links, more } = query ? matchesOf(query, MOST_MATCHES) : { links: [], more: 0 };
    choices = links.map(choiceOf);
    list.replaceChildren(...choices);
    if (more > 0) list.append(textElement('p', `and ${more} more`));
    if (query && links.length === 0) list.append(textElement('p', NO_MATCH));
    activate(0);
  };

  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ArrowDown: () => activate(active + 1),
    ArrowUp: () => activate(active - 1),
    Enter: () => choices[active]?.click(),
    Escape: () => input.blur(),
  };
  input.addEventListener('keydown', (event) => {
    if (keys[event.key]) event.preventDefault();
    keys[event.key]?.();
  });
  input.addEventListener('input', showMatches);
  input.addEventListener('blur', () => {
    input.value = '';
    showMatches();
  });
  // The box keeps the focus, and so the list stays, until the click is complete.
  list.addEventListener('mousedown', (event) => event.preventDefault());
}

export function setUpWaits() {
  const menu = /** @type {HTMLSelectElement} */ (element('waits'));
  const waits = [...trace.waits, ...trace.otherWaits];
  const options = waits.map(
    ({ task, time, length }) => new Option(`${duration(length)}: ${taskName(task, time)}`),
  );
  const addGroup = (/** @type {string} */ label, /** @type {HTMLElement[]} */ members) => {
    if (members.length === 0) return;
    const group = document.createElement('optgroup');
    group.label = label;
    group.append(...members);
    menu.append(group);
  };
  addGroup('Threads', options.slice(0, trace.waits.length));
  addGroup('Other threads', options.slice(trace.waits.length));
  menu.disabled = waits.length === 0;
  menu.addEventListener('change', () => {
    const wait = waits[menu.selectedIndex - 1];
    // A menu does not report the choice that it shows already.
    menu.selectedIndex = 0;
    menu.blur();
    if (wait) goTo(waitFinding(wait));
  });
}
