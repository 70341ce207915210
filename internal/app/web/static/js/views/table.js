// What the views of one table share.
import { href } from '../address.js';
import { h } from '../dom.js';
import { counted } from '../format.js';
import { empty, notice } from '../states.js';
import { badge, header, muted, tabs } from '../widgets.js';

/** Returns the heading of the table that the address names, and what render makes of it. */
export function withTable({ db, params }, view, render) {
  const table = db.tables.find(candidate => candidate.name === params.table);
  if (!table) return empty(`There is no table ${params.table ?? ''}`, 'It may have been dropped or renamed.', h('a', { href: href('') }, 'Go to the diagram'));
  const tab = (label, name) => [label, href(name, { table: table.name }), name === view];
  return [
    header(table.name, muted(counted(table.rows, 'row')), badge(`${table.layout} layout`, 'info'),
      table.partitions > 0 && badge(counted(table.partitions, 'partition')), table.expires && badge('rows expire', 'warning'),
      table.follower && h('a', { href: href('followers') }, badge(`follows ${table.follower}`, 'good')),
      h('div.push', {}, tabs('Table', [tab('Rows', 'rows'), tab('Structure and keys', 'structure'), tab('Changes', 'changes')]))),
    table.problem && notice('error', table.problem),
    render(table),
  ];
}
