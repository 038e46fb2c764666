// The page's GPU rings.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  click,
  factsOf,
  find,
  nextFrame,
  pixel,
  shownRange,
  themeColour,
  timeline,
  timelineOf,
  visit,
  xAt,
  yOf,
} from './viewer.mjs';
import { HUNG_RING, fixture, trueJobs } from './scripts.mjs';

const jobs = trueJobs();
const recording = timeline('analyze', fixture('gpu/perf.data'));
const startOf = async (page) => JSON.parse(await page.textContent('#trace')).start;
const assertNear = ([text], ns) =>
  assert.ok(Math.abs(parseFloat(text) - ns / 1e6) < 0.1, `${text} is not ${ns} ns`);
const jobBand = async (page, ring) => (await yOf(page, ring)) - 11;

it('shows a job where the driver ran it, with its times and what blocked it', () =>
  visit(recording, async (page) => {
    const [job, needed, start] = [jobs[14], jobs[jobs[14].depends_on_job], await startOf(page)];
    const middle = ((Number(job.hw_start_ns) + Number(job.done_ns)) / 2 - start) / 1e6;
    const [x, y] = [await xAt(page, middle), await jobBand(page, job.ring)];
    assert.equal(await pixel(page, x, y + 12), await themeColour(page, 'blocked'));
    const facts = await click(page, job.ring, middle);
    assert.deepEqual(facts['Submitted by'], [`${job.comm} ${job.pid}`]);
    assert.deepEqual(facts["Kernel's id"], [job.id]);
    assertNear(facts.Executed, job.duration_ns);
    assertNear(facts['Queued at'], job.submit_ns - start);
    assertNear(facts['Run at'], job.run_ns - start);
    assertNear(facts['Done at'], job.done_ns - start);
    assertNear(facts.Blocked, needed.done_ns - job.submit_ns);

    const link = `job ${needed.job} of ${needed.comm} ${needed.pid} on ${needed.ring}`;
    assert.deepEqual(facts['Depends on'], [link]);
    await page.click(`#details button:has-text("${link}")`);
    assert.equal(await page.textContent('#details h2'), `${needed.ring}: job ${needed.job}`);
    assert.deepEqual((await factsOf(page)).Blocked, ['no']);
  }));

it('finds a job, and draws an arrow to it from the one that it needs', () =>
  visit(recording, async (page) => {
    await page.evaluate(() => {
      const { stroke } = CanvasRenderingContext2D.prototype;
      window.bold = 0;
      CanvasRenderingContext2D.prototype.stroke = function () {
        window.bold += Number(this.lineWidth === 2);
        stroke.call(this);
      };
    });
    const arrowsAfter = async (query) => {
      await find(page, query);
      await nextFrame(page);
      return page.evaluate(() => window.bold);
    };
    assert.equal(await arrowsAfter('job 13'), 0);
    assert.ok((await arrowsAfter('job 14')) > 0);
    assert.equal(await page.textContent('#details h2'), 'gfx_0.0.0: job 14');
  }));

it('draws the jobs that the edges of a trace cut', () => {
  const cut = ['--skip', '0.0035', '--duration', '0.0105'];
  return visit(timeline('analyze', ...cut, fixture('gpu/perf.data')), async (page) => {
    const [start, [, end]] = [await startOf(page), await shownRange(page)];
    const first = await click(page, 'comp_1.0.0', (jobs[3].run_ns - start) / 1e6 + 1);
    assert.deepEqual([first["Kernel's id"], first['Queued at']], [['2'], ['not in the trace']]);
    assertNear(first.Executed, jobs[3].duration_ns);
    // Job 12 was handed over while job 1, of which only the end is seen, still had the ring.
    await click(page, 'gfx_0.0.0', (jobs[12].hw_start_ns - start) / 1e6 - 1);
    assert.equal(await page.textContent('#details h2'), 'gfx_0.0.0: unknown');
    const behind = await click(page, 'gfx_0.0.0', (jobs[12].done_ns - start) / 1e6 - 0.2);
    assert.match(behind.Executed[0], /^at least 50\d(\.\d)? µs$/);
    const last = await click(page, 'gfx_0.0.0', end - 0.3);
    assert.deepEqual(last.State, ['still executing when the trace ends']);
  });
});

it('shows a hung ring as busy, and who waits for it', () =>
  visit(timelineOf(HUNG_RING), async (page) => {
    const [x, y] = [await xAt(page, 90), await jobBand(page, 'gfx')];
    assert.equal(await pixel(page, x, y), await themeColour(page, 'busy'));
    assert.equal(await pixel(page, await xAt(page, 15), y), await themeColour(page, 'page'));
    const hung = await click(page, 'gfx', 90);
    assert.deepEqual([hung.Executed, hung["Kernel's id"]], [['at least 80 ms'], ['fence 5:2']]);
    assert.deepEqual(hung.Waiting, ['job 2 of beta 12 on card gfx']);
    const blocked = await find(page, 'job 3');
    assert.deepEqual(blocked.Blocked, ['at least 60 ms']);
    assert.deepEqual(blocked['Depends on'], ['job 1 of alpha 11 on card gfx']);
    await page.click('#highlights li:has-text("Unfinished 3 jobs") button');
    assert.equal(await page.textContent('#details h2'), 'card gfx: job 1');
  }));

it('does not take a job whose done event is missing for a hung one', () =>
  visit(timelineOf(HUNG_RING), async (page) => {
    assert.deepEqual((await find(page, 'job 4')).State, ['some of its events are missing']);
    await page.keyboard.press('0');
    await click(page, 'video', 55);
    assert.equal(await page.textContent('#details h2'), 'card video: unknown');
  }));

// The driver makes the job on sdma0 for itself, 50 ms into the trace.
const AMDGPU = [
  ['000', 'amdgpu_cs_ioctl', 'gfx', 105],
  ['001', 'amdgpu_sched_run_job', 'gfx', 105],
  ['005', 'dma_fence_signaled', 'gfx', 105],
  ['050', 'amdgpu_sched_run_job', 'sdma0', 7],
  ['100', 'dma_fence_signaled', 'sdma0', 7],
].map(([ms, event, ring, context]) => {
  const fields = event.startsWith('amdgpu')
    ? `sched_job=1, timeline=${ring}, context=${context}, seqno=1, ring_name=${ring}, num_ibs=1`
    : `driver=drm_sched timeline=${ring} context=${context} seqno=1`;
  return `            game-10      [000] .....     1.${ms}000: ${event}: ${fields}\n`;
});

it("claims no wait and no freedom from blocking that amdgpu's events do not show", () =>
  visit(timelineOf(`# tracer: nop\n${AMDGPU.join('')}`), async (page) => {
    assert.deepEqual((await click(page, 'sdma0', 75)).Executed, ['50 ms']);
    assert.equal((await click(page, 'sdma0', 25)).Waiting, undefined);
    assert.deepEqual((await find(page, 'job 0')).Blocked, ['unknown']);
  }));
