// What the tests of the .html timeline share.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { factsOf, folder, nextFrame, written } from '../page/browser.mjs';

export * from '../page/browser.mjs';

// In milliseconds.
export async function shownRange(page) {
  await nextFrame(page);
  const [, from, to] = /^([\d.]+) ms to ([\d.]+) ms/.exec(await page.textContent('#range'));
  return [Number(from), Number(to)];
}

export async function xAt(page, ms) {
  const [from, to] = await shownRange(page);
  const { x, width } = await page.locator('#canvas').boundingBox();
  const wide = (await page.getAttribute('#fold-names', 'aria-pressed')) === 'true';
  const gutter = wide ? 230 : 104;
  return x + gutter + ((ms - from) / (to - from)) * (width - gutter);
}

// The middle of the first row in view with this name, found by the title that it has on hover.
export function yOf(page, name) {
  return page.evaluate((wanted) => {
    const canvas = document.getElementById('canvas');
    const { top, bottom } = canvas.getBoundingClientRect();
    const found = [];
    for (let clientY = Math.ceil(top); clientY < bottom; clientY++) {
      canvas.dispatchEvent(new PointerEvent('pointermove', { clientX: 50, clientY }));
      if (canvas.title.endsWith(wanted)) found.push(clientY);
      else if (found.length > 0) break;
    }
    if (found.length === 0) throw new Error(`no row is named ${wanted}`);
    return found[found.length >> 1];
  }, name);
}

export async function click(page, name, ms) {
  await page.mouse.click(await xAt(page, ms), await yOf(page, name));
  return factsOf(page);
}

export async function find(page, query) {
  await page.fill('#search', query);
  await page.keyboard.press('Enter');
  return factsOf(page);
}

// The page that a subcommand draws.
export const timeline = (subcommand, ...words) => written([subcommand], '--timeline', words);

export function timelineOf(script, ...flags) {
  const input = join(folder, '<b>script.txt');
  writeFileSync(input, script);
  return timeline('analyze', '--sched', ...flags, input);
}
