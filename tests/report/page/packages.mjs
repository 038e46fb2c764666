import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

// scripts/test installs the packages under build/, where a plain import does not look.
const require = createRequire(new URL('../../../build/node/', import.meta.url));

export const importPackage = (name) => import(pathToFileURL(require.resolve(name)).href);
