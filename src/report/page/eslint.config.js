// scripts/lint runs ESLint from the top of the repository, so the patterns start there.
import { createRequire } from 'node:module';

// The packages are installed under build/, to keep them out of the source tree.
const require = createRequire(new URL('../../../build/node/', import.meta.url));
const js = require('@eslint/js');
const globals = require('globals');

const markupSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': [
        'error',
        ...markupSinks.map((property) => ({
          property,
          message: 'Names from a user are only text.',
        })),
      ],
    },
  },
  { files: ['src/**'], languageOptions: { globals: globals.browser } },
  // Tests pass functions to the page.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
