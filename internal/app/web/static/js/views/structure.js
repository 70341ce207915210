// The view of a table's columns, indexes, key templates, relations and memory.
import { href } from '../address.js';
import { h } from '../dom.js';
import { grid } from '../grid.js';
import { badge, card, muted, template } from '../widgets.js';
import { tableMemory } from './memory.js';
import { withTable } from './table.js';

function columnsCard(table) {
  const traits = column => h('span.line.unbroken', {},
    column.primary && badge('primary key', 'primary'), column.indexed && !column.primary && badge('indexed', 'sorted'),
    column.auto && badge('auto'), !column.notNull && badge('nullable'));
  return card('Columns', '', grid(['Name', { name: 'Type', wrap: true }, 'Traits', 'Default'], table.columns.map(column => [
    [column.name, column.comment && h('div', {}, muted(column.comment))], h('code', {}, column.type), traits(column), h('code', {}, column.default),
  ])));
}

function templatesCard(table) {
  return card('Indexes and Redis keys', '', grid(['For', 'Columns', { name: 'Key', wrap: true }, 'Type', { name: 'Holds', wrap: true }], table.templates.map(place => [
    [badge(place.what, place.kind), ' ', place.state && badge(place.state, 'warning')], place.columns.join(', '), template(place.key), place.type, place.member,
  ])));
}

function relationsCard(db, table) {
  const end = (name, columns) => [name === table.name ? name : h('a', { href: href('structure', { table: name }) }, name), muted(` (${columns.join(', ')})`)];
  const relations = db.tables.flatMap(child => child.references
    .filter(reference => child === table || reference.parent === table.name)
    .map(reference => [end(child.name, reference.from), end(reference.parent, reference.to), reference.onDelete || 'restrict']));
  return relations.length > 0 && card('Foreign keys', '', grid([{ name: 'From', wrap: true }, { name: 'To', wrap: true }, 'On delete'], relations));
}

export function structure(page) {
  return withTable(page, 'structure', table => [
    table.comment && h('p.muted', {}, table.comment),
    templatesCard(table),
    h('div.columns', {}, tableMemory(page, table.name), relationsCard(page.db, table)),
    columnsCard(table),
    h('details.card', {}, h('summary', {}, 'CREATE TABLE'), h('pre', {}, table.definition)),
  ]);
}
