// The page's run queues, and moving around in it.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  click,
  factsOf,
  pixel,
  shownRange,
  themeColour,
  timelineOf,
  visit,
  xAt,
  yOf,
} from './viewer.mjs';
import { MARKUP, SCRIPT, TIDS, switches, wakes } from './scripts.mjs';

const handWritten = timelineOf(SCRIPT);

it('lists the queued tasks at the time of a click', () =>
  visit(handWritten, async (page) => {
    assert.deepEqual(await click(page, 'CPU 0', 35), {
      'Last event': ['wakeup', `${MARKUP} 13`],
      Time: ['20.000 ms'],
      'Trace clock': ['100.020000 s'],
      Duration: ['30 ms'],
      Load: ['3'],
      Running: ['alpha 11'],
      Queued: ['beta 12', `${MARKUP} 13`],
    });
    const arrived = await click(page, 'CPU 1', 55);
    assert.deepEqual(arrived['Last event'], ['migrate in from CPU 0', 'beta 12']);
    assert.deepEqual([arrived.Running, arrived.Queued], [['delta 14'], ['beta 12']]);
    assert.deepEqual((await click(page, 'CPU 0', 85)).Queued, ['alpha 11']);
    assert.deepEqual((await click(page, 'CPU 0', 95)).Queued, ['none']);
  }));

it('shows names and the title as text', () =>
  visit(handWritten, async (page) => {
    await page.mouse.move(await xAt(page, 85), await yOf(page, 'CPU 0'));
    assert.deepEqual((await factsOf(page, '#tooltip')).Running, [`${MARKUP} 13`]);
    await page.fill('#search', '<b>');
    assert.equal(await page.textContent('#matches'), `${MARKUP} 13 ran 10 ms`);
    assert.ok((await page.textContent('#reports')).includes(MARKUP));
    assert.ok((await page.textContent('h1')).includes('<b>script.txt'));
    assert.equal(await page.locator('b:not(#legend b)').count(), 0);
  }));

it('zooms around the pointer, and pans', () =>
  visit(handWritten, async (page) => {
    assert.deepEqual(await shownRange(page), [0, 100]);
    const [x, y] = [Math.round(await xAt(page, 40)), await yOf(page, 'CPU 0')];
    await page.mouse.move(x, y);
    await page.mouse.wheel(0, -400);
    await page.waitForFunction(
      () => !document.getElementById('range').textContent.includes('(100 ms)'),
    );
    const [from, to] = await shownRange(page);
    assert.ok(to - from < 60 && Math.abs((await xAt(page, 40)) - x) < 3);

    const press = async (key) => page.keyboard.press(key).then(() => shownRange(page));
    const closer = await press('w');
    assert.ok(closer[0] > from && closer[1] < to);
    assert.ok((await press('d'))[0] > closer[0]);
    assert.deepEqual(await press('a'), closer);
    assert.deepEqual(await press('s'), [from, to]);

    await page.mouse.down();
    await page.mouse.move(x - 100, y);
    await page.mouse.up();
    assert.ok((await shownRange(page))[0] > from);
    assert.deepEqual(await press('0'), [0, 100]);
  }));

it('follows a task across CPUs', () =>
  visit(handWritten, async (page) => {
    const runBand = (await yOf(page, 'CPU 1')) + 10;
    await page.keyboard.press('/');
    await page.keyboard.type('BET');
    await page.keyboard.press('Enter');
    assert.match(await page.textContent('#unfollow'), /^Following beta 12/);
    const follow = await themeColour(page, 'follow');
    assert.equal(await pixel(page, await xAt(page, 90), runBand), follow);
    assert.notEqual(await pixel(page, await xAt(page, 30), runBand), follow);
  }));

it('colours a CPU by its load, on a dark and dense screen too', () =>
  visit(
    handWritten,
    async (page) => {
      const loadBand = (await yOf(page, 'CPU 0')) - 6;
      for (const [ms, load] of [
        [5, 1],
        [15, 2],
        [35, 3],
        [70, 2],
        [95, 1],
      ]) {
        assert.equal(
          await pixel(page, await xAt(page, ms), loadBand),
          await themeColour(page, `load-${load}`),
        );
      }
      const dark = await themeColour(page, 'page');
      await page.click('#theme');
      assert.ok(dark < (await themeColour(page, 'page')));
    },
    { colorScheme: 'dark', deviceScaleFactor: 2 },
  ));

it('finds one of thousands of threads, and counts the task that ran from the start', () => {
  const names = Array.from({ length: 3000 }, (_, i) => `w${i}`);
  names.forEach((name, i) => (TIDS[name] = 1000 + i));
  const turns = names.map((name, i) =>
    switches(50 + i / 60, 0, name, 'S', names[i + 1] ?? 'beta'),
  );
  return visit(timelineOf([wakes(0, 0, 'w0', 'w1'), ...turns].join('')), async (page) => {
    const { Load, Running, Queued } = await click(page, 'CPU 0', 25);
    assert.deepEqual([Load, Running, Queued], [['2'], ['w0 1000'], ['w1 1001']]);
    await page.fill('#search', 'w2999');
    await page.keyboard.press('Enter');
    assert.match(await page.textContent('#unfollow'), /^Following w2999 3999/);
  });
});
