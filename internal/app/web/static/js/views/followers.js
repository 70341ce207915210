// The view of the followers that copy other databases, with their lag.
import { trend } from '../charts.js';
import { h } from '../dom.js';
import { duration } from '../format.js';
import { empty, load, notice } from '../states.js';
import { badge, card, fields, header, muted, tableLink } from '../widgets.js';

const every = 2000, room = 90;

function describe(follower, lags) {
  const { name, tables, source, running, state, lagMillis, reason, position, stale, problem } = follower;
  const streaming = running && state === 'streaming';
  const measured = streaming || running && lagMillis > 0;
  if (measured) lags.push(lagMillis);
  lags.splice(0, measured ? lags.length - room : room);
  return card(name, running ? badge(state, streaming && !reason ? 'good' : 'warning') : badge('not running', 'error'),
    h('div', {},
      problem && notice('error', problem),
      !running && !problem && notice('warning', 'No follower holds the lease, so these tables get no changes. relkey follow has stopped, or pauses after a failure that its log names.'),
      reason && notice('warning', measured ? `It is ${duration(lagMillis)} behind: ${reason}.` : `It is trying again: ${reason}`),
      stale && notice('warning', `The tables are stale: ${stale}`)),
    h('div.columns', {},
      h('div.padded', {}, fields([
        ['Lag', h('b', {}, measured ? duration(lagMillis) : 'unknown')], source && ['Source', h('code.key', {}, source)],
        position && ['Position', h('code.key', {}, position)], ['Tables', tables.map((table, i) => [i > 0 && ', ', tableLink(table)])],
      ])),
      measured && trend(lags, room, 100, duration, `${duration(room * every)} ago`)));
}

export function followers({ db, signal }) {
  const lags = new Map();
  const render = found => found.map(follower => {
    if (!lags.has(follower.name)) lags.set(follower.name, []);
    return describe(follower, lags.get(follower.name));
  });
  const none = () => h('div.card', {}, empty('No table follows a database', 'A follower copies MySQL, MariaDB or PostgreSQL, and keeps the tables in step.',
    h('pre', {}, `${db.command} follow mysql://app@db/shop`)));
  return [
    header('Followers', muted('Lag is how far a copy is behind its source.')),
    load(h('div.stack'), signal, 'followers', {}, found => (found.length ? render(found) : none()), { every }),
  ];
}
