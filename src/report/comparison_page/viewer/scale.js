// The vertical axis: round ticks that cover the values, all in one unit.

/** @type {Map<string, [number, string][]>} */
const MULTIPLES = new Map([
  ['ns', ['ns', 'µs', 'ms', 's'].map((name, i) => [1000 ** i, name])],
  ['bytes', ['bytes', 'KiB', 'MiB', 'GiB'].map((name, i) => [1024 ** i, name])],
  ['', ['', 'k', 'M', 'G', 'T'].map((name, i) => [1000 ** i, name])],
]);
const TICK = new Intl.NumberFormat('en', { maximumSignificantDigits: 14 });

/**
 * @param {number[]} values At least one.
 * @param {string} unit
 * @param {boolean} fromZero
 * @returns {{ticks: {value: number, label: string}[], height: (value: number) => number}}
 */
export function scaleOf(values, unit, fromZero) {
  let low = values.reduce((a, b) => Math.min(a, b), fromZero ? 0 : Infinity);
  let high = values.reduce((a, b) => Math.max(a, b), fromZero ? 0 : -Infinity);
  const largest = Math.max(-low, high);
  if (high - low <= largest * 1e-11) {
    [low, high] = largest === 0 ? [0, 1] : [low - largest / 100, high + largest / 100];
  }
  const fitting = (MULTIPLES.get(unit) ?? []).filter(([size]) => size <= largest);
  const [size, name] = fitting.pop() ?? [1, unit];
  const rough = Math.max((high - low) / 5, values.every(Number.isInteger) ? 1 : 0) / size;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [first, last] = [Math.floor(low / size / step), Math.ceil(high / size / step)];
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => {
    const amount = (first + i) * step;
    return { value: amount * size, label: amount ? `${TICK.format(amount)} ${name}`.trim() : '0' };
  });
  return { ticks, height: (value) => (value / size / step - first) / (last - first) };
}
