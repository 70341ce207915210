// Draws figures, bars and lines.
import { h, markCurrent, rove, svg } from './dom.js';
import { sum } from './format.js';

const percent = (part, whole) => `${(100 * part) / (whole || 1)}%`;

/** Returns large numbers with captions. Each is [caption, text, tone]. */
export const figures = list => h('div.figures', {}, list.filter(Boolean).map(([caption, text, tone]) =>
  h('div.card.figure', { 'data-tone': tone }, h('span.muted.small', {}, caption), h('strong', {}, text))));

/** Returns a stacked bar that is full at most. Each segment has an amount, a tone and maybe a title. */
export function bar(segments, most) {
  const total = sum(segments, segment => segment.amount);
  return total > 0 && h('div.bar', { 'aria-hidden': true, style: { width: percent(total, most) } }, segments.map(({ amount, tone, title }) =>
    amount > 0 && h('span', { 'data-tone': tone, title, style: { width: percent(amount, total) } })));
}

/** Each entry is [tone, label]. */
export const legend = entries => h('div.legend.push', {}, entries.map(([tone, label]) => h('span', { 'data-tone': tone }, label)));

const plot = (area, top, from, to) => h('div.plot.padded', {},
  h('div.scale', {}, h('span', {}, top), h('span', {}, '0')), area, h('div.span', {}, h('span', {}, from), h('span', {}, to)));

/** Returns a column for each point, which has a label and an amount. One is chosen at a time. */
export function columns(points, format, chosen, choose) {
  const most = Math.max(...points.map(point => point.amount));
  const buttons = points.map((point, i) => {
    const title = `${point.label}: ${format(point.amount)}`;
    const pick = () => {
      markCurrent(buttons, buttons[i]);
      choose(i);
    };
    return h('button', { type: 'button', title, 'aria-label': title, 'aria-current': i === chosen, onclick: pick, onfocus: pick },
      h('span', { style: { height: percent(point.amount, most) } }));
  });
  rove(buttons, { ArrowRight: 1, ArrowLeft: -1 }, buttons[chosen]);
  return plot(h('div.area', {}, buttons), format(most), points[0].label, points.at(-1).label);
}

/** Returns a line through the latest of up to room amounts, with a scale of at least floor. */
export function trend(amounts, room, floor, format, from) {
  const most = Math.max(floor, ...amounts);
  const points = amounts.map((amount, i) => `${room - amounts.length + i + 1},${1 - amount / most}`);
  points.unshift(`${room - amounts.length},${1 - amounts[0] / most}`);
  const line = svg('svg', { class: 'area', viewBox: `0 0 ${room} 1`, preserveAspectRatio: 'none', 'aria-hidden': true },
    svg('polyline', { points: points.join(' ') }));
  return plot(line, format(most), from, 'now');
}
