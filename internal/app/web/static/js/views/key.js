// The view of one key's content.
import { h } from '../dom.js';
import { counted, relative } from '../format.js';
import { value, valueGrid } from '../grid.js';
import { pager } from '../pager.js';
import { load } from '../states.js';
import { badge, header, muted, tableLink } from '../widgets.js';

const units = { string: 'byte', hash: 'field', list: 'element', stream: 'record' };

function setBits(bits, paged) {
  const caption = paged ? `${counted(bits.length, 'set bit')} on this page` : counted(bits.length, 'set bit');
  return h('div.padded', {}, h('p', {}, muted(`${caption}, as GETBIT counts`)), h('code', {}, bits.join(' ')));
}

function content({ type, columns, rows, bits, prev, next }) {
  if (bits) return setBits(bits, prev || next);
  if (!columns.length) return h('p.padded.muted', {}, `This page cannot show a key of type ${type}.`);
  if (type === 'string') return h('div.padded', {}, h('code', {}, value(rows[0][0], true)));
  return valueGrid(columns, rows);
}

export function key({ params: { name = '', cursor = '' }, signal }) {
  return [
    header(name),
    load(h('div.stack'), signal, 'key', { name, cursor }, found => h('section.card', {},
      h('header', {}, badge(found.type), muted(counted(found.length, units[found.type] ?? 'member')),
        found.expiresIn >= 0 && badge(`expires ${relative(found.expiresIn)}`, 'warning'),
        found.table && h('span.small', {}, 'Belongs to the table ', tableLink(found.table)),
        pager(found, { unit: found.type === 'string' && !found.bits ? 'bytes' : '' })),
      content(found))),
  ];
}
