// The flame graph in the browser, and the other two formats in their readers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import {
  drawn,
  drawnTexts,
  factsOf,
  folder,
  nextFrame,
  pixel,
  themeColour,
  visit,
  written,
} from '../page/browser.mjs';
import { EVENT, MARKUP, after, before, differenceOf, profileOf } from './programs.mjs';

const recording = join(folder, 'faults.data');
const single = profileOf('.html', EVENT, '--record', recording);
const difference = differenceOf('.html', before, after, before);

// Where the frames with this name begin, from left to right.
async function placesOf(page, name) {
  const labels = (await drawn(page)).filter(({ text }) => text === name);
  const { x, y } = await page.locator('#canvas').boundingBox();
  return labels.map((label) => [x + label.x - 2, y + label.y]).sort(([a], [b]) => a - b);
}

async function factsAbout(page, name, nth = 0) {
  await page.mouse.move(...(await placesOf(page, name))[nth]);
  assert.equal(await page.textContent('#tooltip h2'), name);
  const facts = Object.entries(await factsOf(page, '#tooltip'));
  return Object.fromEntries(facts.map(([term, [value]]) => [term, value]));
}

async function assertFill(page, name, fill) {
  const [place] = await placesOf(page, name);
  assert.equal(await pixel(page, ...place), await themeColour(page, fill), name);
}

it('gives each frame its count, with a name that is markup as text', () =>
  visit(single, async (page) => {
    assert.match((await factsAbout(page, MARKUP, 0)).Self, /^1,000 \(/);
    const inner = await factsAbout(page, MARKUP, 1);
    assert.match(inner.Self, /^3,000 \(/);
    assert.equal(inner.Object, before);
    assert.match(inner.Source, /faults\.c:\d+$/);
    const outer = await factsAbout(page, 'outer');
    assert.match(outer.Inclusive, /^4,000 \(/);
    assert.equal(outer.Self, '0 (0%)');
    await page.click('#unfold');
    assert.ok((await page.innerText('#reports')).includes(MARKUP));
  }));

it('zooms to a frame, draws its callees to scale, and zooms out', () =>
  visit(single, async (page) => {
    await page.mouse.click(...(await placesOf(page, 'outer'))[0]);
    assert.ok(!(await drawnTexts(page)).includes('vanishing'));
    const [[left]] = await placesOf(page, MARKUP);
    const [[next]] = await placesOf(page, 'growing');
    const { width } = await page.locator('#canvas').boundingBox();
    assert.ok(Math.abs(next - left - 0.75 * (width - 24)) < 1, `${left} ${next}`);
    await page.keyboard.press('Escape');
    assert.ok((await drawnTexts(page)).includes('vanishing'));
  }));

it('marks what a search finds, and counts each stack once', () =>
  visit(single, async (page) => {
    await page.keyboard.press('/');
    await page.keyboard.type('</SCRIPT');
    assert.match(await page.textContent('#found'), /^1 function: 4,000 \(/);
    await assertFill(page, MARKUP, 'match');
    await assertFill(page, 'outer', 'user-1');
    await page.fill('#search', 'before');
    const [, found] = /: ([\d,]+) /.exec(await page.textContent('#found'));
    const count = Number(found.replace(',', ''));
    assert.ok(count >= 5500 && count < 5600, found);
    await page.fill('#search', 'no such name');
    assert.equal(await page.textContent('#found'), 'No function matches');
  }));

it('joins a function across its callers, and follows the theme', () =>
  visit(
    single,
    async (page) => {
      await page.click('#invert');
      assert.equal((await placesOf(page, MARKUP)).length, 1);
      assert.match((await factsAbout(page, MARKUP)).Self, /^4,000 \(/);
      assert.match((await factsAbout(page, 'outer'))['By this path'], /^3,000 \(/);
      assert.equal(await themeColour(page, 'page'), '#14171c');
      await assertFill(page, MARKUP, 'user-1');
    },
    { colorScheme: 'dark', viewport: { width: 700, height: 500 } },
  ));

it('draws a recording as it drew the run', () =>
  visit(written(['analyze'], '--flamegraph', ['--profile', recording]), async (page) => {
    assert.match((await factsAbout(page, MARKUP, 1)).Self, /^3,000 \(/);
  }));

it('draws a difference, with the code that only one side ran', () =>
  visit(difference, async (page) => {
    // The narrow frames need room for their whole names.
    await page.setViewportSize({ width: 2600, height: 800 });
    await nextFrame(page);
    const growing = await factsAbout(page, 'growing');
    assert.equal(growing.Self, '1,000 → 3,000');
    assert.equal(growing['Self change'], '+2,000 (+200%)');
    assert.equal((await factsAbout(page, 'appearing'))['Self change'], '+500 (up from 0)');
    assert.equal((await factsAbout(page, 'vanishing')).Self, '500 → 0');
    await assertFill(page, 'growing', 'more-2');
    await assertFill(page, 'outer', 'more-1');
    await assertFill(page, 'vanishing', 'less-2');
    await assertFill(page, MARKUP, 'level');
    await page.selectOption('#widths', 'Widths: command');
    assert.ok(!(await drawnTexts(page)).includes('vanishing'));
    await page.selectOption('#command', { index: 1 });
    assert.equal((await factsAbout(page, 'growing'))['Self change'], 'none');
  }));

it('folds stacks, with a column for each command', () => {
  const lines = readFileSync(profileOf('.folded'), 'utf8');
  assert.match(lines, /(^|;)main;outer;<\/script> 3000$/m);
  assert.match(lines, /(^|;)main;<\/script> 1000$/m);
  const both = readFileSync(differenceOf('.folded', before, after), 'utf8');
  assert.match(both, /main;outer;growing 2000 6000$/m);
  assert.match(both, /main;vanishing 1000 0$/m);
});

// For each function, what pprof says of its own weight and of its inclusive one.
function pprofTop(file, ...flags) {
  const words = ['tool', 'pprof', '-top', '-nodefraction=0', '-symbolize=none', ...flags, file];
  const text = execFileSync('go', words, { encoding: 'utf8', stdio: 'pipe' });
  const rows = text.matchAll(/^ *(\S+) +\S+% +\S+% +(\S+) +\S+% +(.*)$/gm);
  return Object.fromEntries(Array.from(rows, ([, own, all, name]) => [name, [own, all]]));
}

it('writes a file that pprof opens, with each event', () => {
  const file = profileOf('.pb.gz', `${EVENT},cpu-clock:u`);
  const top = pprofTop(file);
  assert.deepEqual(top[MARKUP], ['4000', '4000']);
  assert.deepEqual(top.outer, ['0', '4000']);
  assert.deepEqual(top.growing, ['1000', '1000']);
  const raw = execFileSync('go', ['tool', 'pprof', '-raw', file], { encoding: 'utf8' });
  assert.match(raw, /cpu-clock\S*\/nanoseconds/);
  assert.match(raw, /growing \S*faults\.c:\d+/);
});

it('gives pprof a difference', () => {
  const top = pprofTop(differenceOf('.pb.gz', before, after));
  assert.deepEqual(top.growing, ['4000', '4000']);
  assert.deepEqual(top.vanishing, ['-1000', '-1000']);
});
