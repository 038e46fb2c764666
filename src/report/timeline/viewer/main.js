// Starts the page.
import { rearrange, redraw, redrawIfResized, scroller } from './frame.js';
import { setUpInput } from './input.js';
import { setUpPanes } from './panes.js';
import { setUpSearch, setUpWaits } from './search.js';
import { showSummary } from './summary.js';
import { setUpTheme, showLegend } from './theme.js';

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
