// Folding the rows' names and the details. In a narrow window, both fold unless they are wanted.
import { element } from '../../page/dom.js';
import { redraw } from './frame.js';
import { FOLDED_GUTTER, WIDE_GUTTER, view } from './view.js';

const narrowWindow = matchMedia('(width < 900px)');

/** @type {{names?: boolean, details?: boolean}} What the user has chosen with the buttons. */
const chosen = {};

const showsNames = () => chosen.names ?? !narrowWindow.matches;
const showsDetails = () => chosen.details ?? (!narrowWindow.matches || view.selection !== null);

function updatePanes() {
  view.gutter = showsNames() ? WIDE_GUTTER : FOLDED_GUTTER;
  element('side').hidden = !showsDetails();
  element('fold-names').setAttribute('aria-pressed', `${showsNames()}`);
  element('fold-details').setAttribute('aria-pressed', `${showsDetails()}`);
  redraw();
}

// In a narrow window, the details are put away only until the next selection.
export function fitPanesToSelection() {
  if (narrowWindow.matches) delete chosen.details;
  updatePanes();
}

export function setUpPanes() {
  element('fold-names').addEventListener('click', () => {
    chosen.names = !showsNames();
    updatePanes();
  });
  element('fold-details').addEventListener('click', () => {
    chosen.details = !showsDetails();
    updatePanes();
  });
  narrowWindow.addEventListener('change', updatePanes);
  updatePanes();
}
