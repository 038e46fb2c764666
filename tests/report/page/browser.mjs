// What the tests of the .html pages share. FORGE_STAT is the program, and CHROMIUM may name the
// browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before } from 'node:test';
import { pathToFileURL } from 'node:url';
import { importPackage } from './packages.mjs';

const { chromium } = (await importPackage('playwright-core')).default;

export const folder = mkdtempSync(join(tmpdir(), 'forge-stat-viewer-'));
let browser;
let files = 0;

const onPath = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const nextFrame = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

export const factsOf = (page, id = '#details') =>
  page.$$eval(`${id} dt`, (terms) =>
    Object.fromEntries(
      terms.map((term) => [
        term.textContent,
        [...term.nextSibling.childNodes].map((value) => value.textContent),
      ]),
    ),
  );

// The canvas's colour at a place on the page.
export async function pixel(page, x, y) {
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

export const themeColour = (page, name) =>
  page.evaluate((key) => getComputedStyle(document.body).getPropertyValue(key).trim(), `--${name}`);

// Runs in the page, and keeps the texts of the last frame.
function recordTexts() {
  const { fillText, scale } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    scale(...factors) {
      window.drawn = [];
      scale.apply(this, factors);
    },
    fillText(text, x, y) {
      const { e: shift, a: ratio } = this.getTransform();
      const right = shift / ratio + x + this.measureText(text).width;
      if (text) window.drawn.push({ text, right, x, y });
      fillText.call(this, text, x, y);
    },
  });
}

export const drawn = (page) => nextFrame(page).then(() => page.evaluate(() => window.drawn));
export const drawnTexts = async (page) => (await drawn(page)).map(({ text }) => text);

// Runs forge-stat, and returns the name of the file that `flag` made it write.
export function written(subcommand, flag, words, ending = '.html') {
  const output = join(folder, `${files++}${ending}`);
  execFileSync(process.env.FORGE_STAT, [...subcommand, flag, output, ...words], { stdio: 'pipe' });
  return output;
}

// Every test also checks that the page logged no error and asked for nothing but itself.
export async function visit(file, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1400 }, ...options });
  page.setDefaultTimeout(15_000);
  const url = pathToFileURL(file).href;
  const faults = [];
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => request.url() !== url && faults.push(request.url()));
  try {
    await page.addInitScript(recordTexts);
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
  rmSync(folder, { recursive: true });
});
