// What the views of patterns share: finding the names in use, and choosing one.
import { amended, go, href, current } from '../address.js';
import { h } from '../dom.js';
import { pager } from '../pager.js';
import { empty, latest, load, notice } from '../states.js';
import { header, muted, select, step, tabs } from '../widgets.js';

// More names than this go into a list.
const mostTabs = 8;

export const stoppedEarly = params => notice('warning', 'The server has many keys, and the search stopped early. There may be more than is shown.',
  !params.thorough && step('thorough', 'Search every key', amended({ thorough: 1 })));

function chooser(patterns, chosen, kinds, { thorough, names }, more) {
  const address = ({ kind, name }) => href(current().view, { kind: kind !== kinds[0] && kind, name, thorough, names });
  const label = ({ kind, name }) => (kind === kinds[0] ? name : `${name} (${kind})`);
  return h('div.line', {}, patterns.length <= mostTabs
    ? tabs('Name', patterns.map(use => [label(use), address(use), use === chosen]))
    : select('name', 'Name', patterns.map(use => [address(use), label(use)]), address(chosen), go), more);
}

/**
 * Returns a view of some kinds of pattern. Show is given the chosen use, the params, a
 * signal and the database. Moving among the names does not search again.
 */
export const patternView = ({ title, kinds, about, show }) => page => {
  const box = h('div.stack'), nextSignal = latest(page.signal), { thorough, names } = page.params;

  function render(found, params) {
    const { patterns, complete } = found;
    const more = pager(found, { name: 'names', unit: 'names', turn: cursor => go(href(current().view, { thorough, names: cursor })) });
    const kind = params.kind ?? kinds[0];
    const named = params.name && (patterns.find(use => use.name === params.name && use.kind === kind) ?? { kind, name: params.name });
    const chosen = named || patterns[0];
    return [
      !complete && stoppedEarly(params),
      chosen
        ? [chooser(patterns.includes(chosen) ? patterns : [...patterns, chosen], chosen, kinds, params, more), show(chosen, params, nextSignal(), page.db)]
        : h('div.card', {}, empty(`No ${title.toLowerCase()} found`, `Programs make them with the Go package pattern/${kinds[0]}. An empty one has no keys, so it is not listed.`)),
    ];
  }

  load(box, page.signal, 'patterns', { kinds, thorough: Boolean(thorough), cursor: names ?? '' }, found => {
    page.follow = params => params.thorough === thorough && params.names === names && page.redraw(box, render(found, params));
    return render(found, page.params);
  }, { label: 'Searching the keys…' });
  return [header(title, muted(about)), box];
};
