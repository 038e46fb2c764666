// Places the frames, with the root at the foot, and draws those that are in view.
import { element } from '../../page/dom.js';
import { colour, inkOn } from '../../page/theme.js';
import { fillOf } from './facts.js';
import { sizeOf, view } from './view.js';

/** @typedef {{frame: import('./tree.js').Frame, x: number, width: number}} Box */

const ROW_HEIGHT = 18;
const MARGIN = 12;
const LEAST_WIDTH = 0.5;

export const canvas = /** @type {HTMLCanvasElement} */ (element('canvas'));
export const scroller = element('scroller');
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

/** @type {Box[][]} By depth. */
let rows = [];

/** @param {Box} box @param {number} scale */
function childBoxes({ frame, x }, scale) {
  const wide = frame.children.filter((child) => sizeOf(child) * scale >= LEAST_WIDTH);
  // By name, so that a function keeps its place from one profile to the next.
  wide.sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : a.code - b.code));
  return wide.map((child) => {
    const box = { frame: child, x, width: sizeOf(child) * scale };
    x += box.width;
    return box;
  });
}

// The frame in focus and its callers take the whole width.
export function arrange() {
  const width = scroller.clientWidth - 2 * MARGIN;
  rows = [];
  if (sizeOf(view.focus) > 0) {
    /** @type {import('./tree.js').Frame | null} */
    let frame = view.focus;
    for (; frame; frame = frame.parent) rows.unshift([{ frame, x: MARGIN, width }]);
    const scale = width / sizeOf(view.focus);
    for (let row = rows[rows.length - 1]; row.length > 0; rows.push(row)) {
      row = row.flatMap((box) => childBoxes(box, scale));
    }
  }
  const fromFoot = scroller.scrollHeight - scroller.scrollTop;
  element('extent').style.height = `${rows.length * ROW_HEIGHT + MARGIN}px`;
  scroller.scrollTop = scroller.scrollHeight - fromFoot;
  draw();
}

// Where on the canvas the root's lower edge is.
const footY = () => element('extent').offsetHeight - scroller.scrollTop - MARGIN;

/** @param {number} x @param {number} y On the canvas. */
export function frameAt(x, y) {
  const row = rows[Math.floor((footY() - y) / ROW_HEIGHT)];
  return row?.find((box) => x >= box.x && x < box.x + box.width)?.frame;
}

/** @param {string} text @param {number} room */
function fitted(text, room) {
  let length = text.length;
  const shortened = () => (length === text.length ? text : `${text.slice(0, length)}…`);
  for (let width; length > 0 && (width = pen.measureText(shortened()).width) > room; ) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
  }
  return length >= Math.min(2, text.length) ? shortened() : '';
}

/** @param {Box} box @param {number} y */
function drawBox({ frame, x, width }, y) {
  const fill = fillOf(frame);
  // The callers of the frame in focus are not to scale.
  pen.globalAlpha = frame.depth < view.focus.depth ? 0.45 : 1;
  pen.fillStyle = colour(fill);
  pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
  pen.globalAlpha = 1;
  if (width < 24) return;
  pen.fillStyle = frame.depth < view.focus.depth ? colour('text') : inkOn(fill);
  pen.fillText(fitted(frame.name, width - 8), x + 4, y + ROW_HEIGHT - 5);
}

export function draw() {
  const { clientWidth: width, clientHeight: height } = scroller;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '12px system-ui, sans-serif';
  pen.fillStyle = colour('faint');
  if (rows.length === 0) pen.fillText('There are no samples to draw.', MARGIN, 2 * ROW_HEIGHT);
  const foot = footY();
  rows.forEach((row, depth) => {
    const y = foot - (depth + 1) * ROW_HEIGHT;
    if (y > -ROW_HEIGHT && y < height) for (const box of row) drawBox(box, y);
  });
}
