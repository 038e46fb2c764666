import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { importPackage } from '../page/packages.mjs';
import { HUNG_RING, RENAMED, SCRIPT } from './scripts.mjs';

globalThis.DOMRect ??= class {};
const { TraceModel } = await importPackage('@paulirish/trace_engine');

const fixtures = fileURLToPath(new URL('../../fixtures', import.meta.url));
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'trace-events-'));
after(() => fs.rmSync(folder, { recursive: true }));

const run = (...words) =>
  spawnSync(path.resolve(process.env.FORGE_STAT), words, { cwd: folder, encoding: 'utf8' });
const bytesOf = (name) => fs.readFileSync(path.join(folder, name));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const ns = (micros) => Math.round(micros * 1000);

function draw(command, ...words) {
  const result = run(command, '--timeline', 't.json', '--export-json', 'r.json', ...words);
  assert.equal(result.status, 0, result.stderr);
  return [JSON.parse(bytesOf('t.json')).traceEvents, JSON.parse(bytesOf('r.json'))];
}

// The names of the threads that Chrome DevTools finds, by tid. It prints each mismatched slice.
async function importedThreads(t, events) {
  const complaints = ['error', 'warn'].map((level) => t.mock.method(console, level, () => {}));
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(structuredClone(events));
  assert.deepEqual(complaints.flatMap((method) => method.mock.calls), []);
  const processes = [...model.parsedTrace().data.Renderer.processes.values()];
  return new Map(processes.flatMap((p) => [...p.threads].map(([tid, { name }]) => [tid, name])));
}

function assertSlicesAddUp(events, sched) {
  assert.ok(sched.tasks.length > 0);
  for (const task of sched.tasks) {
    const slices = events.filter((event) => event.ph === 'X' && event.tid === task.tid);
    const total = (name) => sum(slices.filter((s) => s.name === name).map((s) => ns(s.dur)));
    assert.deepEqual(
      ['Running', 'Waiting', 'Unknown'].map(total),
      [task.run_ns, task.wait_ns, task.unknown_ns],
      task.comm,
    );
  }
}

function assertNoOverlap(events) {
  const ends = new Map();
  for (const slice of events.filter((event) => event.ph === 'X')) {
    assert.ok(ns(slice.ts) >= (ends.get(slice.tid) ?? 0), JSON.stringify(slice));
    ends.set(slice.tid, ns(slice.ts) + ns(slice.dur));
  }
}

function arrows(events, name) {
  const ends = events.filter((event) => event.name === name && event.ph === 'f');
  return ends.map((to) => [events.find((event) => event.ph === 's' && event.id === to.id), to]);
}

for (const fixture of ['perf.data', 'script.txt.xz', 'collect.tar.xz']) {
  test(`DevTools finds the threads of sched/${fixture}, whose slices add up`, async (t) => {
    const [events, { sched }] = draw('analyze', '--sched', `${fixtures}/sched/${fixture}`);
    assertSlicesAddUp(events, sched);
    assertNoOverlap(events);
    const threads = await importedThreads(t, events);
    for (const task of sched.tasks.filter((task) => task.run_ns > 0)) {
      assert.equal(threads.get(task.tid), task.comm);
    }
    for (const { cpu } of sched.cpus) assert.ok([...threads.values()].includes(`CPU ${cpu}`));

    const waits = events.filter((event) => event.name === 'Waiting');
    const waitEnds = new Set(waits.map((wait) => `${wait.tid} ${ns(wait.ts) + ns(wait.dur)}`));
    const wakeups = arrows(events, 'wakeup');
    assert.ok(wakeups.length > 0);
    for (const [from, to] of wakeups) {
      assert.ok(from.ts <= to.ts && from.tid !== to.tid);
      assert.ok(waitEnds.has(`${to.tid} ${ns(to.ts)}`));
    }
  });
}

test('kernel threads are gathered in a process that no task can collide with', () => {
  const [events] = draw('analyze', `${fixtures}/sched/collect.tar.xz`);
  const { pid } = events.find((e) => e.name === 'process_name' && e.args.name === 'kernel');
  assert.ok(pid > 2 ** 22);
  const threads = events.filter((event) => event.name === 'thread_name');
  const workers = threads.filter((thread) => /^(kworker|rcu_)/.test(thread.args.name));
  assert.ok(workers.length > 0);
  for (const worker of workers) assert.equal(worker.pid, pid);
});

test('the rings hold the jobs that the driver ran, with their arrows', async (t) => {
  const [events] = draw('analyze', `${fixtures}/gpu/perf.data`);
  const lines = fs.readFileSync(`${fixtures}/gpu/truth.csv`, 'utf8').trim().split('\n').slice(1);
  const jobs = lines.map((line) => line.split(','));
  const threads = await importedThreads(t, events);
  const ringOf = (event) => threads.get(event.tid).split(' ').at(-1);
  const drawn = events.filter((event) => event.ph === 'X' && event.cat === 'gpu');
  assert.deepEqual(
    drawn.map((slice) => `${slice.name} ${ringOf(slice)}`).sort(),
    jobs.map((job) => `${job[2]} ${job[3]}`).sort(),
  );
  assertNoOverlap(events);
  assert.deepEqual(
    arrows(events, 'submission').map(([from, to]) => `${from.pid} ${ringOf(to)}`).sort(),
    jobs.map((job) => `${job[1]} ${job[3]}`).sort(),
  );
  const dependants = jobs.filter((job) => job[7] >= 0);
  const needed = new Set(dependants.map((job) => `${jobs[job[7]][3]} ${job[3]}`));
  const linked = arrows(events, 'dependency').map((ends) => ends.map(ringOf).join(' '));
  assert.deepEqual(new Set(linked), needed);
});

function drawScript(script) {
  fs.writeFileSync(path.join(folder, 'script.txt'), script);
  return draw('analyze', 'script.txt')[0];
}

test('a wait that moved gives its time in each queue', () => {
  const wait = drawScript(SCRIPT).find((event) => event.name === 'Waiting' && event.tid === 12);
  assert.deepEqual(wait.args, {
    cpu: 1,
    priority: 120,
    queued_on_cpu_0_us: 40000,
    queued_on_cpu_1_us: 10000,
  });
});

test("a CPU's slices have the name that their task had then", () => {
  const events = drawScript(RENAMED);
  const runs = events.filter((event) => event.cat === 'cpu' && event.ph === 'X');
  assert.deepEqual(runs.map((slice) => slice.name), ['sh', 'alpha', 'cc1']);
  assert.deepEqual(events.find((event) => event.name === 'rename').args, { from: 'sh', to: 'cc1' });
});

test('a hung job lasts until the end, and those behind it are marks', async (t) => {
  const events = drawScript(HUNG_RING);
  assertNoOverlap(events);
  await importedThreads(t, events);
  assert.deepEqual(
    events.filter((e) => e.args?.unfinished).map((e) => [e.args.job, e.name, e.dur]),
    [[1, 'alpha', 80000], [2, 'not started', undefined], [3, 'not started', undefined]],
  );
});

test('a cut adds up too, and the long waits are those over the threshold', () => {
  const cut = ['--skip', '0.02', '--duration', '0.1', '--wait-threshold', '0.5'];
  const [events, { sched }] = draw('analyze', '--sched', ...cut, `${fixtures}/sched/perf.data`);
  assertSlicesAddUp(events, sched);
  const long = events.filter((event) => event.cat === 'long_wait').map((event) => event.ts);
  assert.ok(long.length > 0);
  const over = events.filter((event) => event.name === 'Waiting' && event.dur >= 500);
  assert.deepEqual(long, over.map((event) => event.ts));
});

test('.json.gz is the same file, compressed', () => {
  for (const name of ['same.json', 'same.json.gz']) {
    assert.equal(run('analyze', '--timeline', name, `${fixtures}/sched/perf.data`).status, 0);
  }
  assert.ok(gunzipSync(bytesOf('same.json.gz')).equals(bytesOf('same.json')));
});

test('a file that will not do is refused before the command runs', () => {
  for (const [words, message] of [
    [['--timeline', 'run.txt'], /\.html, \.json or \.json\.gz/],
    [['--timeline', 'nowhere/run.json'], /cannot write/],
    [['--timeline', 'one.json', '--export-json', './one.json'], /a file of its own/],
    [['--wait-threshold', '1'], /needs --timeline/],
  ]) {
    const result = run(...words, '--', 'touch', 'ran');
    assert.equal(result.status, 125);
    assert.match(result.stderr, message);
    assert.ok(!fs.existsSync(path.join(folder, 'ran')));
  }
});

test('a failed write comes after the counts', () => {
  fs.mkdirSync(path.join(folder, 'gone'));
  const result = run('-e', 'task-clock', '--timeline', 'gone/t.json', '--', 'rmdir', 'gone');
  assert.equal(result.status, 125);
  assert.match(result.stderr, /task-clock[^]*cannot write 'gone\/t.json'/);
});

const asRoot = { skip: process.getuid() !== 0 && 'the tracepoints need root' };

test('a live run has its counts as counters and its samples as marks', asRoot, () => {
  const [events, report] = draw(
    ...['stat', '--sched', '-I', '20', '-e', 'page-faults', '--trace', 'sched:sched_process_exec'],
    ...['-e', 'software/config=9999/'],
    ...['--', '/bin/sh', '-c', '/bin/sleep 0.05; /bin/sleep 0.05; :'],
  );
  assertSlicesAddUp(events, report.sched);
  const counts = events.filter((event) => event.ph === 'C' && event.name === 'page-faults');
  assert.ok(counts.length >= 2);
  assert.equal(report.counts[1].status, 'not_supported');
  assert.ok(!events.some((event) => event.name === 'Not counted'));
  assert.equal(sum(counts.map((event) => event.args.value)), report.counts[0].value);
  const marks = events.filter((event) => event.args?.filename === '/bin/sleep');
  const sleeps = report.sched.tasks.filter((task) => task.comm === 'sleep');
  assert.equal(marks.length, 2);
  assert.deepEqual(marks.map((mark) => mark.tid).sort(), sleeps.map((task) => task.tid).sort());
});
