// @ts-check
// The view of a table's changes, as they are committed.
import { call } from '../api.js';
import { h, put } from '../dom.js';
import { count, counted } from '../format.js';
import { grid, value } from '../grid.js';
import { pager } from '../pager.js';
import { button, empty, notice } from '../states.js';
import { badge, card, muted } from '../widgets.js';
import { withTable } from './table.js';

/** @typedef {import('../types.js').Cell} Cell */
/** @typedef {{time: number, old: Cell[] | null, new: Cell[] | null}} Change */
/** @typedef {Change & {names: string[]}} NamedChange A change with the columns that the table had then. */

const mostKept = 1000, pageSize = 50;
// The pauses after an answer, and after a failure.
const breath = 200, retry = 2000;

/**
 * @param {Cell | undefined} before
 * @param {Cell | undefined} after
 */
function difference(before, after) {
  if (before === undefined) return after !== undefined && value(after);
  if (after === undefined) return value(before);
  if (JSON.stringify(before) === JSON.stringify(after)) return h('span.muted', {}, value(after));
  return h('span.line.unbroken', {}, h('del', {}, value(before)), h('ins', {}, value(after)));
}

/**
 * @param {NamedChange} change
 * @param {string[]} names
 */
function line(change, names) {
  const kind = !change.old ? badge('insert', 'good') : !change.new ? badge('delete', 'error') : badge('update', 'warning');
  const time = new Date(change.time).toLocaleTimeString('en-GB', { hour: '2-digit', minute: '2-digit', second: '2-digit', fractionalSecondDigits: 3 });
  return [time, kind, ...names.map(name => change.names.indexOf(name)).map(i => difference(change.old?.[i], change.new?.[i]))];
}

/**
 * @param {import('../types.js').Table} table
 * @param {AbortSignal} signal
 */
function feed(table, signal) {
  const box = h('div.stack', { 'aria-busy': true }), problem = h('div'), gaps = h('div'), tally = h('span');
  /** The newest come first. @type {NamedChange[]} */
  let changes = [];
  /** What is shown while the reader holds the list still. @type {NamedChange[] | null} */
  let held = null;
  let names = table.columns.map(column => column.name), seen = 0;

  /** @param {number} offset */
  function draw(offset) {
    const list = held ?? changes, to = Math.min(offset + pageSize, list.length), left = box.querySelector('.scroll')?.scrollLeft;
    const pageInfo = { from: offset + 1, to, total: list.length, prev: offset ? String(offset - pageSize) : '', next: to < list.length ? String(to) : '', last: '' };
    /** @type {(still: boolean, cursor: string) => void} */
    const show = (still, cursor) => {
      held = still ? list : null;
      draw(Number(cursor));
    };
    put(box, card('Changes', [tally, button(held ? 'Go on' : 'Hold still', () => show(!held, ''), { id: 'hold' }), pager(pageInfo, { turn: cursor => show(true, cursor) })],
      list.length
        ? grid(['Time', 'Change', ...names], list.slice(offset, to).map(change => line(change, names)))
        : empty('Watching', 'Each insert, update and delete shows here once it is committed, whoever writes it.')));
    box.querySelector('.scroll')?.scrollTo({ left });
  }

  /** @param {{columns: string[], changes: Change[], lost: string}} answer */
  function take(answer) {
    if (answer.lost) put(gaps, notice('warning', `Some changes are missing here: ${answer.lost}`));
    names = answer.columns;
    seen += answer.changes.length;
    changes = [...answer.changes.map(change => ({ ...change, names })).reverse(), ...changes].slice(0, mostKept);
    put(tally, muted(`${counted(seen, 'change')} since this view was opened`, seen > mostKept && `; the last ${count(mostKept)} are kept`));
    if (!held && (answer.changes.length || !seen)) draw(0);
  }

  async function watch() {
    for (let position = ''; !signal.aborted;) {
      let pause = breath;
      try {
        const answer = await call('changes', { table: table.name, position }, signal);
        position = answer.position;
        take(answer);
        put(problem);
      } catch (error) {
        put(problem, notice('error', /** @type {Error} */ (error).message));
        pause = retry;
      }
      box.removeAttribute('aria-busy');
      await new Promise(resolve => setTimeout(resolve, pause));
    }
  }

  watch();
  return h('div.stack.parts', {}, problem, gaps, box);
}

/** @param {import('../types.js').Page} page */
export const changes = page => withTable(page, 'changes', (/** @type {import('../types.js').Table} */ table) => feed(table, page.signal));
