// What the views of patterns share: finding the names in use, and choosing one.
import { amended, go, href, current } from '../address.js';
import { h } from '../dom.js';
import { counted } from '../format.js';
import { empty, latest, load, notice } from '../states.js';
import { header, muted, select, step, tabs } from '../widgets.js';

// More names than this go into a list.
const mostTabs = 8;

export const stoppedEarly = params => notice('warning', 'The server has many keys, and the search stopped early. There may be more than is shown.',
  !params.thorough && step('thorough', 'Search every key', amended({ thorough: 1 })));

function chooser(patterns, chosen, kinds, thorough) {
  const address = ({ kind, name }) => href(current().view, { kind: kind !== kinds[0] && kind, name, thorough });
  const label = ({ kind, name }) => (kind === kinds[0] ? name : `${name} (${kind})`);
  return h('div', {}, patterns.length <= mostTabs
    ? tabs('Name', patterns.map(use => [label(use), address(use), use === chosen]))
    : select('name', 'Name', patterns.map(use => [address(use), label(use)]), address(chosen), go));
}

/**
 * Returns a view of some kinds of pattern. Show is given the chosen use, the params and a
 * signal. Moving among the names does not search again.
 */
export const patternView = ({ title, kinds, about, show }) => page => {
  const box = h('div.stack'), nextSignal = latest(page.signal), { thorough } = page.params;

  function render({ patterns, complete, full }, params) {
    const kind = params.kind ?? kinds[0];
    const named = params.name && (patterns.find(use => use.name === params.name && use.kind === kind) ?? { kind, name: params.name });
    const chosen = named || patterns[0];
    return [
      !complete && stoppedEarly(params),
      full && notice('info', `Only ${counted(patterns.length, 'name')} are listed. Put any other into the address.`),
      chosen
        ? [chooser(patterns.includes(chosen) ? patterns : [...patterns, chosen], chosen, kinds, thorough), show(chosen, params, nextSignal())]
        : h('div.card', {}, empty(`No ${title.toLowerCase()} found`, `Programs make them with the Go package pattern/${kinds[0]}. An empty one has no keys, so it is not listed.`)),
    ];
  }

  load(box, page.signal, 'patterns', { kinds, thorough: Boolean(thorough) }, found => {
    page.follow = params => params.thorough === thorough && page.redraw(box, render(found, params));
    return render(found, page.params);
  }, { label: 'Searching the keys…' });
  return [header(title, muted(about)), box];
};
