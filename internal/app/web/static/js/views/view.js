// @ts-check
// The structure of one of SQL's views.
import { href } from '../address.js';
import { h } from '../dom.js';
import { grid } from '../grid.js';
import { notice } from '../states.js';
import { badge, card, header, step } from '../widgets.js';

/** @param {string[]} names of tables or views */
export const structureLinks = names => names.map((name, i) => [i > 0 && ', ', h('a', { href: href('structure', { table: name }) }, name)]);

/** @param {import('../types.js').View} view */
export function viewStructure({ name, quoted, columns, reads, definition, problem }) {
  return [
    header(name, badge('view', 'info'), h('span.push', {}, step('query', 'Query it', href('sql', { sql: `SELECT * FROM ${quoted} LIMIT 100` })))),
    problem && notice('error', problem),
    reads.length > 0 && h('p', {}, 'It has no keys of its own, and reads ', structureLinks(reads), '.'),
    card('Columns', '', grid(['Name', { name: 'Type', wrap: true }], columns.map(column => [column.name, h('code', {}, column.type)]))),
    card('Definition', '', h('pre.key', {}, definition)),
  ];
}
