// Drawing in the plot, where x is 0 at the view's start. What is narrower than a pixel is summed
// into that pixel, so the number of shapes depends on the width and not on the trace.
import { element } from '../../page/dom.js';
import { colour, inkOn } from '../../page/theme.js';
import { rowBefore } from './data.js';
import { nsPerPixel, view, xOf } from './view.js';

export const canvas = /** @type {HTMLCanvasElement} */ (element('canvas'));
export const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
export const FONT = '11px system-ui, sans-serif';
const NARROWEST_LABEL = 26;

/**
 * The first row that may be in view, and the one after the last.
 * @param {{time: Float64Array}} rows
 */
export const rowsInView = (rows) => [
  Math.max(rowBefore(rows, view.from), 0),
  rowBefore(rows, view.to) + 1,
];

// For each column of pixels, how much of its time is covered.
export class Coverage {
  constructor({ crisp = true } = {}) {
    this.crisp = crisp;
    this.from = view.from;
    this.width = view.width;
    this.columns = new Float64Array(view.width + 1);
    this.scale = 1 / nsPerPixel();
  }

  /** @param {number} from @param {number} to */
  add(from, to, weight = 1) {
    let left = (from - this.from) * this.scale;
    let right = (to - this.from) * this.scale;
    if (left >= 0 && right < this.width && (left | 0) === (right | 0)) {
      this.columns[left | 0] += weight * (right - left);
      return;
    }
    // Partly covered columns would give a wide slice ragged ends.
    if (this.crisp && right - left > 4) {
      left = Math.floor(left);
      right = Math.ceil(right);
    }
    left = Math.max(left, 0);
    right = Math.min(right, this.width);
    for (let x = Math.floor(left); x < right; x++) {
      this.columns[x] += weight * (Math.min(x + 1, right) - Math.max(x, left));
    }
  }
}

/**
 * Calls `draw` for each stretch of columns that have the same value, unless that is falsy.
 * @template T
 * @param {(x: number) => T} valueAt
 * @param {(value: T, x: number, width: number) => void} draw
 */
export function forStretches(valueAt, draw) {
  for (let left = 0, x = 1, value = valueAt(0); left < view.width; x++) {
    const next = x < view.width ? valueAt(x) : value;
    if (x < view.width && next === value) continue;
    if (value) draw(value, left, x - left);
    left = x;
    value = next;
  }
}

/** @type {Map<string, CanvasPattern>} */
const hatches = new Map();

function hatching() {
  const stroke = colour('unknown');
  if (!hatches.has(stroke)) {
    const tile = new OffscreenCanvas(6, 6);
    const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext('2d'));
    tilePen.fillStyle = colour('page');
    tilePen.fillRect(0, 0, 6, 6);
    tilePen.fillStyle = stroke;
    for (let i = 0; i < 6; i++) tilePen.fillRect(i, 5 - i, 1, 1);
    hatches.set(stroke, /** @type {CanvasPattern} */ (pen.createPattern(tile, 'repeat')));
  }
  return hatches.get(stroke) ?? stroke;
}

/** @param {string} fill @param {number} x @param {number} y @param {number} w @param {number} h */
export function box(fill, x, y, w, h) {
  pen.fillStyle = fill === 'unknown' ? hatching() : colour(fill);
  pen.fillRect(x, y, w, h);
}

/**
 * Bars as tall as the share of each column that is covered, stacked from the bottom. The least
 * share is still visible.
 * @param {[string, Coverage][]} layers Each with its fill.
 * @param {number} top
 * @param {number} height
 */
export function stack(layers, top, height, least = 3) {
  const tallness = (/** @type {number} */ x, /** @type {number} */ count) => {
    let sum = 0;
    for (let i = 0; i < count; i++) {
      const share = layers[i][1].columns[x];
      if (share > 0) sum += Math.max(share * height, least);
    }
    return Math.min(Math.round(sum), height);
  };
  for (let count = layers.length; count > 0; count--) {
    const [fill, { columns }] = layers[count - 1];
    forStretches(
      (x) => (columns[x] > 0 ? tallness(x, count) : 0),
      (tall, x, width) => box(fill, x, top + height - tall, width, tall),
    );
  }
}

/** @param {string} text */
export const widthOf = (text) => pen.measureText(text).width;

/**
 * The start of a text, with an ellipsis, or nothing if too little of it fits. A number is never
 * cut, as what is left would read as another.
 * @param {string} text @param {number} width
 */
function shortened(text, width) {
  let kept = Math.floor((text.length * width) / widthOf(text));
  while (kept > 1 && widthOf(`${text.slice(0, kept)}…`) > width) kept--;
  while (kept > 1 && /^\d\d/.test(text.slice(kept - 1))) kept--;
  return kept > 1 ? `${text.slice(0, kept).trimEnd()}…` : '';
}

/**
 * A name that is shortened to fit. Its last word, such as an id, is what tells it from others, so
 * that is kept whole if there is room.
 * @param {string} text @param {number} x @param {number} y @param {number} width
 */
export function fitText(text, x, y, width) {
  if (widthOf(text) <= width) return pen.fillText(text, x, y);
  const [, head = text, tail = ''] = /^(.{3,})( \S+)$/.exec(text) ?? [];
  const start = shortened(head, width - widthOf(tail));
  pen.fillText(start ? start + tail : shortened(head, width), x, y);
}

/**
 * Labels a slice, if it is wide enough. A name may be shortened. A list is of ways to write a
 * figure, and the first that fits whole is used, if any does.
 * @param {() => string | string[]} label @param {string} fill @param {number} from
 * @param {number} to @param {number} y
 */
export function labelSlice(label, fill, from, to, y) {
  const left = Math.max(xOf(from), 0);
  const width = Math.min(xOf(to), view.width) - left;
  if (width < NARROWEST_LABEL) return;
  pen.fillStyle = inkOn(fill);
  const text = label();
  if (typeof text === 'string') fitText(text, left + 3, y + 0.5, width - 5);
  else pen.fillText(text.find((each) => widthOf(each) <= width - 5) ?? '', left + 3, y + 0.5);
}

/**
 * @param {string} stroke @param {number} x0 @param {number} y0 @param {number} x1
 * @param {number} y1
 */
export function arrow(stroke, x0, y0, x1, y1) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.strokeStyle = pen.fillStyle = colour(stroke);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x1, y1);
  for (const turn of [-0.45, 0.45]) {
    pen.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
  }
  pen.fill();
}
