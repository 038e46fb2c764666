// The colours, which style.css defines, and their legend.
import { element, hasTable, idsOf, trace } from './data.js';
import { duration } from './format.js';

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} name */
export function colour(name) {
  let value = colours.get(name);
  if (!value) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    colours.set(name, value);
  }
  return value;
}

/**
 * The colour of text on a fill.
 * @param {string} fill
 */
export function inkOn(fill) {
  const [red, green, blue] = [1, 3, 5].map((i) => parseInt(colour(fill).slice(i, i + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 130 ? '#000' : '#fff';
}

/** @param {number} load */
export const loadFill = (load) => `load-${load < 4 ? Math.round(load) : load < 8 ? 4 : 5}`;

/** @param {number} task */
export const taskFill = (task) => ['task-a', 'task-b', 'task-c', 'task-d'][task & 3];

// By Change.
export const CHANGE_NAMES = ['sleep', 'wakeup', 'fork', 'migrate in', 'migrate out', 'other'];
export const CHANGE_FILLS = ['sleep', 'wakeup', 'fork', 'in', 'out', 'line'];

/**
 * Follows the system's theme until the button is pressed.
 * @param {() => void} changed
 */
export function setUpTheme(changed) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const choose = (/** @type {boolean | undefined} */ dark) => {
    document.documentElement.classList.toggle('dark', dark);
    colours.clear();
    changed();
  };
  system.addEventListener('change', () => choose(system.matches));
  element('theme').addEventListener('click', () => choose(undefined));
  choose(system.matches);
}

/** @param {string} title @param {string[][]} entries Pairs of a label and a fill or a shape. */
function addToLegend(title, entries) {
  const group = document.createElement('div');
  const heading = document.createElement('b');
  heading.textContent = title;
  group.append(heading);
  for (const [label, look] of entries) {
    const entry = document.createElement('span');
    const swatch = document.createElement('i');
    swatch.className = look;
    swatch.style.setProperty('--fill', `var(--${look})`);
    entry.append(swatch, label);
    group.append(entry);
  }
  element('legend').append(group);
}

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
