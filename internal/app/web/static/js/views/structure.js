// The view of a table's columns, indexes, key templates, relations and memory.
import { href } from '../address.js';
import { h } from '../dom.js';
import { grid } from '../grid.js';
import { badge, card, muted, template } from '../widgets.js';
import { tableMemory } from './memory.js';
import { withTable } from './table.js';
import { structureLinks, viewStructure } from './view.js';

const finds = { range: 'indexed for ranges and order', equality: 'indexed for =', distance: 'indexed for distance' };

function columnsCard(table) {
  const traits = column => h('span.line', {},
    column.primary && badge('primary key', 'primary'), column.unique && badge('unique'),
    column.finds && !column.primary && badge(finds[column.finds], 'sorted'), column.generated && badge('generated', 'info'),
    column.auto && badge('auto'), !column.notNull && badge('nullable'));
  return card('Columns', '', grid(['Name', { name: 'Type', wrap: true }, 'Traits', { name: 'Default or expression', wrap: true }], table.columns.map(column => [
    [column.name, column.comment && h('div', {}, muted(column.comment))], h('code', {}, column.type), traits(column), h('code', {}, column.generated || column.default),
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
    .map(reference => [
      reference.name, end(child.name, reference.from), end(reference.parent, reference.to), reference.onDelete || 'restrict', reference.onUpdate || 'restrict',
    ]));
  return relations.length > 0 && card('Foreign keys', '', grid([...['Name', 'From', 'To'].map(name => ({ name, wrap: true })), 'On delete', 'On update'], relations));
}

function checksCard({ checks }) {
  return checks.length > 0 && card('Checks', '', grid(['Name', { name: 'Condition', wrap: true }], checks.map(check => [check.name, h('code', {}, check.condition)])));
}

function viewsCard(db, table) {
  const readers = db.views.filter(view => view.reads.includes(table.name)).map(view => view.name);
  return readers.length > 0 && card('Views that read it', '', h('p.padded', {}, structureLinks(readers)));
}

export function structure(page) {
  const view = page.db.views.find(candidate => candidate.name === page.params.table);
  if (view) return viewStructure(view);
  return withTable(page, 'structure', table => [
    table.comment && h('p.muted', {}, table.comment),
    templatesCard(table),
    tableMemory(page, table.name),
    relationsCard(page.db, table),
    columnsCard(table),
    checksCard(table),
    viewsCard(page.db, table),
    h('details.card', {}, h('summary', {}, 'CREATE TABLE'), h('pre', {}, table.definition)),
  ]);
}
