// @ts-check
// The view of the locks that are held and awaited.
import { amended, go } from '../address.js';
import { h } from '../dom.js';
import { counted } from '../format.js';
import { grid, value } from '../grid.js';
import { pager } from '../pager.js';
import { empty, load, notice } from '../states.js';
import { badge, card, header, muted, tableLink } from '../widgets.js';
import { stoppedEarly } from './patterns.js';

/** @typedef {{table: string, kind: string, subject: import('../types.js').Cell, mode: string, owner: string, blockers: string[] | null}} Claim */

/** @type {Record<string, string>} */
const kinds = { table: 'the table', row: 'row', key: 'unique value', ranges: 'index ranges', name: 'GET_LOCK' };

/** @param {Claim} claim */
function line({ table, kind, subject, mode, owner, blockers }) {
  return [
    blockers ? badge('waits', 'warning') : badge('held', 'good'), table && tableLink(table),
    h('span.line.unbroken', {}, muted(kinds[kind] ?? kind), subject && h('code', {}, value(subject))),
    mode, h('code', {}, owner), h('code', {}, blockers?.join(' ')),
  ];
}

/** @param {import('../types.js').PageInfo & {claims: Claim[], waiting: number, complete: boolean}} report */
function render(report) {
  if (!report.total) return card('SQL', '', empty('No lock is held', 'Transactions, LOCK TABLES and GET_LOCK take them.'));
  return [
    !report.complete && notice('warning', 'There are many locks, and only some were read.'),
    card('SQL', [muted(counted(report.total, 'request')), report.waiting > 0 && badge(`${report.waiting} waiting`, 'warning'), pager(report)],
      grid(['State', 'Table', 'Lock', 'Mode', 'Owner', { name: 'Waits for', wrap: true }], report.claims.map(line))),
  ];
}

/** @typedef {{kind: string, name: import('../types.js').Cell, subject: import('../types.js').Cell, holders: number, awaited: boolean}} Lease */

/**
 * @param {import('../types.js').PageInfo & {leases: Lease[], complete: boolean}} found
 * @param {Record<string, string>} params
 */
function renderLeases(found, params) {
  const more = pager(found, { name: 'leases', turn: cursor => go(amended({ leases: cursor })) });
  return [
    !found.complete && stoppedEarly(params),
    card('Go package pattern/lock', [muted('as of a search of the keys; r searches again'), more], found.total
      ? grid(['Kind', 'Name', 'Subject', { name: 'Holders', number: true }, { name: '', wide: true }], found.leases.map(lease =>
        [lease.kind, value(lease.name), value(lease.subject), lease.holders, lease.awaited && badge('awaited', 'warning')]))
      : h('p.padded.muted', {}, 'None is held.')),
  ];
}

/** @param {import('../types.js').Page} page */
export function locks({ params, signal }) {
  return [
    header('Locks', muted('Of every process in this namespace. Those of SQL are read each second.')),
    load(h('div.stack'), signal, 'locks', { cursor: params.cursor ?? '' }, render, { every: 1000 }),
    load(h('div.stack.leases'), signal, 'leases', { cursor: params.leases ?? '', thorough: Boolean(params.thorough) },
      (/** @type {Parameters<typeof renderLeases>[0]} */ found) => renderLeases(found, params)),
  ];
}
