// The mouse and the keys.
import { element } from '../../page/dom.js';
import { trace } from './data.js';
import { pinnedRow, rearrange, redraw, scroller } from './frame.js';
import { layout } from './layout.js';
import { canvas } from './painter.js';
import { follow, select, showTooltip } from './panel.js';
import { HEAD_HEIGHT, pan, showAround, showRange, timeOf, view, zoom } from './view.js';

const DRAG_THRESHOLD = 4;

/** @type {{x: number, y: number, moved: boolean} | null} */
let drag = null;
/** @type {number | null} Where in the plot the pointer is. Keys zoom around it. */
let pointerX = null;

/** @param {MouseEvent} event */
function locate(event) {
  const bounds = canvas.getBoundingClientRect();
  const x = event.clientX - bounds.left - view.gutter;
  const inHead = event.clientY - bounds.top < HEAD_HEIGHT;
  const y = event.clientY - bounds.top + (inHead ? 0 : scroller.scrollTop);
  const rows = inHead ? [pinnedRow()] : layout.rows;
  const row = rows.find(({ top, height }) => y >= top && y < top + height);
  const find = () => (x >= 0 && row?.find?.(timeOf(x), y - row.top)) || null;
  return { x, row, find };
}

/** @param {PointerEvent} event */
function onPointerMove(event) {
  if (drag) {
    const [dx, dy] = [drag.x - event.clientX, drag.y - event.clientY];
    if (!drag.moved && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
    drag = { x: event.clientX, y: event.clientY, moved: true };
    pan(dx);
    scroller.scrollTop += dy;
    canvas.style.cursor = 'grabbing';
    showTooltip(null);
    redraw();
    return;
  }
  const { x, row, find } = locate(event);
  pointerX = x < 0 ? null : x;
  canvas.style.cursor = row?.toggle || (x < 0 && row?.task !== undefined) ? 'pointer' : '';
  canvas.title = x < 0 && row ? row.label : '';
  showTooltip(find(), event.clientX, event.clientY);
}

/** @param {PointerEvent} event */
function onPointerUp(event) {
  const clicked = drag && !drag.moved;
  drag = null;
  canvas.style.cursor = '';
  if (!clicked) return;
  const { x, row, find } = locate(event);
  if (row?.toggle) {
    row.toggle();
    rearrange();
  } else if (x < 0 && row?.task !== undefined) {
    follow(row.task === view.followed ? -1 : row.task);
  } else {
    select(find());
    showTooltip(null);
  }
}

/** @param {WheelEvent} event */
function onWheel(event) {
  const { x } = locate(event);
  showTooltip(null);
  if (x < 0) return;
  event.preventDefault();
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX * pixels);
  else zoom(Math.exp((event.deltaY * pixels) / 400), x);
  redraw();
}

function fitSelection() {
  if (view.selection) showAround(view.selection.from, view.selection.to);
  redraw();
}

function showWhole() {
  showRange(0, trace.length);
  redraw();
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  w: () => zoom(1 / 1.5, pointerX ?? view.width / 2),
  s: () => zoom(1.5, pointerX ?? view.width / 2),
  a: () => pan(-view.width / 8),
  d: () => pan(view.width / 8),
  f: fitSelection,
  0: showWhole,
  '/': () => element('search').focus(),
  escape() {
    follow(-1);
    select(null);
  },
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const action = KEYS[event.key.toLowerCase()];
  const typing = event.target instanceof HTMLInputElement;
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  showTooltip(null);
  redraw();
}

export function setUpInput() {
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, y: event.clientY, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener('pointermove', onPointerMove);
  canvas.addEventListener('pointerup', onPointerUp);
  canvas.addEventListener('pointercancel', () => (drag = null));
  canvas.addEventListener('pointerleave', () => {
    pointerX = null;
    showTooltip(null);
  });
  canvas.addEventListener('dblclick', fitSelection);
  canvas.addEventListener('wheel', onWheel, { passive: false });
  addEventListener('keydown', onKey);
  element('reset').addEventListener('click', showWhole);
  element('unfollow').addEventListener('click', () => follow(-1));
}
