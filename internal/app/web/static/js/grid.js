// Shows stored values, alone or in a grid.
import { h, rove } from './dom.js';
import { counted } from './format.js';

// Characters that would be invisible, or would reorder the text around them.
const unseen = /([\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u00a0\u00ad\u200b\u2060\ufeff]|^ +|(?<! ) +$)/u;
const escapes = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

const mark = (text, title) => h('span.mark', { title }, text);

function escaped(character, whole) {
  if (character.startsWith(' ')) return mark(character, counted(character.length, 'space'));
  if (whole && character === '\n') return character;
  return mark(escapes[character] ?? `\\u${character.codePointAt(0).toString(16).padStart(4, '0')}`);
}

/** Returns a cell of the server's as an element: on one line, or else whole. */
export function value(cell, whole = false) {
  if (cell === null) return mark('NULL');
  if (cell.text === '') return mark("''", 'The empty string');
  return h(`span.value${cell.hex ? '.hex' : ''}${whole ? '.whole' : ''}`, {},
    cell.text.split(unseen).map((part, i) => (i % 2 ? escaped(part, whole) : part)),
    cell.size > 0 && mark(`… ${counted(cell.size, 'byte')} in all`));
}

/**
 * Returns a table. A column is a name, or has a name and optionally a label to show, the
 * flags number, wrap, wide and narrow, and sort. A row is an array of contents.
 */
export function grid(columns, rows) {
  const described = columns.map(column => (typeof column === 'string' ? { name: column } : column));
  const classes = described.map(column => ['number', 'wrap', 'wide', 'narrow'].filter(flag => column[flag]).map(flag => `.${flag}`).join(''));
  return h('div.scroll', {}, h('table', {},
    h('thead', {}, h('tr', {}, described.map((column, i) =>
      h(`th${classes[i]}`, { scope: 'col', title: column.type, 'aria-sort': column.sort }, column.label ?? column.name)))),
    h('tbody', {}, rows.map(row => h('tr', {}, row.map((content, i) => h(`td${classes[i]}`, {}, content)))))));
}

export const valueGrid = (columns, rows) => grid(columns, rows.map(cells => cells.map(cell => value(cell, rows.length === 1 && cell?.text.includes('\n')))));

/** Lets the mouse and the keyboard choose a row of a grid, and returns the rows' elements. */
export function choosable(table, choose) {
  const rows = [...table.querySelectorAll('tbody tr')];
  rows.forEach((row, i) => {
    row.addEventListener('click', () => getSelection().isCollapsed && choose(i));
    row.addEventListener('keydown', event => event.key === 'Enter' && choose(i));
  });
  rove(rows, { ArrowDown: 1, ArrowUp: -1, j: 1, k: -1 });
  return rows;
}
