// Starts the page.
import { element } from './data.js';
import { rearrange, redraw, redrawIfResized, scroller } from './frame.js';
import { setUpInput } from './input.js';
import { setUpSearch, setUpWaits } from './search.js';
import { setUpTheme, showLegend } from './theme.js';

function setUpReports() {
  const reports = element('reports');
  const button = element('unfold');
  reports.textContent = (reports.textContent ?? '').replace(/^\n+/, '').trimEnd();
  button.hidden = reports.scrollHeight <= reports.clientHeight;
  button.addEventListener('click', () => {
    const whole = reports.classList.toggle('whole');
    button.textContent = whole ? 'Fold the report' : 'Show the whole report';
    button.setAttribute('aria-expanded', `${whole}`);
  });
}

setUpReports();
setUpTheme(redraw);
showLegend();
setUpInput();
setUpSearch();
setUpWaits();
rearrange();
scroller.addEventListener('scroll', redraw);
new ResizeObserver(redrawIfResized).observe(scroller);
