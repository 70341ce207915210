// What the tables take: all of them, or the parts of one.
import { amended, href } from '../address.js';
import { bar, figures, legend } from '../charts.js';
import { h } from '../dom.js';
import { bytes, count, sum } from '../format.js';
import { grid } from '../grid.js';
import { empty, load, notice } from '../states.js';
import { card, header, muted, step } from '../widgets.js';

const kindNames = { row: 'rows', primary: 'primary key', bookkeeping: 'bookkeeping' };
const bytesOf = parts => sum(parts, part => part.bytes);
const keysOf = parts => sum(parts, part => part.keys);

// Some servers do not tell sizes. Then the charts count keys.
function scaleOf(report) {
  const sized = report.tables.some(table => bytesOf(table.parts) > 0), about = report.estimated ? '≈ ' : '';
  return {
    sized,
    amount: sized ? bytesOf : keysOf,
    size: (parts, share = 1) => (sized ? (parts.some(part => part.estimated) ? '≈ ' : '') + bytes(Math.round(bytesOf(parts) / share)) : '–'),
    keys: n => (n > 1 ? about : '') + count(n),
  };
}

function caveats(report, { sized }) {
  return [
    report.estimated && notice('info', 'The server has many keys, so these figures are estimated from a random sample of rows.',
      step('measure', 'Measure every key', amended({ thorough: 1 }))),
    !report.estimated && report.tables.some(table => table.parts.some(part => part.estimated))
      && notice('info', 'A size with ≈ is an estimate: of a key with more than 10,000 members, only that many are measured.'),
    !sized && report.tables.some(table => table.rows > 0) && notice('info', 'This server does not tell the size of a key, so the bars count keys.'),
  ];
}

function stacked(parts, scale, most) {
  return bar(parts.map(part => ({ tone: part.kind, amount: scale.amount([part]), title: `${part.what}: ${scale.size([part])}` })), most);
}

function kindsLegend(parts) {
  return legend([...new Set(parts.map(part => part.kind))].map(kind => [kind, kindNames[kind] ?? `${kind} index`]));
}

function measure({ params, signal }, tables, render) {
  const thorough = Boolean(params.thorough);
  return load(h('div.stack'), signal, 'memory', { tables, thorough }, report => {
    const scale = scaleOf(report);
    return [caveats(report, scale), render(report.tables, scale)];
  }, { label: thorough ? 'Measuring every key…' : 'Measuring…' });
}

const numbers = (...names) => names.map(name => ({ name, number: true }));

function allTables(tables, scale) {
  const parts = tables.flatMap(table => table.parts);
  const largest = tables.toSorted((a, b) => scale.amount(b.parts) - scale.amount(a.parts));
  const inRows = parts.filter(part => part.kind === 'row'), others = parts.filter(part => part.kind !== 'row');
  return [
    figures([
      ['Rows', count(sum(tables, table => table.rows))], ['Keys', scale.keys(keysOf(parts))],
      ...(scale.sized ? [['Memory', scale.size(parts)], ['In rows', scale.size(inRows)], ['In indexes', scale.size(others)]] : []),
    ]),
    card('By table', kindsLegend(parts), grid([{ name: 'Table', wrap: true }, { name: 'Share', wide: true }, ...numbers('Memory', 'Rows', 'Per row', 'Keys')], largest.map(table => [
      h('a', { href: href('structure', { table: table.name }) }, table.name), stacked(table.parts, scale, scale.amount(largest[0].parts)),
      scale.size(table.parts), count(table.rows), table.rows ? scale.size(table.parts, table.rows) : '–',
      scale.keys(keysOf(table.parts)),
    ]))),
    allIndexes(tables, scale),
  ];
}

function allIndexes(tables, scale) {
  const indexes = tables.flatMap(table => table.parts.filter(part => part.kind !== 'row' && part.kind !== 'bookkeeping').map(part => ({ ...part, table })))
    .sort((a, b) => scale.amount([b]) - scale.amount([a]));
  const columns = [{ name: 'Table', wrap: true }, 'Index', { name: 'Share', wide: true }, ...numbers('Memory', 'Keys')];
  return card('Indexes, largest first', '', grid(columns, indexes.map(index => [
    h('a', { href: href('structure', { table: index.table.name }) }, index.table.name), [index.what, ' ', muted(index.type)],
    stacked([index], scale, scale.amount([indexes[0]])), scale.size([index]), scale.keys(index.keys),
  ])));
}

export function memory(page) {
  return [header('Memory'), page.db.tables.length ? measure(page, [], allTables) : h('div.card', {}, empty('No tables to measure', 'The keyspace view measures all other keys.'))];
}

/** Returns the chart of one table's parts. */
export function tableMemory(page, name) {
  return measure(page, [name], ([{ parts }], scale) => {
    const most = Math.max(...parts.map(part => scale.amount([part])));
    return card('Memory', h('span.push', {}, scale.size(parts)), grid(['Part', { name: 'Share', wide: true }, ...numbers('Memory', 'Keys')],
      parts.map(part => [[part.what, ' ', muted(part.type)], stacked([part], scale, most), scale.size([part]), scale.keys(part.keys)])));
  });
}
