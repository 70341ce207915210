// The panel of one row: its values, the keys and index entries that it owns, and its related rows.
import { amended, go, href } from '../address.js';
import { h, put } from '../dom.js';
import { count, relative } from '../format.js';
import { choosable, value, valueGrid } from '../grid.js';
import { load } from '../states.js';
import { badge, fields, keyLink, muted, step } from '../widgets.js';
import { hasDraft, rowActions, rowForm } from './edit.js';

/** Stands in the address for a row that is being added. */
export const newRow = 'new';

export const canEdit = (db, table) => db.write && !table.follower;

function place({ what, kind, type, key, member, score }) {
  return h('li', { 'data-tone': kind },
    h('div.line', {}, keyLink(key), h('span.push', {}, muted(type))),
    muted(what, member && [` · ${type !== 'string' ? 'member' : kind === 'bitmap' ? 'bit' : 'holds'} `, h('code.key', {}, member)], score && ` · score ${score}`));
}

function relation({ table, parent, via, where, count: total, columns, rows }) {
  const title = h('div.line', {},
    h('h3', {}, parent ? 'Refers to ' : 'Referred to by ', h('a', { href: href('rows', { table, where }) }, table)), muted(via.join(', ')),
    !parent && h('span.push', {}, badge(total === null ? 'many' : count(total))));
  if (!rows.length) return h('section', {}, title, parent && muted('The parent row is missing.'));
  const related = valueGrid(columns, rows.map(row => row.cells));
  choosable(related, i => go(href('rows', { table, where, row: rows[i].id })));
  return h('section', {}, title, related, total !== rows.length && h('a.small', { href: href('rows', { table, where }) }, 'Show all'));
}

export function rowDetail(db, table, id, signal) {
  const title = h('h2', {}, id === newRow ? `A new row of ${table.name}` : table.name), box = h('div');
  const render = ({ columns, cells, version, places, expiresIn, related }) => {
    // The table has been altered, so the rest of the view is old.
    if (JSON.stringify(columns) !== JSON.stringify(table.columns)) go(location.hash);
    const row = { table: table.name, id, version, columns, cells };
    put(title, table.name, cells.filter((_, i) => columns[i].primary).map((cell, i) => [i ? ', ' : ' ', value(cell)]));
    if (canEdit(db, table) && hasDraft(row)) return rowForm(row);
    return [
      canEdit(db, table) && rowActions(row, box),
      h('section', {}, h('h3', {}, 'Redis keys and index entries'), h('ul.places', {}, places.map(place))),
      h('section', {}, h('div.line', {}, h('h3', {}, 'Values'), expiresIn > 0 && badge(`expires ${relative(expiresIn)}`, 'warning')),
        fields(cells.map((cell, i) => [columns[i].name, value(cell, true)]))),
      related.map(relation),
    ];
  };
  return [
    h('header', {}, title, h('span.push', {}, step('close', 'Close', amended({ row: '' })))),
    id === newRow && canEdit(db, table)
      ? rowForm({ table: table.name, id: '', version: '', columns: table.columns })
      : load(box, signal, 'row', { table: table.name, id }, render),
  ];
}
