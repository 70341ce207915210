// @ts-check
// Shows the whole of any long value, in a dialog.
import { h, put } from './dom.js';
import { counted } from './format.js';
import { value } from './grid.js';
import { pager } from './pager.js';
import { button, latest, load } from './states.js';

/** @typedef {NonNullable<import('./types.js').Cell>} Cell */

/**
 * Returns the button that opens a value.
 * @param {Cell} cell
 * @returns {HTMLElement}
 */
export function opener(cell) {
  /** @param {Event} event */
  const onclick = event => {
    event.stopPropagation();
    open(cell);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === 'Enter' && event.stopPropagation();
  return button('', onclick, { class: 'opener', 'aria-label': 'Show the whole value', title: 'Show the whole value', onkeydown });
}

/** @param {Cell} cell */
function open(cell) {
  const content = h('div.stack'), closed = new AbortController(), nextSignal = latest(closed.signal);
  const size = cell.size ?? (cell.hex ? cell.text.length / 2 - 1 : new TextEncoder().encode(cell.text).length);
  const onclose = () => {
    closed.abort();
    dialog.remove();
  };
  const dialog = h('dialog.wide', { 'aria-label': 'The whole value', onclose }, h('div.stack', {},
    h('div.line', {}, h('h2', {}, counted(size, 'byte')), button('Close', () => dialog.close(), { class: 'push' })), content));

  /** @param {import('./types.js').PageInfo & {piece: Cell}} page */
  const render = page => [h('code', { tabindex: 0 }, value(page.piece, true)), pager(page, { turn, name: 'value', unit: 'bytes' })];
  /** @param {string} cursor */
  function turn(cursor) {
    load(content, nextSignal(), 'value', { ref: cell.ref, cursor }, render);
  }

  if (cell.ref) turn('');
  else put(content, h('code', { tabindex: 0 }, value(cell, true)));
  document.body.append(dialog);
  dialog.showModal();
}
