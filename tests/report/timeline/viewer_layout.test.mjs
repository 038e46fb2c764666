// The page in narrow windows and on large machines, and its labels.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { click, drawn, drawnTexts, timeline, timelineOf, visit, xAt, yOf } from './viewer.mjs';
import { SCRIPT, TIDS, switches, wakes } from './scripts.mjs';

const handWritten = timelineOf(SCRIPT);

for (const width of [640, 520]) {
  it(`leaves most of ${width} px to the plot`, () =>
    visit(
      handWritten,
      async (page) => {
        const plotWidth = async () => (await xAt(page, 100)) - (await xAt(page, 0));
        assert.ok((await plotWidth()) > width - 130);
        assert.ok(await page.isHidden('#side'));
        assert.deepEqual((await click(page, 'CPU 0', 35)).Running, ['alpha 11']);
        assert.ok((await page.isVisible('#side')) && (await plotWidth()) > width - 130);
        await page.click('#fold-details');
        await page.click('#fold-names');
        assert.ok((await page.isHidden('#side')) && (await plotWidth()) < width - 200);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      },
      { viewport: { width, height: 800 } },
    ));
}

it('heads the run times, and cuts no label of the axis', () =>
  visit(handWritten, async (page) => {
    for (const key of '0wdwdwd') {
      await page.keyboard.press(key);
      const { width } = await page.locator('#canvas').boundingBox();
      assert.ok((await drawn(page)).every(({ right }) => right <= width));
    }
    assert.ok((await drawnTexts(page)).includes('Run time'));
  }));

it('sums up the counts, and labels them whole or not at all', () => {
  const events = ['-e', 'duration_time,page-faults,software/config=9999/'];
  return visit(timeline('stat', '-I', '40', ...events, '/bin/sleep', '0.4'), async (page) => {
    const counts = await page.locator('#counts li').allTextContents();
    assert.match(counts[0], /^[\d.]+ m?s duration_time$/);
    assert.match(counts[1], /^\d+ page-faults/);
    assert.match(counts[2], /^not supported software/);
    const countOf = async (form) =>
      (await drawnTexts(page)).filter((text) => form.test(text)).length;
    assert.ok((await countOf(/^\d\d\.\d+ ms$/)) >= 3);
    for (const width of [1100, 950, 640, 520]) {
      await page.setViewportSize({ width, height: 1400 });
      assert.equal(await countOf(/^[\d,. ]+…/), 0);
    }
  });
});

it('keeps the CPU of a wait in view, among 64', () => {
  const cpus = [...Array(64).keys()];
  for (const cpu of cpus) TIDS[`t${cpu}`] = 100 + cpu;
  const script = [
    ...cpus.map((cpu) => switches(0, cpu, 'swapper', 'R', `t${cpu}`)),
    wakes(10, 30, 't30', 'beta'),
    ...cpus.map((cpu) => switches(50, cpu, `t${cpu}`, 'S', cpu === 30 ? 'beta' : 'swapper')),
    switches(100, 30, 'beta', 'S', 'swapper'),
  ];
  return visit(
    timelineOf(script.join('')),
    async (page) => {
      await page.selectOption('#waits', { index: 1 });
      assert.deepEqual((await click(page, 'CPU 30', 30)).Queued, ['beta 12']);
      assert.deepEqual((await click(page, 'beta 12', 30))['Queued on'], ['CPU 30 40 ms']);
    },
    { viewport: { width: 1400, height: 700 } },
  );
});

it('names a process of 2,000 threads, and folds it', () => {
  const names = ['server', ...Array.from({ length: 1999 }, (_, i) => `worker${i}`)];
  names.forEach((name, i) => (TIDS[name] = 1000 + i));
  const turns = ['swapper', ...names].map((name, i) =>
    switches(i / 20, 0, name, 'S', names[i] ?? 'swapper').replace(/ (\d{4}) \[/, ' 1000/$1 ['),
  );
  return visit(timelineOf(turns.join('')), async (page) => {
    const workers = async () =>
      (await drawnTexts(page)).filter((text) => text.startsWith('worker')).length;
    assert.ok((await drawnTexts(page)).includes('2,000 threads'));
    const few = await workers();
    await page.mouse.click(50, await yOf(page, ' more'));
    assert.ok(few > 0 && (await workers()) > few);
    await page.mouse.click(50, await yOf(page, '▾ server 1000'));
    assert.equal(await workers(), 0);
  });
});
