// Traces with known answers, as the text of perf script. They start at 100 s.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const MARKUP = '</script><b>';
export const TIDS = { swapper: 0, alpha: 11, beta: 12, [MARKUP]: 13, delta: 14 };

export const line = (ms, cpu, comm, event, fields) =>
  `${comm.padStart(16)} ${TIDS[comm]} [${`${cpu}`.padStart(3, '0')}] ` +
  `${(100 + ms / 1000).toFixed(6)}: ${event}: ${fields}\n`;
const task = (comm, prefix = '') =>
  `${prefix}comm=${comm} ${prefix}pid=${TIDS[comm]} ${prefix}prio=120`;
export const switches = (ms, cpu, prev, state, next) =>
  line(
    ms,
    cpu,
    prev,
    'sched:sched_switch',
    `${task(prev, 'prev_')} prev_state=${state} ==> ${task(next, 'next_')}`,
  );
export const wakes = (ms, cpu, waker, woken) =>
  line(ms, cpu, waker, 'sched:sched_waking', `${task(woken)} target_cpu=${cpu}`);

// 100 ms. Two tasks queue behind alpha, and one of them moves to CPU 1.
export const SCRIPT = [
  switches(0, 0, 'swapper', 'R', 'alpha'),
  switches(0, 1, 'swapper', 'R', 'delta'),
  wakes(10, 0, 'alpha', 'beta'),
  wakes(20, 0, 'alpha', MARKUP),
  line(50, 0, 'alpha', 'sched:sched_migrate_task', `${task('beta')} orig_cpu=0 dest_cpu=1`),
  switches(60, 1, 'delta', 'S', 'beta'),
  switches(80, 0, 'alpha', 'R+', MARKUP),
  switches(90, 0, MARKUP, 'S', 'alpha'),
  switches(100, 0, 'alpha', 'S', 'swapper'),
  switches(100, 1, 'beta', 'S', 'swapper'),
].join('');

// The events of Linux 6.17. A job is its ring and its fence.
const gpu = (ms, comm, event, fields) =>
  line(ms, 0, comm, `gpu_scheduler:drm_sched_job_${event}`, fields);
const about = (ring, fence) =>
  `dev=card, fence=${fence}, ring=${ring}, job count:0, hw job count:0, client_id:1`;
const queues = (ms, comm, ring, fence) => gpu(ms, comm, 'queue', about(ring, fence));
const runs = (ms, ring, fence) => gpu(ms, 'swapper', 'run', about(ring, fence));
const done = (ms, fence) => gpu(ms, 'swapper', 'done', `fence=${fence} signaled`);

// 100 ms. On gfx, job 1 hangs, with job 2 behind it. Job 3, on dma, is blocked by job 1 for good.
// The done event of job 4 is missing.
export const HUNG_RING = [
  queues(0, 'alpha', 'gfx', '5:1'),
  runs(1, 'gfx', '5:1'),
  done(10, '5:1'),
  queues(19, 'alpha', 'gfx', '5:2'),
  runs(20, 'gfx', '5:2'),
  queues(29, 'beta', 'gfx', '7:1'),
  runs(30, 'gfx', '7:1'),
  queues(39, 'beta', 'dma', '9:1'),
  gpu(40, 'swapper', 'unschedulable', 'fence=9:1 depends on unsignalled fence=5:2'),
  queues(49, 'delta', 'video', '11:1'),
  runs(50, 'video', '11:1'),
  queues(59, 'delta', 'video', '11:2'),
  runs(60, 'video', '11:2'),
  done(100, '11:2'),
].join('');

// 100 ms. Task 21 is "sh" until it execs during its second run, in which it has three events.
Object.assign(TIDS, { sh: 21, cc1: 21 });
export const RENAMED = [
  switches(0, 0, 'swapper', 'R', 'sh'),
  switches(20, 0, 'sh', 'R', 'alpha'),
  switches(40, 0, 'alpha', 'S', 'sh'),
  line(60, 0, 'cc1', 'demo:open', 'file=a'),
  line(60, 0, 'cc1', 'demo:read', 'size=1'),
  line(80, 0, 'cc1', 'demo:open', 'file=b'),
  switches(100, 0, 'cc1', 'S', 'swapper'),
].join('');

export const fixture = (name) => fileURLToPath(new URL(`../../fixtures/${name}`, import.meta.url));

// The jobs of the gpu fixture, as its driver logged them.
export function trueJobs() {
  const lines = readFileSync(fixture('gpu/truth.csv'), 'utf8').trim().split('\n');
  const [names, ...rows] = lines.map((row) => row.split(','));
  return rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])));
}
