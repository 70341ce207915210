// The view of the followers that copy other databases, with their lag.
import { trend } from '../charts.js';
import { h } from '../dom.js';
import { duration } from '../format.js';
import { empty, load, notice } from '../states.js';
import { badge, card, fields, header, muted, tableLink } from '../widgets.js';

const every = 2000, room = 90;

function describe(follower, lags) {
  const { name, tables, source, running, state, lagMillis, position, stale, problem } = follower;
  const streaming = running && state === 'streaming';
  if (streaming) lags.push(lagMillis);
  lags.splice(0, streaming ? lags.length - room : room);
  return card(name, running ? badge(state, streaming ? 'good' : 'warning') : badge('not running', 'error'),
    h('div', {},
      problem && notice('error', problem),
      !running && !problem && notice('warning', 'No follower holds the lease, so these tables get no changes. Start relkey follow again.'),
      stale && notice('warning', `The tables are stale: ${stale}`)),
    h('div.columns', {},
      h('div.padded', {}, fields([
        ['Lag', h('b', {}, streaming ? duration(lagMillis) : 'unknown')], source && ['Source', h('code.key', {}, source)],
        position && ['Position', h('code.key', {}, position)], ['Tables', tables.map((table, i) => [i > 0 && ', ', tableLink(table)])],
      ])),
      streaming && trend(lags, room, 100, duration, `${duration(room * every)} ago`)));
}

export function followers({ signal }) {
  const lags = new Map();
  const render = found => found.map(follower => {
    if (!lags.has(follower.name)) lags.set(follower.name, []);
    return describe(follower, lags.get(follower.name));
  });
  const none = () => h('div.card', {}, empty('No table follows a database', 'A follower copies MySQL, MariaDB or PostgreSQL, and keeps the tables in step.',
    h('pre', {}, 'relkey follow mysql://app@db/shop')));
  return [
    header('Followers', muted('Lag is the age of the last transaction when it was applied.')),
    load(h('div.stack'), signal, 'followers', {}, found => (found.length ? render(found) : none()), { every }),
  ];
}
