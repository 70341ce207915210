// @ts-check
// Adds, changes and deletes a row. Each shows the keys that it will touch before it writes.
import { action, attempt } from '../actions.js';
import { go, note } from '../address.js';
import { h, put } from '../dom.js';
import { counted } from '../format.js';
import { value } from '../grid.js';
import { keep, recall } from '../view_state.js';
import { button } from '../states.js';
import { badge, muted } from '../widgets.js';

/** @typedef {import('../types.js').Cell} Cell */
/** @typedef {import('../types.js').Column} Column */
/** @typedef {{table: string, id: string, version: string, columns: Column[], cells?: Cell[]}} Row A new one has no id and no cells. */
/** @typedef {{version: string, values: Record<string, string | null>}} Draft The values that differ from the row's. */
/** @typedef {{change: string, table: string, what: string, key: string, member: string, score: string}} KeyChange */

/** @type {Record<string, string>} */
const tones = { added: 'good', changed: 'warning', removed: 'error' };

/** @param {Row} row */
const draftName = row => JSON.stringify(['draft', row.table, row.id]);

/** @param {Row} row */
export const hasDraft = row => recall(draftName(row), null) !== null;

/** Shows a row, or none, and reads the page again. @param {string} id */
function showAfresh(id) {
  note({ row: id });
  go(location.hash);
}

/**
 * @param {Row} row
 * @param {{keys: KeyChange[], unlisted: number}} preview
 */
function keyChanges(row, { keys, unlisted }) {
  return [
    h('h3', {}, keys.length ? 'These Redis keys will change' : 'No key will change'),
    h('ul.places', {}, keys.map(({ change, table, what, key, member, score }) => h('li', { 'data-tone': tones[change] },
      h('div.line', {}, h('code.key', {}, key), h('span.push', {}, badge(change, tones[change]))),
      muted(table !== row.table && `${table}, by a foreign key · `, what, member && [' · ', h('code.key', {}, member)], score && ` · score ${score}`)))),
    unlisted > 0 && muted(`Foreign keys change ${counted(unlisted, 'more row')}.`),
  ];
}

/**
 * Fills a box with what an edit would do, and the button that does it.
 * @param {HTMLElement} box
 * @param {Row} row
 * @param {{version: string, values?: Draft['values'], delete?: boolean}} edit
 */
async function review(box, row, edit) {
  const request = { table: row.table, id: row.id, ...edit, values: { ...edit.values } }, problems = h('div');
  const reread = row.id && button('Read the row again', () => {
    // What was typed stays, and now stands against the row as it is.
    if (!edit.delete) keep(draftName(row), { version: '', values: edit.values });
    showAfresh(row.id);
  }, { id: 'reread' });
  const preview = await attempt(box, 'edit', request, reread);
  // More may have been typed while the server answered.
  const outdated = () => JSON.stringify({ ...edit.values }) !== JSON.stringify(request.values);
  if (!preview || outdated()) return;
  const commit = async () => {
    const done = await attempt(problems, 'edit', { ...request, values: { ...request.values, ...preview.generated }, commit: true }, reread);
    if (!done) return;
    // The button goes at once, so that it cannot add the row again.
    put(box);
    keep(draftName(row), null);
    // What was typed meanwhile stays, as an edit of the saved row.
    const later = Object.entries(edit.values ?? {}).filter(([name, text]) => text !== request.values[name]);
    if (later.length) keep(draftName({ ...row, id: done.id || row.id }), { version: '', values: Object.fromEntries(later) });
    if (box.isConnected) showAfresh(done.id || (edit.delete ? '' : row.id));
  };
  put(box, keyChanges(row, preview), problems,
    h('div.line', {}, action(edit.delete ? 'Delete the row' : 'Save', commit, { id: 'commit', class: edit.delete ? 'danger' : 'primary' })));
  box.scrollIntoView({ block: 'nearest' });
}

/**
 * Says why a value cannot be typed over, if a text field would not give it back as it is.
 * @param {Column} column
 * @param {Cell | undefined} cell
 */
function obstacle(column, cell) {
  if (column.generated) return `generated as ${column.generated}`;
  return (cell?.size || cell?.text.includes('\r') || cell?.hex && !column.binary) && 'change this value in the SQL console';
}

/**
 * @param {Column} column
 * @param {Cell | undefined} cell is undefined in a new row
 * @param {number} position
 * @param {Draft['values']} values
 * @param {() => void} changed
 */
function field(column, cell, position, values, changed) {
  const { name } = column, id = `field-${position}`, stored = cell === null ? null : cell?.text;
  const label = h('label', { for: id }, name, ' ', muted(column.type.toLowerCase(), /^TIMESTAMP/.test(column.type) && ' in UTC')), fixed = obstacle(column, cell);
  if (fixed) return h('div.field', {}, label, cell !== undefined && value(cell), muted(fixed));
  const typed = Object.hasOwn(values, name) ? values[name] : stored;
  const unset = cell === undefined ? (column.auto ? 'the next id' : column.default || (column.notNull ? '' : 'NULL')) : '';
  const input = h('textarea', { id, rows: 1, spellcheck: 'false' }), nothing = h('input', { id: `null-${position}`, type: 'checkbox' });
  const former = h('div.small', {}, muted('was '), cell !== undefined && value(cell));
  const decorate = () => {
    input.placeholder = nothing.checked ? 'NULL' : Object.hasOwn(values, name) ? '' : unset;
    former.hidden = cell === undefined || !Object.hasOwn(values, name);
  };
  const read = () => {
    const text = nothing.checked ? null : input.value;
    if (text === stored || cell === undefined && text === '' && !/CHAR|TEXT/.test(column.type)) delete values[name];
    else values[name] = text;
    decorate();
    changed();
  };
  input.addEventListener('input', () => {
    nothing.checked = false;
    read();
  });
  nothing.addEventListener('change', () => {
    input.value = nothing.checked ? '' : stored ?? '';
    read();
  });
  input.value = typed ?? '';
  nothing.checked = typed === null;
  decorate();
  return h('div.field', {}, h('div.line', {}, label, !column.notNull && h('label.push.small.muted', {}, nothing, ' NULL')), input, former);
}

/**
 * Returns the form for a row. What is typed is kept until it is saved or cancelled.
 * @param {Row} row
 */
export function rowForm(row) {
  /** @type {Draft} */
  const kept = recall(draftName(row), { version: '', values: {} });
  // A column may have been dropped since, and one may have any name.
  const values = Object.assign(Object.create(null), Object.fromEntries(
    Object.entries(kept.values).filter(([name]) => row.columns.some(column => column.name === name))));
  const draft = { version: kept.version || row.version, values }, outcome = h('div.stack.review');
  const changed = () => {
    keep(draftName(row), draft);
    put(outcome);
  };
  const cancel = () => {
    keep(draftName(row), null);
    showAfresh(row.id);
  };
  return h('section', {},
    row.columns.map((column, i) => field(column, row.cells?.[i], i, values, changed)),
    h('div.line', {}, action('Review', () => review(outcome, row, draft), { id: 'review' }), button('Cancel', cancel, { id: 'cancel' })),
    outcome);
}

/**
 * Returns the buttons that lead to a row's form, which takes the place of the box's content, and to its deletion.
 * @param {Row} row
 * @param {HTMLElement} box
 */
export function rowActions(row, box) {
  const outcome = h('div.stack.review');
  const edit = () => put(box, rowForm(row)).querySelector('textarea')?.focus();
  return h('section', {},
    h('div.line', {}, button('Edit', edit, { id: 'edit' }), action('Delete…', () => review(outcome, row, { version: row.version, delete: true }), { id: 'delete' })),
    outcome);
}
