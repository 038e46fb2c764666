// The comparison that comparison_page.cpp wrote into the page.
import { pageData } from '../../page/dom.js';

/**
 * @typedef {object} Value One quantity of one command.
 * @property {number | null} mean
 * @property {(number | null)[]} runs Null for a run that gave no value.
 * @property {string} absence Why there is no mean.
 * @property {boolean} estimated
 * @property {string[]} [cells] The mean, the change, its interval and the verdict, as printed.
 *
 * @typedef {object} Row
 * @property {string} label
 * @property {string} unit
 * @property {Value[]} values By command.
 * @property {Value[]} namesakes The same from the baseline's file, if there is one.
 *
 * @typedef {{name: string, title: string, parameters: [string, string][]}} Command
 *
 * @typedef {object} Comparison
 * @property {Command[]} commands
 * @property {Row[]} rows
 * @property {{text: string, passed: boolean}[]} gates
 * @property {string} baselineFile Empty if the first command is the baseline.
 * @property {string} legend
 * @property {import('../../page/dom.js').Note[]} notes
 */

/** @type {Comparison} */
export const comparison = pageData('comparison');
