// Two builds of faults.c, and their profiles. At a period of 1, each function's count is known.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { folder, written } from '../page/browser.mjs';

export const MARKUP = '</script>';
export const EVENT = 'page-faults/period=1/u';

function build(name, ...defines) {
  const source = fileURLToPath(new URL('faults.c', import.meta.url));
  const flags = ['-O0', '-g', '-fno-omit-frame-pointer', ...defines];
  execFileSync('cc', [...flags, source, '-o', join(folder, name)]);
  return join(folder, name);
}

export const before = build('before', '-DGROWING=1000', '-DONLY_HERE=vanishing');
export const after = build('after', '-DGROWING=3000', '-DONLY_HERE=appearing');

export const profileOf = (ending, events = EVENT, ...flags) =>
  written([], '--flamegraph', ['--profile', events, ...flags, '--', before], ending);

export const differenceOf = (ending, ...commands) =>
  written(['compare'], '--flamegraph', ['--profile', EVENT, '-r', '2', ...commands], ending);
