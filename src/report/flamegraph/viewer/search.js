// Marks the functions whose name or object has the text that was typed, and adds them up.
import { element } from '../../page/dom.js';
import { plural } from '../../page/numbers.js';
import { profile } from './data.js';
import { weightText } from './facts.js';
import { weightsOf } from './tree.js';
import { view } from './view.js';

export const searchBox = /** @type {HTMLInputElement} */ (element('search'));

/** @param {string[]} names A function's name and its object. @param {string} query */
function isMatch([name, object], query) {
  // A folder's name would match every function of a program.
  const shown = query.includes('/') ? object : object.slice(object.lastIndexOf('/') + 1);
  return name.toLowerCase().includes(query) || shown.toLowerCase().startsWith(query);
}

export function search() {
  const query = searchBox.value.trim().toLowerCase();
  view.matches = query ? profile.functions.map((names) => isMatch(names, query)) : [];
  element('found').textContent = '';
  if (!query) return;
  // A stack counts once, however many of its frames match.
  const found = new Set();
  const stacks = view.root.stacks.filter(({ frames, weights }) => {
    if (weights[0] + weights[view.command] === 0) return false;
    const matching = frames.filter((code) => view.matches[code]);
    for (const code of matching) found.add(code);
    return matching.length > 0;
  });
  element('found').textContent =
    found.size > 0
      ? `${plural(found.size, 'function')}: ${weightText(weightsOf(stacks))}`
      : 'No function matches';
}
