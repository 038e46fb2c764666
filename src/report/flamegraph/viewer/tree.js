// The tree of frames. Only the branches that are drawn are ever built.
import { profile } from './data.js';

/** @typedef {import('./data.js').Stack} Stack */

/** @param {Stack[]} stacks @returns {number[]} By command. */
export function weightsOf(stacks) {
  return profile.commands.map((_, i) => stacks.reduce((sum, { weights }) => sum + weights[i], 0));
}

export class Frame {
  /** @type {Frame[] | undefined} */
  #children;

  /**
   * @param {Stack[]} stacks Those that pass through it.
   * @param {Frame | null} parent
   * @param {number} code A position in profile.functions, or -1 for the root.
   */
  constructor(stacks, parent = null, code = -1) {
    this.stacks = stacks;
    this.parent = parent;
    this.code = code;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weights = weightsOf(stacks);
  }

  get name() {
    if (this.code < 0) return 'all';
    const [name, object] = profile.functions[this.code];
    const isBare = name !== '[unknown]' || !object || object === name;
    return isBare ? name : `${name} in ${object.slice(object.lastIndexOf('/') + 1)}`;
  }

  // The weights of the stacks that end here.
  get ownWeights() {
    return weightsOf(this.stacks.filter(({ frames }) => frames.length === this.depth));
  }

  /** @returns {Frame[]} */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<number, Stack[]>} */
    const groups = new Map();
    for (const stack of this.stacks) {
      const code = stack.frames[this.depth];
      if (code !== undefined && !groups.get(code)?.push(stack)) groups.set(code, [stack]);
    }
    this.#children = Array.from(groups, ([code, stacks]) => new Frame(stacks, this, code));
    return this.#children;
  }
}
