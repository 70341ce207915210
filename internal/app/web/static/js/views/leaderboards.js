// The view of leaderboards.
import { amended, go } from '../address.js';
import { bar } from '../charts.js';
import { h } from '../dom.js';
import { count, counted } from '../format.js';
import { grid, value } from '../grid.js';
import { pager } from '../pager.js';
import { empty, load } from '../states.js';
import { card, muted, search, select, tabs } from '../widgets.js';
import { patternView } from './patterns.js';

const tieRules = { shared: 'ties share a rank', dense: 'ties share a rank, and none is skipped', earliest: 'the earliest wins a tie' };

function ranking(page, { member }, orderTabs) {
  const { ties, order, members, entries } = page;
  if (!members) return h('div.card', {}, empty('The board is empty'));
  const most = Math.max(...entries.map(entry => Math.abs(entry.score)));
  return card(counted(members, 'member'), [muted(tieRules[ties]), order ? muted(`${order} first`) : orderTabs, pager(page)],
    grid([{ name: 'Rank', number: true, narrow: true }, 'Member', { name: 'Score', number: true }, { name: 'Compared', wide: true }], entries.map(entry => [
      count(entry.rank), entry.member.text === member ? h('b', {}, value(entry.member)) : value(entry.member), entry.score,
      bar([{ tone: entry.score < 0 ? 'error' : 'info', amount: Math.abs(entry.score) }], most),
    ])));
}

function show({ name, periods }, params, signal) {
  const period = params.period === 'all' ? '' : params.period ?? periods?.[0] ?? '';
  const request = { name, period, lowestFirst: Boolean(params.lowest), cursor: params.cursor ?? '', member: params.member ?? '' };
  const changed = changes => amended({ name, cursor: '', ...changes });
  const orderTabs = tabs('Order', [
    ['Highest first', changed({ lowest: '' }), !request.lowestFirst],
    ['Lowest first', changed({ lowest: 1 }), request.lowestFirst],
  ]);
  return [
    search('Find', request.member, 'A member', member => go(changed({ member })),
      periods?.some(Boolean) && select('period', 'Period', periods.map(label => [label || 'all', label || 'All time']), period || 'all', chosen => go(changed({ period: chosen })))),
    load(h('div.stack'), signal, 'leaderboard', request, page => ranking(page, request, orderTabs)),
  ];
}

export const leaderboards = patternView({ title: 'Leaderboards', kinds: ['leaderboard'], about: 'Members ranked by score.', show });
