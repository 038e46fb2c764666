// The colours, which style sheets define, and their legend.
import { element } from './dom.js';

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
export function addToLegend(title, entries) {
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
