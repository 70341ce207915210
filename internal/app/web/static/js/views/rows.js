// The view of a table's rows: filter, order and pages.
import { downloads } from '../actions.js';
import { amended, go, href } from '../address.js';
import { call } from '../api.js';
import { h, markCurrent, put } from '../dom.js';
import { count, counted, duration } from '../format.js';
import { choosable, grid, value } from '../grid.js';
import { pager } from '../pager.js';
import { empty, latest, load, notice } from '../states.js';
import { muted, plan, search, select, step } from '../widgets.js';
import { canEdit, newRow, rowDetail } from './row.js';
import { withTable } from './table.js';

const pageSizes = ['25', '50', '200', '1000'];
const toStart = { cursor: '', row: '' };

function example(table) {
  const column = table.columns.find(candidate => candidate.finds && !candidate.primary) ?? table.columns[0];
  return `An SQL condition, such as ${column.quoted} ${column.number ? '= 1' : /CHAR|TEXT/.test(column.type) ? "= 'a'" : 'IS NOT NULL'}`;
}

const indexing = ({ finds, unique }) => (finds === 'range' ? ' · indexed' : unique ? ' · unique' : finds === 'equality' && ' · finds =');

function headings(columns, sort, params) {
  return columns.map((column, i) => {
    const sorted = sort === column.name, descending = sorted && Boolean(params.desc);
    const text = [column.name, sorted && (descending ? ' ↓' : ' ↑'), h('small', {}, column.type.toLowerCase().replace(/\(.*| .*/, ''), /^TIMESTAMP/.test(column.type) && ' in UTC', indexing(column))];
    const address = amended({ ...toStart, scan: '', sort: descending ? '' : column.name, desc: sorted && !descending && 1 });
    return { ...column, sort: sorted && (descending ? 'descending' : 'ascending'), label: column.sortable ? h('a', { id: `sort-${i}`, href: address }, text) : text };
  });
}

function scanNotice(page) {
  if (page.stopped) return notice('warning', 'This page has many rows to read, and was stopped after a few seconds. Narrow the filter, or change the order.', step('scan', 'Run anyway', amended({ scan: 1 })));
  const advice = page.advice && h('div', {}, 'This index avoids that: ', h('code', {}, page.advice));
  if (!page.refused) return notice('info', [`No index serves this filter and order, so each page may read all of ${page.scans}.`, advice]);
  return notice('warning', [`No index serves this filter and order. Each page could read all of ${page.scans}, which is large, so it was not run.`, advice],
    step('scan', 'Scan anyway', amended({ scan: 1 })));
}

function query(table, { where, desc }, sort) {
  const order = table.columns.filter(column => (sort ? column.name === sort : column.primary)).map(column => column.quoted + (desc ? ' DESC' : ''));
  return `SELECT * FROM ${table.quoted}${where ? ` WHERE ${where}\n` : ''}${order.length ? ` ORDER BY ${order.join(', ')}` : ''}`;
}

function footer(table, params, page, matches) {
  const problems = h('div');
  const to = changes => amended({ ...toStart, ...changes });
  return h('div.stack.parts', {}, problems, h('div.line', {},
    downloads(table.name, { sql: `SET time_zone = '+00:00'; ${query(table, params, page.sort)}`, statement: 1 }, problems),
    muted(`${counted(page.rows.length, 'row')} shown`, matches, ` · ${duration(page.millis)}`),
    (page.prev || page.next || params.size) && h('div.line.push', {},
      select('size', 'Rows on a page', pageSizes.map(size => [size, `${size} a page`]), params.size ?? '50', size => go(to({ size }))),
      pager(page, { turn: cursor => go(to({ cursor })) }))));
}

// The count comes later than the page, and not at all if it takes long.
function countMatches(table, request, page, signal) {
  if (!page.next && !page.prev) return '';
  if (!request.where) return ` of ${count(table.rows)}`;
  const text = h('span', { 'aria-busy': true });
  call('count', request, signal)
    .then(n => put(text, n === null ? ' · to count all would take long' : ` of ${count(n)} that match`), () => put(text, ' · not counted'))
    .then(() => text.removeAttribute('aria-busy'));
  return text;
}

function noRows(params) {
  if (params.cursor) return empty('No more rows', 'The rows of this page have gone.');
  return params.where ? empty('No row matches the filter') : empty('The table is empty');
}

function browser(page, table) {
  const { params, signal } = page;
  const request = {
    table: table.name, where: params.where ?? '', sort: params.sort ?? '', desc: Boolean(params.desc),
    cursor: params.cursor ?? '', size: Number(params.size) || 0, scan: Boolean(params.scan),
  };
  const panel = h('aside.card.detail', { hidden: true, 'aria-label': 'The chosen row' });
  const nextSignal = latest(signal);
  let elements = new Map(), chosen;

  function choose(id) {
    if (!id && chosen && panel.contains(document.activeElement)) elements.get(chosen)?.focus();
    const rowSignal = nextSignal();
    chosen = id;
    markCurrent([...elements.values()], elements.get(id));
    panel.hidden = !id;
    put(panel, id && rowDetail(page.db, table, id, rowSignal));
  }

  function render(found) {
    const withheld = found.refused || found.stopped;
    const explanation = h('details.card', { open: withheld }, h('summary', {}, 'Plan'), plan(found.plan));
    const warnings = found.warnings?.map(text => notice('warning', text));
    if (withheld) return [warnings, scanNotice(found), explanation];
    const rowGrid = grid(headings(found.columns, found.sort, params), found.rows.map(row => row.cells.map(cell => value(cell))));
    elements = new Map(choosable(rowGrid, i => go(amended({ row: found.rows[i].id }))).map((element, i) => [found.rows[i].id, element]));
    markCurrent([...elements.values()], elements.get(chosen));
    return [
      warnings,
      found.scans && scanNotice(found),
      h('div.card.rows', {}, rowGrid, !found.rows.length && noRows(params)),
      footer(table, params, found, countMatches(table, request, found, signal)),
      explanation,
    ];
  }

  page.follow = next => {
    const samePage = href('', { ...next, row: '' }) === href('', { ...params, row: '' });
    if (samePage) choose(next.row);
    return samePage;
  };
  choose(params.row);
  const filter = where => go(amended({ ...toStart, scan: '', where: where.trim() }));
  return [
    search('Filter', request.where, example(table), filter, (params.where || params.sort) && step('clear', 'Clear', href('rows', { table: table.name, size: params.size })),
      canEdit(page.db, table) && step('add', 'Add a row', amended({ row: newRow }))),
    h('div.beside.fill', {}, load(h('div.stack.listing'), signal, 'rows', request, render, { label: request.scan ? 'Scanning the table…' : 'Reading…' }), panel),
  ];
}

export const rows = page => withTable(page, 'rows', table => browser(page, table));
