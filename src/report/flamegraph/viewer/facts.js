// A frame's colour and its figures, and the legend of the colours.
import { factElements, isPressed } from '../../page/dom.js';
import { amountTexts, percent, plural } from '../../page/numbers.js';
import { addToLegend } from '../../page/theme.js';
import { isDifference, profile } from './data.js';
import { amountOf, isWithinSamplingError, view } from './view.js';

/** @typedef {import('./tree.js').Frame} Frame */

/** @param {number[]} weights */
function changeFill(weights) {
  if (isWithinSamplingError(weights)) return 'level';
  const ratio = amountOf(weights) / amountOf(weights, 0);
  const factor = Math.max(ratio, 1 / ratio);
  return `${ratio > 1 ? 'more' : 'less'}-${factor >= 2 ? 2 : factor >= 1.25 ? 1 : 0}`;
}

/** @param {Frame} frame */
export function fillOf({ code, weights }) {
  if (view.matches[code]) return 'match';
  if (isDifference) return changeFill(weights);
  if (code < 0) return 'level';
  const [name, object] = profile.functions[code];
  if (name === '[unknown]') return 'unnamed';
  return `${object === '[kernel]' ? 'kernel' : 'user'}-${name.length % 2}`;
}

export function showLegend() {
  if (isDifference) {
    const steps = ['under 1.25×', 'under 2×', '2× or over'];
    for (const [title, fill] of Object.entries({ More: 'more', Less: 'less' })) {
      addToLegend(
        title,
        steps.map((step, i) => [step, `${fill}-${i}`]),
      );
    }
    addToLegend('Neither', [['within sampling error', 'level']]);
  } else {
    addToLegend('Code', [
      ['user', 'user-0'],
      ['kernel', 'kernel-0'],
      ['unknown', 'unnamed'],
    ]);
  }
  addToLegend('Search', [['found', 'match']]);
}

/** @param {number} amount */
function amountText(amount) {
  const rounded = amount < 1000 ? Number(amount.toPrecision(4)) : Math.round(amount);
  return amountTexts(rounded, view.event.unit)[0];
}

/** @param {number[]} weights */
function changeText(weights) {
  const [before, after] = [amountOf(weights, 0), amountOf(weights)];
  if (before === after) return 'none';
  const [sign, size] = [after > before ? '+' : '−', Math.abs(after - before)];
  const share = before > 0 ? `${sign}${percent(size / before)}` : 'up from 0';
  const doubt = isWithinSamplingError(weights) ? ', within sampling error' : '';
  return `${sign}${amountText(size)} (${share})${doubt}`;
}

/** @param {number[]} weights */
export function weightText(weights) {
  const own = amountText(amountOf(weights));
  if (isDifference) return `${amountText(amountOf(weights, 0))} → ${own}`;
  return `${own} (${percent(weights[0] / view.root.weights[0])})`;
}

/** @param {Frame} frame */
export function frameFacts(frame) {
  const [, object = '', source = ''] = profile.functions[frame.code] ?? [];
  /** @type {Record<string, number[]>} */
  let amounts = { Inclusive: frame.weights, Self: frame.ownWeights };
  if (isPressed('invert') || !view.hasCallers) {
    // A caller has the share of the function at the foot that came by this path.
    amounts = { [frame.depth > 1 ? 'By this path' : 'Self']: frame.weights };
  }
  if (!frame.parent) amounts = { Total: frame.weights };
  const facts = Object.entries(amounts).flatMap(([name, weights]) => [
    [name, weightText(weights)],
    [`${name} change`, isDifference ? changeText(weights) : ''],
  ]);
  return factElements(frame.name, [...facts, ['Object', object], ['Source', source]]);
}

export function describeEvent() {
  if (!view.event) return 'No event was sampled';
  const shown = [...new Set([0, view.command])];
  const parts = shown.map((command) => {
    const { samples, runs } = view.event.totals[command];
    const amount = amountText(amountOf(view.root.weights, command));
    const sampled = plural(samples, 'sample') + (runs > 1 ? ` in ${runs} runs` : '');
    return `${amount}${isDifference ? ' a run' : ''} (${sampled})`;
  });
  return `${view.event.name}: ${parts.join(' → ')}`;
}
