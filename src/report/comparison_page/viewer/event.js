// What the page shows of one event: its plots, and the table of the commands.
import { choiceIn, factElements, textElement } from '../../page/dom.js';
import { amountTexts } from '../../page/numbers.js';
import { comparison } from './data.js';
import { plot, seriesColour } from './plot.js';
import { axisOf, parameterNames, sweepsOver } from './sweeps.js';

/** @typedef {import('./data.js').Row} Row */
/** @typedef {import('./data.js').Value} Value */

const COLUMNS = ['Command', 'Mean ± deviation', 'Change', '95% interval', 'Verdict'];

/** @param {number | null} amount @param {Value} value @param {Row} row */
function valueText(amount, { absence, estimated }, { unit }) {
  if (amount === null) return absence || 'no value';
  const rounded = Number.isInteger(amount) ? amount : Number(amount.toPrecision(7));
  const sign = amount < 0 ? '-' : '';
  return (estimated ? '~' : '') + sign + amountTexts(Math.abs(rounded), unit)[0];
}

/** @param {string} tag @param {string} label @param {number} index */
function withSwatch(tag, label, index) {
  const [made, swatch] = [textElement(tag, label), document.createElement('i')];
  swatch.style.color = seriesColour(index);
  made.prepend(swatch);
  return made;
}

/** @param {string} kind @param {string} caption @param {Element[]} contents */
function figureOf(kind, caption, ...contents) {
  const figure = document.createElement('figure');
  figure.className = kind;
  figure.append(textElement('figcaption', caption), ...contents);
  return figure;
}

/** @param {Row} row @param {Value} value @param {string} title @param {number} place */
function meanPoint(row, value, title, place) {
  const runs = value.runs.flatMap((run) => run ?? []).sort((a, b) => a - b);
  const spread = runs.length > 1 ? [runs[0], runs[runs.length - 1]] : [];
  const missing = value.runs.length - runs.length;
  const facts = () =>
    factElements(title, [
      ['Mean', valueText(value.mean, value, row)],
      ['Min … max', spread.map((end) => valueText(end, value, row)).join(' … ')],
      ['Runs', missing > 0 ? `${runs.length}, and ${missing} without a value` : `${runs.length}`],
    ]);
  return { place, value: value.mean, spread, estimated: value.estimated, facts };
}

/** @param {Row} row @param {string} parameter */
function sweepFigure(row, parameter) {
  const sweeps = sweepsOver(parameter);
  const { places, logarithmic } = axisOf(sweeps);
  const sides = row.namesakes.length > 0 ? [row.namesakes, row.values] : [row.values];
  const lines = sides.flatMap((values) =>
    sweeps.map(({ steps }, index) => {
      const baseline = values === row.namesakes;
      const points = steps.map(({ command, value }) => {
        const title = comparison.commands[command].name + (baseline ? ', in the baseline' : '');
        return meanPoint(row, values[command], title, places.get(value) ?? 0);
      });
      return { index, points, baseline };
    }),
  );
  const ticks = Array.from(places, ([label, place]) => ({ label, place }));
  const key = document.createElement('div');
  key.append(...sweeps.map(({ label }, index) => withSwatch('span', label, index)));
  if (sides.length > 1) key.append(textElement('small', 'dashed: the baseline'));
  const caption = `Mean and range over ${parameter}${logarithmic ? ' (logarithmic)' : ''}`;
  return figureOf('sweep', caption, plot(lines, ticks, row.unit), key);
}

/** @param {Row} row */
function runsFigure(row) {
  const most = row.values.reduce((longest, { runs }) => Math.max(longest, runs.length), 0);
  const placeOf = (/** @type {number} */ run) => (most > 1 ? run / (most - 1) : 0.5);
  const lines = row.values.map((value, index) => {
    const points = value.runs.map((amount, run) => {
      const fact = () => [`Run ${run + 1}`, valueText(amount, value, row)];
      const facts = () => factElements(comparison.commands[index].name, [fact()]);
      return { place: placeOf(run), value: amount, estimated: value.estimated, facts };
    });
    return { index, points };
  });
  const ticks = Array.from({ length: most }, (_, i) => ({ place: placeOf(i), label: `${i + 1}` }));
  return figureOf('runs', 'Each run, in order', plot(lines, ticks, row.unit));
}

/** @param {Row} row @param {HTMLElement} runs Pointing at a command picks out its line there. */
function tableOf(row, runs) {
  const table = document.createElement('table');
  const head = table.createTHead().insertRow();
  head.append(...COLUMNS.map((name) => textElement('th', name)));
  const pickOut = (/** @type {number} */ command) =>
    runs.querySelectorAll('.series').forEach((line, i) => {
      line.classList.toggle('dimmed', command >= 0 && i !== command);
    });
  const body = table.createTBody();
  comparison.commands.forEach(({ name, title }, command) => {
    const line = body.insertRow();
    const cells = row.values[command].cells ?? [];
    line.title = title;
    line.append(withSwatch('td', name, command), ...cells.map((text) => textElement('td', text)));
    line.addEventListener('pointerenter', () => pickOut(command));
    line.addEventListener('pointerleave', () => pickOut(-1));
  });
  const scrolling = document.createElement('div');
  scrolling.className = 'table';
  scrolling.append(table);
  return scrolling;
}

/** @param {Row} row */
export function eventElements(row) {
  const parameter = parameterNames[choiceIn('parameter')];
  const runs = runsFigure(row);
  return [...(parameter ? [sweepFigure(row, parameter)] : []), runs, tableOf(row, runs)];
}
