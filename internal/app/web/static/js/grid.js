// Shows stored values, alone or in a grid.
import { h, rove } from './dom.js';
import { counted } from './format.js';
import { opener } from './value_dialog.js';

// Characters that would be invisible, or would reorder the text around them. What joins an emoji is part of it.
const unseen = /((?!(?<=\p{Emoji}\ufe0f?)(?<![#*0-9])[\u200d\ufe0f]| )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|^ +|(?<! ) +$)/u;
const escapes = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

const mark = (text, title) => h('span.mark', { title }, text);

// Whether a value may be wider than its cell. Any character beyond ASCII counts twice.
const mayNotFit = text => text.replace(/[^ -~]/g, '..').length > 42;

function escaped(character, whole, final) {
  if (character.startsWith(' ')) return mark(character, counted(character.length, 'space'));
  if (whole && character === '\n' && !final) return character;
  const digits = character.codePointAt(0).toString(16).padStart(4, '0');
  return mark(escapes[character] ?? (digits.length > 4 ? `\\u{${digits}}` : `\\u${digits}`));
}

/** Returns a cell of the server's as an element: on one line, or else whole. */
export function value(cell, whole = false) {
  if (cell === null) return mark('NULL');
  if (cell.text === '') return mark("''", 'The empty string');
  const parts = cell.text.split(unseen), lastSeen = parts.findLastIndex((part, i) => i % 2 === 0 && part);
  const shown = h(`span.value${cell.hex ? '.hex' : ''}${whole ? '.whole' : ''}`, {},
    parts.map((part, i) => (i % 2 ? escaped(part, whole, i > lastSeen) : part)),
    cell.size > 0 && mark(`… ${counted(cell.size, 'byte')} in all`));
  return cell.size > 0 || !whole && (mayNotFit(cell.text) || parts.length > 8) ? h('span.long', {}, shown, opener(cell)) : shown;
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
