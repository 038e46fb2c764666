// The page's waits, names, events and search.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  click,
  factsOf,
  find,
  pixel,
  shownRange,
  themeColour,
  timeline,
  timelineOf,
  visit,
  xAt,
  yOf,
} from './viewer.mjs';
import { MARKUP, RENAMED, SCRIPT, fixture } from './scripts.mjs';

const handWritten = timelineOf(SCRIPT);

it('jumps to the longest waits', () =>
  visit(handWritten, async (page) => {
    const waits = await page.locator('#waits option').allTextContents();
    assert.deepEqual(waits.slice(1), [
      `60 ms: ${MARKUP} 13`,
      '50 ms: beta 12',
      '10 ms: alpha 11',
    ]);
    await page.selectOption('#waits', { index: 2 });
    assert.deepEqual((await factsOf(page))['Woken by'], ['alpha 11']);
    await page.selectOption('#waits', { index: 3 });
    assert.equal(await page.textContent('#details h2'), 'alpha 11: waiting');
    const [from, to] = await shownRange(page);
    assert.ok(from > 50 && from <= 80 && to >= 90);
  }));

it('shows the queues of a wait, and who had those CPUs', () =>
  visit(handWritten, async (page) => {
    const facts = await click(page, 'beta 12', 30);
    assert.deepEqual(facts['Queued on'], ['CPU 0 40 ms', 'CPU 1 10 ms']);
    assert.deepEqual(facts.Behind, ['alpha 11 40 ms', 'delta 14 10 ms']);
    assert.deepEqual(facts['Then ran on'], ['CPU 1']);
    await page.click('#details button:has-text("delta 14")');
    assert.match(await page.textContent('#unfollow'), /^Following delta 14/);
  }));

it('leads from the summary to the longest wait of a recording', () =>
  visit(timeline('analyze', fixture('sched/perf.data')), async (page) => {
    assert.ok(await page.isHidden('#reports'));
    await page.click('#highlights li:has-text("Longest wait 186.7 ms") button');
    const facts = await factsOf(page);
    assert.deepEqual(facts.Task, ['sched-messaging 173']);
    assert.equal(facts['Queued on'][0], 'CPU 0 162.7 ms');
    const ms = (text) => parseFloat(text.split(' ').at(-2)) / (text.endsWith('µs') ? 1000 : 1);
    assert.ok(Math.abs(facts.Behind.reduce((sum, text) => sum + ms(text), 0) - 186.7) < 0.1);
    await page.click('#unfold');
    assert.ok(await page.isVisible('#reports'));
  }));

it('jumps to the same wait twice', () =>
  visit(handWritten, async (page) => {
    for (let time = 0; time < 2; time++) {
      await page.keyboard.press('0');
      assert.equal(await page.inputValue('#waits'), '');
      await page.selectOption('#waits', { index: 3 });
      assert.deepEqual(await shownRange(page), [75, 95]);
    }
  }));

const asRoot = { skip: process.getuid() !== 0 && 'the tracepoints need root' };

it("lists a command's own waits before those of others", asRoot, () =>
  visit(timeline('stat', '--', '/bin/sleep', '0.2'), async (page) => {
    const groups = await page.$$eval('#waits optgroup', (all) =>
      all.map((group) => [group.label, ...[...group.children].map((option) => option.text)]),
    );
    const [[label, ...own], [otherLabel]] = groups;
    assert.deepEqual([label, otherLabel], ['Threads', 'Other threads']);
    assert.equal(new Set(own.map((text) => text.split(' ').at(-1))).size, 1);
    assert.ok(own.some((text) => /: sleep \d+$/.test(text)));
  }),
);

it('leaves the rows and the selection where they are when a name is clicked', () =>
  visit(handWritten, async (page) => {
    await click(page, 'beta 12', 30);
    const [beta, delta] = [await yOf(page, 'beta 12'), await yOf(page, 'delta 14')];
    const x = await xAt(page, 30);
    const outlined = async (y) => {
      const edge = await Promise.all([-9, -8, -7].map((dy) => pixel(page, x, y + dy)));
      return edge.includes(await themeColour(page, 'text'));
    };
    await page.mouse.click(50, beta);
    const pinned = await yOf(page, 'beta 12');
    assert.ok(pinned < beta && (await outlined(pinned)));
    await page.mouse.click(50, delta);
    assert.match(await page.textContent('#unfollow'), /^Following delta 14/);
    assert.equal(await yOf(page, 'beta 12'), beta);
    assert.deepEqual([await outlined(beta), await outlined(pinned)], [true, false]);
  }));

it('gives a task the name that it had at the time', () =>
  visit(timelineOf(RENAMED), async (page) => {
    assert.deepEqual((await click(page, 'CPU 0', 10)).Running, ['sh 21']);
    assert.deepEqual((await click(page, 'CPU 0', 30)).Queued, ['sh 21']);
    assert.deepEqual((await click(page, 'CPU 0', 90)).Running, ['cc1 21']);
    await page.fill('#search', 'sh:21');
    assert.equal(await page.textContent('#matches'), 'cc1 21 (was sh) ran 80 ms');
  }));

it('finds a task by its id when the name is not on the page', () =>
  visit(timelineOf(RENAMED), async (page) => {
    await page.fill('#search', 'as:21');
    assert.equal(await page.textContent('#matches'), 'cc1 21 ran 80 ms');
    for (const query of ['job 21', 'sched_switch']) {
      await page.fill('#search', query);
      assert.match(await page.textContent('#matches'), /^No task, job or mark matches/);
    }
  }));

it('lists all the events at one spot', () =>
  visit(timelineOf(RENAMED), async (page) => {
    await page.mouse.click(await xAt(page, 60), (await yOf(page, 'cc1 21')) - 7);
    const { Events } = await factsOf(page);
    assert.deepEqual(Events, ['demo:open at 60.000 ms', 'demo:read at 60.000 ms']);
    await page.click('#details button:has-text("demo:read")');
    assert.deepEqual((await factsOf(page)).Fields, ['size=1']);
    assert.match(await page.textContent('#legend'), /event.*several events/);
  }));

it('finds events by name, and steps through them', () =>
  visit(timelineOf(RENAMED), async (page) => {
    const first = await find(page, 'OPEN');
    assert.deepEqual([first.Event, first.Fields], [['1 of 2', 'next'], ['file=a']]);
    await page.click('#details button:has-text("next")');
    assert.deepEqual((await factsOf(page)).Fields, ['file=b']);
  }));

it('takes a task as the report prints it, the arrow keys and Esc', () =>
  visit(handWritten, async (page) => {
    await find(page, 'beta:12');
    assert.match(await page.textContent('#unfollow'), /^Following beta 12/);
    await page.fill('#search', 'a');
    const chosen = () => page.textContent('#matches [aria-selected=true]');
    await page.keyboard.press('ArrowUp');
    assert.match(await chosen(), /^beta/);
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('ArrowDown');
    assert.match(await chosen(), /^delta/);
    await page.keyboard.press('Enter');
    await page.fill('#search', 'alpha');
    await page.keyboard.press('Escape');
    assert.ok(await page.isHidden('#matches'));
    assert.match(await page.textContent('#unfollow'), /^Following delta 14/);
    await page.fill('#search', 'alpha');
    await page.click('#matches div');
    assert.match(await page.textContent('#unfollow'), /^Following alpha 11/);
  }));
