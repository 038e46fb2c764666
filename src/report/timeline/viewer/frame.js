// Draws the rows that are on the screen, their names and the time axis.
import { element } from '../../page/dom.js';
import { duration } from '../../page/numbers.js';
import { colour } from '../../page/theme.js';
import { paintMigrations } from './cpu_row.js';
import { instant } from './format.js';
import { paintDependencies } from './gpu_row.js';
import { layOut, layout, unfoldTo } from './layout.js';
import { FONT, box, canvas, fitText, pen, widthOf } from './painter.js';
import { threadRow } from './thread_row.js';
import { AXIS_HEIGHT, HEAD_HEIGHT, WIDE_GUTTER, nsPerPixel, view, xOf } from './view.js';

/** @typedef {(typeof layout.rows)[number]} PlacedRow */

export const scroller = element('scroller');
let frameRequested = false;

export function redraw() {
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    drawFrame();
  });
}

export function redrawIfResized() {
  const { clientWidth, clientHeight } = scroller;
  if (canvas.clientWidth !== clientWidth || canvas.clientHeight !== clientHeight) redraw();
}

export function rearrange() {
  layOut();
  element('extent').style.height = `${layout.height}px`;
  redraw();
}

/** @param {string} key Of a row, which is unfolded and scrolled to unless it is in view. */
export function reveal(key) {
  unfoldTo(key);
  rearrange();
  const row = layout.rows.find((each) => each.key === key);
  if (!row) return;
  const top = row.top - scroller.scrollTop;
  if (top >= HEAD_HEIGHT && top + row.height <= scroller.clientHeight) return;
  scroller.scrollTop = row.top - (HEAD_HEIGHT + scroller.clientHeight - row.height) / 2;
}

/**
 * The followed task is repeated under the axis, so that it can be read beside any other row. Its
 * place is always kept, so that following a task moves nothing.
 * @returns {PlacedRow}
 */
export function pinnedRow() {
  const empty = { key: '', label: '', caption: 'Click a name to follow its task', height: 20 };
  return { ...(view.followed < 0 ? empty : threadRow(view.followed)), top: AXIS_HEIGHT };
}

function fitCanvas() {
  const { clientWidth: width, clientHeight: height } = scroller;
  view.width = Math.max(width - view.gutter, 1);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  // Setting the size also clears the canvas and resets the pen.
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = 'middle';
  box('page', 0, 0, width, height);
  return height;
}

function drawFrame() {
  const height = fitCanvas();
  const scroll = Math.round(scroller.scrollTop);
  const rows = layout.rows.filter(
    (row) => row.top + row.height > scroll && row.top < scroll + height,
  );
  const { step, ticks } = axisTicks();

  pen.save();
  pen.translate(0, -scroll);
  drawRows(rows, scroll, height, ticks, () => {
    paintMigrations((cpu) => layout.tops.get(`cpu ${cpu}`));
    paintDependencies((ring) => layout.tops.get(`ring ${ring}`));
  });
  pen.restore();
  box('page', 0, 0, view.gutter + view.width, HEAD_HEIGHT);
  drawRows([pinnedRow()], AXIS_HEIGHT, HEAD_HEIGHT - AXIS_HEIGHT, ticks);
  drawAxis(ticks, step);
  box('line', 0, HEAD_HEIGHT - 1, view.gutter + view.width, 1);
  box('line', view.gutter - 1, 0, 1, height);
  if (layout.rows.length === 0) {
    pen.fillText('The trace has nothing to draw.', view.gutter + 8, HEAD_HEIGHT + 16);
  }
  const range = [view.from, view.to].map((time) => instant(time, step / 100));
  element('range').textContent = `${range.join(' to ')} (${duration(view.to - view.from)})`;
}

/**
 * @param {PlacedRow[]} rows @param {number} top @param {number} height @param {number[]} ticks
 * @param {() => void} [drawArrows]
 */
function drawRows(rows, top, height, ticks, drawArrows) {
  pen.translate(view.gutter, 0);
  for (const time of ticks) box('panel', Math.round(xOf(time)), top, 1, height);
  for (const row of rows) {
    if (row.heading) box('panel', 0, row.top, view.width, row.height);
    row.paint?.(row.top);
    pen.fillStyle = colour('faint');
    if (row.caption) pen.fillText(row.caption, 8, row.top + row.height / 2 + 1);
  }
  drawArrows?.();
  drawSelection(rows, top, height);
  pen.translate(-view.gutter, 0);
  box('page', 0, top, view.gutter, height);
  rows.forEach(drawName);
}

// Multiples of 1, 2 or 5 times a power of ten, far enough apart for their labels.
function axisTicks() {
  const least = Math.max(100 * nsPerPixel(), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) ticks.push(i * step);
  return { step, ticks };
}

/** @param {number[]} ticks @param {number} step */
function drawAxis(ticks, step) {
  const [right, middle] = [view.gutter + view.width, AXIS_HEIGHT / 2];
  box('line', 0, AXIS_HEIGHT - 1, right, 1);
  pen.fillStyle = colour('faint');
  pen.fillText('Name', 8, middle);
  drawNote('Run time', middle);
  for (const time of ticks) {
    const x = view.gutter + Math.round(xOf(time));
    const label = instant(time, step);
    box('faint', x, 4, 1, AXIS_HEIGHT - 4);
    if (x + 4 + widthOf(label) <= right) pen.fillText(label, x + 4, middle);
  }
}

/** @param {string} note @param {number} y @returns {number} The width that it took. */
function drawNote(note, y) {
  if (view.gutter < WIDE_GUTTER) return 0;
  pen.fillStyle = colour('faint');
  pen.fillText(note, view.gutter - 6 - widthOf(note), y);
  return widthOf(note);
}

/** @param {PlacedRow} row */
function drawName(row) {
  const middle = row.top + row.height / 2 + 0.5;
  const indent = (row.heading ? 0 : 10) + (row.indent ?? 0);
  const left = 8 + (view.gutter < WIDE_GUTTER ? indent / 3 : indent);
  if (row.heading) box('panel', 0, row.top, view.gutter, row.height);
  if (row.task === view.followed) box('follow', 2, row.top + 3, 5, row.height - 5);
  const noteWidth = drawNote(row.note ?? '', middle);
  pen.fillStyle = colour(row.key === 'more' ? 'faint' : 'text');
  if (row.heading) pen.font = `bold ${FONT}`;
  fitText(row.label, left, middle, view.gutter - left - (noteWidth ? noteWidth + 10 : 3));
  if (row.heading) pen.font = FONT;
}

/** @param {PlacedRow[]} rows @param {number} top @param {number} height */
function drawSelection(rows, top, height) {
  const { selection } = view;
  if (!selection || selection.to < view.from || selection.from > view.to) return;
  const left = Math.max(xOf(selection.from), -2);
  const width = Math.max(Math.min(xOf(selection.to), view.width + 2) - left, 1);
  pen.globalAlpha = 0.05;
  box('text', left, top, width, height);
  pen.globalAlpha = 1;
  const row = rows.find(({ key }) => key === selection.row);
  if (!row) return;
  pen.strokeStyle = colour('text');
  pen.lineWidth = 2;
  pen.strokeRect(left, row.top + 2, width, row.height - 3);
  pen.lineWidth = 1;
}
