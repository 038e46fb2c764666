// The page of --export-html in the browser.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { factsOf, folder, visit, written } from '../page/browser.mjs';

const MARKUP = '</script><b>';

// A saved sweep over `size`. `runsOf` gives the runs of one event for a size, and null for none.
function savedSweep(name, sizes, runsOf) {
  const commands = sizes.map((size) => ({
    command: `work ${size}`,
    words: ['work', size],
    name: `${MARKUP}-${size}`,
    parameters: { size },
    run_elapsed_ns: [1000, 1000, 1000],
  }));
  const counts = sizes.map((size, index) => {
    const runs = runsOf(Number(size));
    const value = runs.find((run) => run !== null) ?? null;
    const times = { raw: value ?? 0, enabled_ns: 1000, running_ns: value === null ? 0 : 1000 };
    const status = value === null ? 'not_counted' : 'counted';
    const row = { command: `work ${size}`, command_index: index, event: 'page-faults', unit: '' };
    return { ...row, status, value, runs, ...times };
  });
  const machine = { kernel: '6.1.0', cpu: 'any', cpus: 1 };
  const run = { command: commands[0].words, exit_status: 0, elapsed_ns: 1000, machine };
  const path = join(folder, `${name}.json`);
  writeFileSync(path, JSON.stringify({ schema: 1, ...run, commands, counts, metrics: [] }));
  return path;
}

const pageOf = (...words) => written(['report'], '--export-html', words);

// The dots of each line, as [x, value], by what the labels of the grid say.
async function linesIn(page, figure) {
  await page.waitForSelector(figure);
  return page.$eval(figure, (found) => {
    const grid = [...found.querySelectorAll('.grid')].map((line) => {
      const label = line.nextSibling.textContent.replaceAll(',', '');
      return [line.y1.baseVal.value, parseFloat(label) * (label.endsWith('k') ? 1000 : 1)];
    });
    const [[y0, v0], [y1, v1]] = [grid[0], grid.at(-1)];
    return [...found.querySelectorAll('.series')].map((line) =>
      [...line.querySelectorAll('circle')].map(({ cx, cy }) => [
        cx.baseVal.value,
        Math.round(v0 + ((cy.baseVal.value - y0) / (y1 - y0)) * (v1 - v0)) + 0,
      ]),
    );
  });
}

const valuesOf = (lines) => lines.map((dots) => dots.map(([, value]) => value));

const RUNS = { 1: [90, 100, 110], 2: [200, null, 220], 3: [null, null, null], 5: [0, 0, 0] };
const gaps = pageOf(savedSweep('gaps', ['1', '2', '3', '5'], (size) => RUNS[size]));

it('plots the means over the parameter, and tells a missing value from 0', () =>
  visit(gaps, async (page) => {
    const [dots] = await linesIn(page, '.sweep');
    assert.deepEqual(valuesOf([dots]), [[100, 210, 0]]);
    const [one, two, five] = dots.map(([x]) => x);
    assert.ok(Math.abs(five - one - 4 * (two - one)) < 0.01);
    assert.match(await page.getAttribute('.sweep path', 'd'), /^M[^ML]+L[^ML]+M[^ML]+$/);
    await page.hover('.sweep .missing');
    assert.deepEqual((await factsOf(page, '#tooltip')).Mean, ['not counted']);
    const zero = await page.locator('.sweep circle').last().boundingBox();
    assert.ok((await page.locator('.sweep .missing').boundingBox()).y > zero.y + zero.height / 2);
  }));

it('plots each run of each command, on either kind of axis', () =>
  visit(gaps, async (page) => {
    const expected = [[90, 100, 110], [200, 220], [], [0, 0, 0]];
    assert.deepEqual(valuesOf(await linesIn(page, '.runs')), expected);
    assert.equal(await page.locator('.runs .missing').count(), 1);
    await page.click('#from-zero');
    assert.deepEqual(valuesOf(await linesIn(page, '.runs')), expected);
  }));

it('keeps names as text, and finds an event', () =>
  visit(gaps, async (page) => {
    assert.equal(await page.textContent('.sweep div'), `${MARKUP}-{size}`);
    assert.equal(await page.textContent('tbody td'), `${MARKUP}-1`);
    assert.match(await page.textContent('tbody tr:nth-child(3)'), /not counted/);
    assert.equal(await page.locator('b').count(), 0);
    await page.fill('#search', 'cycles');
    assert.equal(await page.locator('article').count(), 0);
  }));

it("draws a suite's baseline beside it, and doubling values evenly", () => {
  const sizes = ['1', '4', '16', '64', '256'];
  const saved = (name, factor) => savedSweep(name, sizes, (size) => Array(3).fill(size * factor));
  const file = pageOf('--baseline', saved('old', 10), saved('new', 20));
  return visit(file, async (page) => {
    const lines = await linesIn(page, '.sweep');
    assert.deepEqual(valuesOf(lines), [
      [10, 40, 160, 640, 2560],
      [20, 80, 320, 1280, 5120],
    ]);
    const [first, second, , , last] = lines[1].map(([x]) => x);
    assert.ok(Math.abs(last - first - 4 * (second - first)) < 0.01);
    assert.match(await page.textContent('tbody tr'), /\+100.*more$/);
  });
});

it('plots what compare measured, with a line for each value of the other parameter', () => {
  const json = join(folder, 'live.json');
  const command = `${process.env.FORGE_STAT_WORKLOAD} faults {a} faults {b}`;
  const flags = ['-r', '2', '-e', 'page-faults:u', '-P', 'a=100,200,300', '-P', 'b=10,500'];
  const file = written(['compare'], '--export-html', [...flags, '--export-json', json, command]);
  const runs = JSON.parse(readFileSync(json, 'utf8')).counts.map((count) => count.runs);
  return visit(file, async (page) => {
    assert.deepEqual(valuesOf(await linesIn(page, '.runs')), runs);
    const overA = valuesOf(await linesIn(page, '.sweep'));
    assert.equal(overA.length, 2);
    for (const [low, , high] of overA) assert.ok(Math.abs(high - low - 200) < 20, `${overA}`);
    await page.selectOption('#parameter', 'Over b');
    const overB = valuesOf(await linesIn(page, '.sweep'));
    assert.equal(overB.length, 3);
    for (const [low, high] of overB) assert.ok(Math.abs(high - low - 490) < 20, `${overB}`);
  });
});
