// The view of one key's content.
import { h } from '../dom.js';
import { count, counted, relative } from '../format.js';
import { value, valueGrid } from '../grid.js';
import { load } from '../states.js';
import { badge, header, muted, tableLink } from '../widgets.js';

const units = { string: 'byte', hash: 'field', list: 'element', stream: 'record' };

function setBits(bits, more) {
  const caption = more ? `The first ${counted(bits.length, 'set bit')}` : counted(bits.length, 'set bit');
  return h('div.padded', {}, h('p', {}, muted(`${caption}, as GETBIT counts`)), h('code', {}, bits.join(' ')));
}

function content({ type, length, columns, rows, bits, moreBits }) {
  if (bits) return setBits(bits, moreBits);
  if (!columns.length) return h('p.padded.muted', {}, `This page cannot show a key of type ${type}.`);
  if (type === 'string') return h('div.padded', {}, h('code', {}, value(rows[0][0], true)));
  return [valueGrid(columns, rows), rows.length < length && h('p.padded.muted', {}, `These are ${count(rows.length)} of ${count(length)}.`)];
}

export function key({ params: { name = '' }, signal }) {
  return [
    header(name),
    load(h('div.stack'), signal, 'key', { name }, found => h('section.card', {},
      h('header', {}, badge(found.type), muted(counted(found.length, units[found.type] ?? 'member')),
        found.expiresIn >= 0 && badge(`expires ${relative(found.expiresIn)}`, 'warning'),
        found.table && h('span.push.small', {}, 'Belongs to the table ', tableLink(found.table))),
      content(found))),
  ];
}
