// Starts the page.
import { setUpTheme } from '../../page/theme.js';
import { showLegend } from './fills.js';
import { rearrange, redraw, redrawIfResized, scroller } from './frame.js';
import { setUpInput } from './input.js';
import { setUpPanes } from './panes.js';
import { setUpSearch, setUpWaits } from './search.js';
import { showSummary } from './summary.js';

showSummary();
setUpTheme(redraw);
showLegend();
setUpPanes();
setUpInput();
setUpSearch();
setUpWaits();
rearrange();
scroller.addEventListener('scroll', redraw);
new ResizeObserver(redrawIfResized).observe(scroller);
