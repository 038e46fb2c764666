// A counter's row: a bar for each interval, as tall as its rate. What was not counted is hatched.
import { amountTexts, exactAmount } from '../../page/numbers.js';
import { rowAt, table, textAt } from './data.js';
import { Coverage, labelSlice, rowsInView, stack } from './painter.js';
import { timeFacts } from './row.js';

const BAR_HEIGHT = 30;

/** @param {number} name @returns {import('./row.js').Row} */
export function counterRow(name) {
  const counts = table('counts', name);
  const rates = counts.value.map((value, i) => Number(textAt(value)) / Math.max(counts.span[i], 1));
  const peak = rates.reduce((most, rate) => Math.max(most, rate), Number.MIN_VALUE);
  const unit = / \(([^()]+)\)$/.exec(textAt(name))?.[1] ?? '';
  const amountAt = (/** @type {number} */ i) => Number(textAt(counts.value[i]));
  return {
    key: `counter ${name}`,
    label: textAt(name),
    height: BAR_HEIGHT + 5,
    paint(top) {
      const [bars, missing] = [new Coverage({ crisp: false }), new Coverage()];
      const [first, last] = rowsInView(counts);
      const endOf = (/** @type {number} */ i) => counts.time[i] + counts.span[i];
      for (let i = first; i < last; i++) {
        if (counts.value[i] < 0) missing.add(counts.time[i], endOf(i));
        else bars.add(counts.time[i], endOf(i), rates[i] / peak);
      }
      stack(
        [
          ['task-b', bars],
          ['unknown', missing],
        ],
        top + 3,
        BAR_HEIGHT,
        1,
      );
      for (let i = first; i < last; i++) {
        const texts = () =>
          counts.value[i] < 0 ? ['not counted'] : amountTexts(amountAt(i), unit);
        labelSlice(texts, 'task-b', counts.time[i], endOf(i), top + BAR_HEIGHT - 5);
      }
    },
    find(time) {
      const i = rowAt(counts, time);
      if (i < 0) return null;
      const from = counts.time[i];
      const to = from + counts.span[i];
      const count = counts.value[i] < 0 ? 'not counted' : exactAmount(amountAt(i), unit);
      return {
        title: textAt(name),
        row: `counter ${name}`,
        from,
        to,
        facts: [['Count', count], ...timeFacts(from, to)],
      };
    },
  };
}
