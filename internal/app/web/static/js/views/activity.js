// The view of activity trackers and flags: a count for each bitmap, and a picture of one.
import { note } from '../address.js';
import { columns, figures } from '../charts.js';
import { h, put, svg } from '../dom.js';
import { count, counted, sum } from '../format.js';
import { empty, load } from '../states.js';
import { card, muted } from '../widgets.js';
import { patternView, stoppedEarly } from './patterns.js';

const idsPerLine = 128, idsDrawn = 4096;
const day = 864e5, mostDays = 366;

// A day on which nobody was active has no key.
function everyDay(bitmaps) {
  const found = new Map(bitmaps.map(bitmap => [bitmap.label, bitmap]));
  const last = Date.parse(bitmaps.at(-1).label), span = Math.min(mostDays, (last - Date.parse(bitmaps[0].label)) / day + 1);
  if (!(span >= 1)) return bitmaps;
  return Array.from({ length: span }, (_, i) => new Date(last - (span - 1 - i) * day).toISOString().slice(0, 10))
    .map(label => found.get(label) ?? { label, count: 0, keys: 0, start: '' });
}

function picture({ label, count: total, keys, start }) {
  const ids = [...start].flatMap((digit, i) => [0, 1, 2, 3].filter(bit => parseInt(digit, 16) & (8 >> bit)).map(bit => 4 * i + bit));
  const squares = ids.map(id => `M${(id % idsPerLine) + 0.1},${Math.floor(id / idsPerLine) + 0.1}h.8v.8h-.8z`);
  const describe = `Ids 0 to ${count(idsDrawn - 1)}, ${idsPerLine} to a line: ${count(ids.length)} set`;
  return card(label, [muted(`${counted(total, 'id')} in ${counted(keys, 'key')}`), h('span.push', {}, muted(describe))],
    h('div.padded', {}, svg('svg', { class: 'bits', role: 'img', 'aria-label': describe, viewBox: `0 0 ${idsPerLine} ${idsDrawn / idsPerLine}` }, svg('path', { d: squares.join('') }))));
}

function render(kind, params, { bitmaps: found, total, complete }) {
  if (!found.length) return [!complete && stoppedEarly(params), h('div.card', {}, empty('No bit is set'))];
  const daily = kind === 'activity', bitmaps = daily ? everyDay(found) : found;
  const best = bitmaps.reduce((a, b) => (b.count > a.count ? b : a)), all = sum(bitmaps, bitmap => bitmap.count);
  const asked = bitmaps.findIndex(bitmap => bitmap.label === params.label), chosen = asked < 0 ? bitmaps.length - 1 : asked;
  const detail = h('div', {}, picture(bitmaps[chosen]));
  const choose = i => {
    note({ label: bitmaps[i].label });
    put(detail, picture(bitmaps[i]));
  };
  return [
    !complete && stoppedEarly(params),
    figures(daily
      ? [[`Latest, ${bitmaps.at(-1).label}`, count(bitmaps.at(-1).count)], [`Highest, ${best.label}`, count(best.count)], ['Mean', count(Math.round(all / bitmaps.length))], ['Days with activity', count(total)]]
      : [['Subjects', count(total)], ['Claims', count(all)], [`Most, ${best.label}`, count(best.count)]]),
    card(daily ? 'Active ids by day' : 'Claims by subject', muted(total > found.length ? `the last ${found.length}` : 'choose one to see its bits'),
      columns(bitmaps.map(bitmap => ({ label: bitmap.label, amount: bitmap.count })), count, chosen, choose)),
    detail,
  ];
}

const show = ({ kind, name }, params, signal) =>
  load(h('div.stack'), signal, 'activity', { kind, name, thorough: Boolean(params.thorough) }, report => render(kind, params, report), { label: 'Counting…' });

export const activity = patternView({ title: 'Activity', kinds: ['activity', 'flags'], about: 'One bit for each id.', show });
