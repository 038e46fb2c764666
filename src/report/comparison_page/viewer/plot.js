// Draws lines of points. A missing value breaks its line, and is marked below the axis.
import { fillTooltip, isPressed } from '../../page/dom.js';
import { scaleOf } from './scale.js';

/**
 * @typedef {object} Point
 * @property {number} place From 0 to 1.
 * @property {number | null} value
 * @property {number[]} [spread] Values that a bar covers.
 * @property {boolean} estimated
 * @property {() => HTMLElement[]} facts
 *
 * @typedef {{index: number, points: Point[], baseline?: boolean}} Series
 * @typedef {{place: number, label: string}} Tick
 */

const PLOT = { width: 440, height: 240, top: 12, right: 16 };
const CHARACTER_WIDTH = 6.5;
// Beyond this, a line is drawn without a dot for each point.
const MOST_DOTS = 200;

/** @param {number} index */
export const seriesColour = (index) => `var(--series-${index % 10})`;

/** @param {Element} parent @param {string} tag @param {Record<string, string | number>} attributes */
function addShape(parent, tag, attributes, text = '') {
  const shape = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, `${value}`);
  shape.textContent = text;
  return parent.appendChild(shape);
}

/** @param {SVGElement} svg @param {Tick[]} ticks @param {(place: number) => number} xOf */
function addTicks(svg, ticks, xOf) {
  let free = -Infinity;
  for (const { place, label } of [...ticks].sort((a, b) => a.place - b.place)) {
    const text = label.length > 14 ? `${label.slice(0, 13)}…` : label;
    const half = (text.length * CHARACTER_WIDTH) / 2 + 4;
    if (xOf(place) - half < free) continue;
    free = xOf(place) + half;
    addShape(svg, 'text', { x: xOf(place), y: PLOT.height - 6, 'text-anchor': 'middle' }, text);
  }
}

/**
 * @param {SVGElement} group
 * @param {Point[]} points
 * @param {(place: number) => number} xOf
 * @param {(value: number | null) => number} yOf
 */
function addPoints(group, points, xOf, yOf) {
  const line = addShape(group, 'path', {});
  let path = '';
  const valueAt = (/** @type {number} */ i) => points[i]?.value ?? null;
  points.forEach(({ place, value, spread = [], estimated, facts }, i) => {
    const [x, y] = [xOf(place), yOf(value)];
    if (value !== null) path += `${valueAt(i - 1) === null ? 'M' : 'L'}${x} ${y}`;
    if (spread.length > 0) {
      addShape(group, 'line', { x1: x, x2: x, y1: yOf(spread[0]), y2: yOf(spread[1]) });
    }
    if (points.length > MOST_DOTS && value !== null && valueAt(i - 1) !== null) return;
    const mark =
      value === null
        ? addShape(group, 'text', { x, y, class: 'missing', 'text-anchor': 'middle' }, '×')
        : addShape(group, 'circle', { cx: x, cy: y, r: 3, class: estimated ? 'estimated' : '' });
    mark.addEventListener('pointerenter', (at) => fillTooltip(facts(), at.clientX, at.clientY));
    mark.addEventListener('pointerleave', () => fillTooltip(null));
  });
  line.setAttribute('d', path);
}

/** @param {Series[]} lines @param {Tick[]} ticks @param {string} unit */
export function plot(lines, ticks, unit) {
  const svg = addShape(document.createElement('div'), 'svg', {
    viewBox: `0 0 ${PLOT.width} ${PLOT.height}`,
  });
  const all = lines.flatMap(({ points }) => points);
  const values = all.flatMap(({ value, spread = [] }) => (value === null ? [] : [value, ...spread]));
  const scale = values.length > 0 ? scaleOf(values, unit, isPressed('from-zero')) : null;
  const hasGaps = all.some(({ value }) => value === null);
  const longest = Math.max(8, ...(scale?.ticks ?? []).map(({ label }) => label.length));
  const left = longest * CHARACTER_WIDTH + 6;
  const foot = PLOT.height - (hasGaps ? 48 : 24);
  const gapY = PLOT.height - 24;
  const xOf = (/** @type {number} */ place) =>
    left + 14 + place * (PLOT.width - PLOT.right - left - 14);
  const yOf = (/** @type {number | null} */ value) =>
    value === null || !scale ? gapY : foot - scale.height(value) * (foot - PLOT.top);
  const addLabel = (/** @type {string} */ text, /** @type {number} */ y) =>
    addShape(svg, 'text', { x: left - 6, y, 'text-anchor': 'end' }, text);

  for (const { value, label } of scale?.ticks ?? []) {
    const y = yOf(value);
    addShape(svg, 'line', { x1: left, x2: PLOT.width, y1: y, y2: y, class: 'grid' });
    addLabel(label, y + 4);
  }
  if (hasGaps) addLabel('no value', gapY);
  addTicks(svg, ticks, xOf);
  for (const { index, points, baseline } of lines) {
    const group = addShape(svg, 'g', { class: baseline ? 'series baseline' : 'series' });
    group.style.color = seriesColour(index);
    addPoints(
      group,
      [...points].sort((a, b) => a.place - b.place),
      xOf,
      yOf,
    );
  }
  return svg;
}
