// What is on show: the range of time, the followed task and the selection.
import { trace } from './data.js';

export const WIDE_GUTTER = 230;
export const FOLDED_GUTTER = 104;
export const AXIS_HEIGHT = 22;
// The axis and, under it, the followed task. The other rows scroll beneath these.
export const HEAD_HEIGHT = AXIS_HEIGHT + 23;
const NARROWEST_NS = 100;
const WHOLE_NS = Math.max(trace.length, NARROWEST_NS);

export const view = {
  from: 0,
  to: WHOLE_NS,
  width: 1, // Of the plot, in CSS pixels.
  gutter: WIDE_GUTTER, // The width of the rows' names.
  followed: -1,
  /** @type {import('./row.js').Finding | null} */
  selection: null,
};

/** @param {number} task */
export const isFollowed = (task) => task >= 0 && task === view.followed;

export const nsPerPixel = () => (view.to - view.from) / view.width;

/**
 * Pixels from the plot's left edge.
 * @param {number} time
 */
export const xOf = (time) => (time - view.from) / nsPerPixel();

/** @param {number} x */
export const timeOf = (x) => view.from + x * nsPerPixel();

/** @param {number} span */
const allowedSpan = (span) => Math.min(Math.max(span, NARROWEST_NS), WHOLE_NS);

/** @param {number} from @param {number} to */
export function showRange(from, to) {
  const span = allowedSpan(to - from);
  view.from = Math.min(Math.max(from, 0), WHOLE_NS - span);
  view.to = view.from + span;
}

/** @param {number} from @param {number} to */
export function showAround(from, to) {
  const margin = Math.max((to - from) / 2, 1e3);
  showRange(from - margin, to + margin);
}

/**
 * Keeps the time at `x` where it is.
 * @param {number} factor
 * @param {number} x
 */
export function zoom(factor, x) {
  const span = allowedSpan((view.to - view.from) * factor);
  const from = timeOf(x) - (span * x) / view.width;
  showRange(from, from + span);
}

/** @param {number} pixels */
export function pan(pixels) {
  const shift = pixels * nsPerPixel();
  showRange(view.from + shift, view.to + shift);
}
