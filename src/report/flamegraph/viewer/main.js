// Starts the page, and takes the user's input.
import { element, fillTooltip, setUpMenu, setUpToggle, showReports } from '../../page/dom.js';
import { setUpTheme } from '../../page/theme.js';
import { isDifference, profile } from './data.js';
import { describeEvent, frameFacts, showLegend } from './facts.js';
import { arrange, canvas, draw, frameAt, scroller } from './painter.js';
import { search, searchBox } from './search.js';
import { WIDTHS, chooseAmounts, chooseStacks, view } from './view.js';

function showAmounts() {
  chooseAmounts();
  element('subtitle').textContent = describeEvent();
  search();
  arrange();
}

function showStacks() {
  chooseStacks();
  showAmounts();
  scroller.scrollTop = scroller.scrollHeight;
}

/** @param {import('./tree.js').Frame | undefined} frame */
function zoomTo(frame) {
  if (!frame) return;
  view.focus = frame;
  fillTooltip(null);
  arrange();
  if (!frame.parent) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target === searchBox;
  if (event.key === 'Escape' && !typing) zoomTo(view.root);
  if (event.key !== '/' || typing) return;
  event.preventDefault();
  searchBox.focus();
}

setUpMenu(
  'event',
  profile.events.map(({ name }) => name),
  showStacks,
);
setUpMenu('command', profile.commands.slice(1), showAmounts);
setUpMenu('widths', isDifference ? WIDTHS : [], showAmounts);
setUpToggle('invert', showStacks);
showReports(profile.notes);
showLegend();
showStacks();
setUpTheme(draw);

canvas.addEventListener('click', (event) => zoomTo(frameAt(event.offsetX, event.offsetY)));
canvas.addEventListener('pointermove', (event) => {
  const frame = frameAt(event.offsetX, event.offsetY);
  canvas.style.cursor = frame ? 'pointer' : '';
  fillTooltip(frame ? frameFacts(frame) : null, event.clientX, event.clientY);
});
canvas.addEventListener('pointerleave', () => fillTooltip(null));
element('reset').addEventListener('click', () => zoomTo(view.root));
searchBox.addEventListener('input', () => {
  search();
  draw();
});
addEventListener('keydown', onKey);
scroller.addEventListener('scroll', draw);
new ResizeObserver(arrange).observe(scroller);
