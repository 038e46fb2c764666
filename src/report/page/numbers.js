// Numbers as text.

// The default of three decimals would show a small amount of joules as 0.
const EXACT = new Intl.NumberFormat('en', { maximumSignificantDigits: 15 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const NS_IN_UNIT = new Map([
  ['ns', 1],
  ['msec', 1e6],
]);

/** @param {number} ns */
export function duration(ns, digits = 4) {
  if (ns < 1e3) return `${Math.round(ns)} ns`;
  const [size, unit] = ns < 1e6 ? [1e3, 'µs'] : ns < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
  return `${Number((ns / size).toPrecision(digits))} ${unit}`;
}

/** @param {number} amount @param {string} unit */
export const exactAmount = (amount, unit) => `${EXACT.format(amount)} ${unit}`.trim();

/**
 * Ways to write a count, the longest first.
 * @param {number} amount
 * @param {string} unit
 */
export function amountTexts(amount, unit) {
  const scale = NS_IN_UNIT.get(unit);
  if (scale) return [4, 2].map((digits) => duration(amount * scale, digits));
  return [exactAmount(amount, unit), `${COMPACT.format(amount)} ${unit}`.trim()];
}

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${EXACT.format(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} share It is 0% or 100% only if it is exactly that. */
export function percent(share) {
  if (share > 0 && share < 0.001) return '<0.1%';
  return share > 0.999 && share < 1 ? '>99.9%' : `${Number((share * 100).toFixed(1))}%`;
}
