// Draws the rows that are on the screen, their names and the time axis.
import { paintMigrations } from './cpu_row.js';
import { element } from './data.js';
import { duration, instant } from './format.js';
import { layOut, layout } from './layout.js';
import { FONT, box, canvas, fitText, pen } from './painter.js';
import { colour } from './theme.js';
import { AXIS_HEIGHT, GUTTER, nsPerPixel, view, xOf } from './view.js';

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

function fitCanvas() {
  const { clientWidth: width, clientHeight: height } = scroller;
  view.width = Math.max(width - GUTTER, 1);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  // Setting the size also clears the canvas and resets the pen.
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = 'middle';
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
  pen.translate(GUTTER, -scroll);
  for (const time of ticks) box('panel', Math.round(xOf(time)), scroll, 1, height);
  for (const row of rows) {
    if (row.heading) box('panel', 0, row.top, view.width, row.height);
    row.paint?.(row.top);
  }
  paintMigrations((cpu) => layout.tops.get(`cpu ${cpu}`));
  drawSelection(scroll, height);
  pen.translate(-GUTTER, 0);
  box('page', 0, scroll, GUTTER, height);
  rows.forEach(drawName);
  pen.restore();

  drawAxis(ticks, step);
  box('line', GUTTER - 1, 0, 1, height);
  if (rows.length === 0)
    pen.fillText('The trace has nothing to draw.', GUTTER + 12, 2 * AXIS_HEIGHT);
  const range = [view.from, view.to].map((time) => instant(time, step / 100));
  element('range').textContent = `${range.join(' to ')} (${duration(view.to - view.from)})`;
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
  box('page', 0, 0, GUTTER + view.width, AXIS_HEIGHT);
  box('line', 0, AXIS_HEIGHT - 1, GUTTER + view.width, 1);
  pen.fillStyle = colour('faint');
  pen.fillText('Time since the start', 8, AXIS_HEIGHT / 2);
  for (const time of ticks) {
    const x = GUTTER + Math.round(xOf(time));
    box('faint', x, 4, 1, AXIS_HEIGHT - 4);
    pen.fillText(instant(time, step), x + 4, AXIS_HEIGHT / 2);
  }
}

/** @param {(typeof layout.rows)[number]} row */
function drawName(row) {
  const middle = row.top + row.height / 2 + 0.5;
  const left = (row.heading ? 8 : 18) + (row.indent ?? 0);
  if (row.heading) box('panel', 0, row.top, GUTTER, row.height);
  if (row.task === view.followed) box('follow', 6, row.top + 3, 5, row.height - 5);
  const noteWidth = pen.measureText(row.note ?? '').width;
  pen.fillStyle = colour('faint');
  pen.fillText(row.note ?? '', GUTTER - 6 - noteWidth, middle);
  pen.fillStyle = colour(row.paint || row.heading ? 'text' : 'faint');
  if (row.heading) pen.font = `bold ${FONT}`;
  fitText(row.label, left, middle, GUTTER - left - noteWidth - 10);
  if (row.heading) pen.font = FONT;
}

/** @param {number} top @param {number} height */
function drawSelection(top, height) {
  const { selection } = view;
  if (!selection || selection.to < view.from || selection.from > view.to) return;
  const left = Math.max(xOf(selection.from), -2);
  const width = Math.max(Math.min(xOf(selection.to), view.width + 2) - left, 1);
  pen.globalAlpha = 0.05;
  box('text', left, top, width, height);
  pen.globalAlpha = 1;
  const row = layout.rows.find(({ key }) => key === selection.row);
  if (!row) return;
  pen.strokeStyle = colour('text');
  pen.lineWidth = 1.5;
  pen.strokeRect(left, row.top + 2, width, row.height - 3);
}
