// Starts the page.
import { element, setUpMenu, setUpToggle, showReports, textElement } from '../../page/dom.js';
import { plural } from '../../page/numbers.js';
import { setUpTheme } from '../../page/theme.js';
import { comparison } from './data.js';
import { eventElements } from './event.js';
import { parameterNames } from './sweeps.js';

const searchBox = /** @type {HTMLInputElement} */ (element('search'));

/** @type {WeakMap<Element, import('./data.js').Row>} */
const rowOf = new WeakMap();

// A wildcard can name a thousand events, so each is drawn only when it comes near the screen.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const row = rowOf.get(target);
      if (!isIntersecting || !row || !target.classList.replace('pending', 'drawn')) continue;
      target.append(...eventElements(row));
    }
  },
  { root: element('events'), rootMargin: '6000px' },
);

function showEvents() {
  const query = searchBox.value.trim().toLowerCase();
  const rows = comparison.rows.filter(({ label }) => label.toLowerCase().includes(query));
  watcher.disconnect();
  const articles = rows.map((row) => {
    const article = document.createElement('article');
    article.className = 'pending';
    article.append(textElement('h2', row.label));
    rowOf.set(article, row);
    watcher.observe(article);
    return article;
  });
  element('events').replaceChildren(...articles);
  if (rows.length === 0) element('events').append(textElement('p', 'There is no such event.'));
}

function showGates() {
  const failed = comparison.gates.filter(({ passed }) => !passed);
  for (const { text } of failed) {
    element('gates').appendChild(textElement('li', text)).className = 'failed';
  }
  const passed = comparison.gates.length - failed.length;
  if (passed > 0) element('gates').append(textElement('li', `${plural(passed, 'check')} passed`));
}

const baseline = comparison.baselineFile || comparison.commands[0].name;
element('subtitle').textContent = `The baseline is ${baseline}`;
element('key').textContent = comparison.legend;
showGates();
showReports(comparison.notes);
// The plots take their colours from the style sheet, and need no drawing again.
setUpTheme(() => {});
setUpMenu(
  'parameter',
  parameterNames.map((name) => `Over ${name}`),
  showEvents,
);
setUpToggle('from-zero', showEvents);
searchBox.addEventListener('input', showEvents);
showEvents();
