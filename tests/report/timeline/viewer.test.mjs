// The .html timeline in headless Chromium. FORGE_STAT is the program, and CHROMIUM may name the
// browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { importPackage } from './packages.mjs';

const { chromium } = (await importPackage('playwright-core')).default;

const GUTTER = 230;
const MARKUP = '</script><b>';
const TIDS = { swapper: 0, alpha: 11, beta: 12, [MARKUP]: 13, delta: 14 };

const line = (ms, cpu, comm, event, fields) =>
  `${comm.padStart(16)} ${TIDS[comm]} [00${cpu}] ${(100 + ms / 1000).toFixed(6)}: sched:${event}: ${fields}\n`;
const task = (comm, prefix = '') =>
  `${prefix}comm=${comm} ${prefix}pid=${TIDS[comm]} ${prefix}prio=120`;
const switches = (ms, cpu, prev, state, next) =>
  line(
    ms,
    cpu,
    prev,
    'sched_switch',
    `${task(prev, 'prev_')} prev_state=${state} ==> ${task(next, 'next_')}`,
  );
const wakes = (ms, cpu, waker, woken) =>
  line(ms, cpu, waker, 'sched_waking', `${task(woken)} target_cpu=00${cpu}`);

// 100 ms. Two tasks queue behind alpha, and one of them moves to CPU 1.
const SCRIPT = [
  switches(0, 0, 'swapper', 'R', 'alpha'),
  switches(0, 1, 'swapper', 'R', 'delta'),
  wakes(10, 0, 'alpha', 'beta'),
  wakes(20, 0, 'alpha', MARKUP),
  line(50, 0, 'alpha', 'sched_migrate_task', `${task('beta')} orig_cpu=0 dest_cpu=1`),
  switches(60, 1, 'delta', 'S', 'beta'),
  switches(80, 0, 'alpha', 'R+', MARKUP),
  switches(90, 0, MARKUP, 'S', 'alpha'),
  switches(100, 0, 'alpha', 'S', 'swapper'),
  switches(100, 1, 'beta', 'S', 'swapper'),
].join('');

const fixture = (name) => fileURLToPath(new URL(`../../fixtures/${name}`, import.meta.url));
const onPath = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

const nextFrame = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

// In milliseconds.
async function shownRange(page) {
  await nextFrame(page);
  const [, from, to] = /^([\d.]+) ms to ([\d.]+) ms/.exec(await page.textContent('#range'));
  return [Number(from), Number(to)];
}

async function xAt(page, ms) {
  const [from, to] = await shownRange(page);
  const { x, width } = await page.locator('#canvas').boundingBox();
  return x + GUTTER + ((ms - from) / (to - from)) * (width - GUTTER);
}

// The middle of the first row with this name, found by the title that its name has on hover.
function yOf(page, name) {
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

const factsOf = (page, id = '#details') =>
  page.$$eval(`${id} dt`, (terms) =>
    Object.fromEntries(
      terms.map((term) => [
        term.textContent,
        [...term.nextSibling.childNodes].map((value) => value.textContent),
      ]),
    ),
  );

async function click(page, name, ms) {
  await page.mouse.click(await xAt(page, ms), await yOf(page, name));
  return factsOf(page);
}

// The canvas's colour at a place on the page.
async function pixel(page, x, y) {
  await nextFrame(page);
  return page.$eval(
    '#canvas',
    (canvas, place) => {
      const { left, top } = canvas.getBoundingClientRect();
      const [column, row] = [place.x - left, place.y - top].map(
        (value) => value * devicePixelRatio,
      );
      const { data } = canvas.getContext('2d').getImageData(column, row, 1, 1);
      return `#${[...data.slice(0, 3)].map((byte) => byte.toString(16).padStart(2, '0')).join('')}`;
    },
    { x, y },
  );
}

const themeColour = (page, name) =>
  page.evaluate((key) => getComputedStyle(document.body).getPropertyValue(key).trim(), `--${name}`);

describe('the timeline page', () => {
  let folder, browser, handWritten;

  function timeline(input, name) {
    const output = join(folder, name);
    execFileSync(process.env.FORGE_STAT, ['analyze', '--sched', '--timeline', output, input], {
      stdio: 'pipe',
    });
    return output;
  }

  // Every test also checks that the page logged no error and asked for nothing but itself.
  async function visit(file, use, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1400 }, ...options });
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => request.url() !== url && faults.push(request.url()));
    try {
      await page.goto(url);
      await nextFrame(page);
      assert.deepEqual(faults, []);
      await use(page);
      await nextFrame(page);
      assert.deepEqual(faults, []);
    } finally {
      await page.close();
    }
  }

  before(async () => {
    const executablePath = process.env.CHROMIUM ?? onPath('chromium');
    assert.ok(process.env.FORGE_STAT && executablePath, 'run these with scripts/test viewer');
    folder = mkdtempSync(join(tmpdir(), 'forge-stat-viewer-'));
    const script = join(folder, '<b>script.txt');
    writeFileSync(script, SCRIPT);
    handWritten = timeline(script, 'script.html');
    browser = await chromium.launch({
      executablePath,
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--no-first-run',
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-sync',
        ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
      ],
    });
  });

  after(async () => {
    await browser?.close();
    if (folder) rmSync(folder, { recursive: true });
  });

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
      assert.equal(await page.textContent('#matches'), `${MARKUP} 13, ran 10 ms`);
      assert.ok((await page.textContent('#reports')).includes(MARKUP));
      assert.ok((await page.textContent('h1')).includes('<b>script.txt'));
      assert.equal(await page.locator('b:not(#legend > b)').count(), 0);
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
    const script = join(folder, 'many.txt');
    writeFileSync(script, [wakes(0, 0, 'w0', 'w1'), ...turns].join(''));
    return visit(timeline(script, 'many.html'), async (page) => {
      const { Load, Running, Queued } = await click(page, 'CPU 0', 25);
      assert.deepEqual([Load, Running, Queued], [['2'], ['w0 1000'], ['w1 1001']]);
      await page.fill('#search', 'w2999');
      await page.keyboard.press('Enter');
      assert.match(await page.textContent('#unfollow'), /^Following w2999 3999/);
    });
  });

  it('shows a GPU job where the driver ran it', async () => {
    const [names, ...rows] = readFileSync(fixture('gpu/truth.csv'), 'utf8')
      .trim()
      .split('\n')
      .map((row) => row.split(','));
    const jobs = rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])));
    const job = jobs.reduce((a, b) => (Number(b.duration_ns) > Number(a.duration_ns) ? b : a));
    await visit(timeline(fixture('gpu/perf.data'), 'gpu.html'), async (page) => {
      const { start } = JSON.parse(await page.textContent('#trace'));
      const middle = (Number(job.hw_start_ns) + Number(job.done_ns)) / 2;
      const facts = await click(page, job.ring, (middle - start) / 1e6);
      assert.deepEqual(facts['Submitted by'], [`${job.comm} ${job.pid}`]);
      assert.ok(Math.abs(parseFloat(facts.Duration[0]) - job.duration_ns / 1e6) < 0.2);
    });
  });
});
