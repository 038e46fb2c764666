// Finding a task by its name, and a wait by its length.
import { element, rowBefore, table, trace } from './data.js';
import { duration, taskName } from './format.js';
import { scroller } from './frame.js';
import { layout, rankedTasks } from './layout.js';
import { follow, select, textElement } from './panel.js';
import { findSlice } from './thread_row.js';
import { showAround, view } from './view.js';

const MOST_MATCHES = 15;

/**
 * Follows a task, and moves to it unless some of it is in view.
 * @param {number} task
 */
function goToTask(task) {
  follow(task);
  const slices = table('slices', task);
  const endOf = (/** @type {number} */ i) => slices.time[i] + slices.span[i];
  const inView = endOf(rowBefore(slices, view.to)) > view.from;
  if (!inView && slices.time.length > 0) showAround(slices.time[0], endOf(slices.time.length - 1));
  scroller.scrollTop = (layout.tops.get('followed') ?? 0) + 60 - scroller.clientHeight;
}

/** @param {string} query */
function matchingTasks(query) {
  const exact = (/** @type {number} */ task) => {
    const { comm, tid } = trace.tasks[task];
    return Number(comm.toLowerCase() === query || `${tid}` === query);
  };
  const matches = (/** @type {number} */ task) =>
    taskName(task).toLowerCase().includes(query) || `${trace.tasks[task].pid}` === query;
  return rankedTasks.filter(matches).sort((a, b) => exact(b) - exact(a));
}

export function setUpSearch() {
  const input = /** @type {HTMLInputElement} */ (element('search'));
  const list = element('matches');
  const close = () => {
    input.value = '';
    input.blur();
    list.replaceChildren();
  };
  input.addEventListener('input', () => {
    const query = input.value.trim().toLowerCase();
    const tasks = query ? matchingTasks(query) : [];
    list.replaceChildren();
    for (const task of tasks.slice(0, MOST_MATCHES)) {
      const choice = textElement(
        'button',
        `${taskName(task)}, ran ${duration(trace.tasks[task].run)}`,
      );
      choice.addEventListener('click', () => {
        close();
        goToTask(task);
      });
      list.append(choice);
    }
    if (tasks.length > MOST_MATCHES) list.append(`and ${tasks.length - MOST_MATCHES} more`);
    if (query && tasks.length === 0) list.append('No such task');
  });
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') list.querySelector('button')?.click();
    if (event.key === 'Escape') close();
  });
  scroller.addEventListener('pointerdown', close);
}

export function setUpWaits() {
  const menu = /** @type {HTMLSelectElement} */ (element('waits'));
  menu.disabled = trace.waits.length === 0;
  for (const { task, length } of trace.waits) {
    menu.add(new Option(`${duration(length)}: ${taskName(task)}`));
  }
  menu.addEventListener('change', () => {
    const wait = trace.waits[menu.selectedIndex - 1];
    if (!wait) return;
    showAround(wait.time, wait.time + wait.length);
    goToTask(wait.task);
    select(findSlice(wait.task, wait.time + wait.length / 2), 'followed');
  });
}
