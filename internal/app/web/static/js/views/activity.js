// The view of activity trackers and flags: a count for each bitmap, and a picture of one.
import { amended, go, note } from '../address.js';
import { columns, figures } from '../charts.js';
import { h, put, svg } from '../dom.js';
import { count, counted } from '../format.js';
import { pager } from '../pager.js';
import { empty, latest, load } from '../states.js';
import { card, muted } from '../widgets.js';
import { patternView, stoppedEarly } from './patterns.js';

const idsPerLine = 128, idsDrawn = 4096;
const mean = n => count(Number(n.toFixed(n < 100 ? 2 : 0)));

function listIds({ count: total, keys }, first, signal) {
  const box = h('div.stack.padded.ids'), nextSignal = latest(signal);
  const read = cursor => load(box, nextSignal(), 'ids', { keys, cursor }, page => [h('code', {}, page.ids.join(' ')), pager({ ...page, total }, { name: 'ids', unit: 'ids', turn })]);
  const turn = cursor => {
    note({ ids: cursor });
    read(cursor);
  };
  return total > 0 && read(first);
}

function picture(bitmap, cursor, signal) {
  const { label, count: total, keys, start } = bitmap;
  const ids = [...start].flatMap((digit, i) => [0, 1, 2, 3].filter(bit => parseInt(digit, 16) & (8 >> bit)).map(bit => 4 * i + bit));
  const squares = ids.map(id => `M${(id % idsPerLine) + 0.1},${Math.floor(id / idsPerLine) + 0.1}h.8v.8h-.8z`);
  const describe = `Ids 0 to ${count(idsDrawn - 1)}, ${idsPerLine} to a line: ${count(ids.length)} set`;
  return card(label, [muted(`${counted(total, 'id')} in ${counted(keys.length, 'key')}`), h('span.push', {}, muted(describe))],
    h('div.padded', {}, svg('svg', { class: 'bits', role: 'img', 'aria-label': describe, viewBox: `0 0 ${idsPerLine} ${idsDrawn / idsPerLine}` }, svg('path', { d: squares.join('') }))),
    listIds(bitmap, cursor, signal));
}

function render({ kind, name }, params, report, signal) {
  const { bitmaps, used: total, sum: all, highest: best, latest: last, complete } = report, nextSignal = latest(signal);
  if (!bitmaps.length) return [!complete && stoppedEarly(params), h('div.card', {}, empty('No bit is set'))];
  const daily = kind === 'activity', turn = cursor => go(amended({ name, cursor, label: '', ids: '' }));
  const asked = bitmaps.findIndex(bitmap => bitmap.label === params.label), chosen = asked < 0 ? bitmaps.length - 1 : asked;
  const detail = h('div', {}, picture(bitmaps[chosen], params.ids ?? '', nextSignal()));
  const choose = i => {
    note({ label: bitmaps[i].label, ids: '' });
    put(detail, picture(bitmaps[i], '', nextSignal()));
  };
  return [
    !complete && stoppedEarly(params),
    figures(daily
      ? [[`Latest, ${last.label}`, count(last.count)], [`Highest, ${best.label}`, count(best.count)], [`Mean of ${counted(report.total, 'day')}`, mean(all / report.total)], ['Days with activity', count(total)]]
      : [['Subjects', count(total)], ['Claims', count(all)], [`Most, ${best.label}`, count(best.count)]]),
    card(daily ? 'Active ids by day' : 'Claims by subject', [muted('choose one to see its ids'), pager(report, daily ? { turn, unit: 'days back', words: ['Later', 'Earlier'] } : { turn })],
      columns(bitmaps.map(bitmap => ({ label: bitmap.label, amount: bitmap.count })), count, chosen, choose)),
    detail,
  ];
}

const show = ({ kind, name }, params, signal) =>
  load(h('div.stack'), signal, 'activity', { kind, name, thorough: Boolean(params.thorough), cursor: params.cursor ?? '' }, report => render({ kind, name }, params, report, signal), { label: 'Counting…' });

export const activity = patternView({ title: 'Activity', kinds: ['activity', 'flags'], about: 'One bit for each id.', show });
