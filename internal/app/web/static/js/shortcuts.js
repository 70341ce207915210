// The keys that work on every view.
import { go, href } from './address.js';
import { h } from './dom.js';
import { fields } from './widgets.js';

const byId = id => document.getElementById(id);

// Down leads into the rows from wherever else it has no use.
const rowToEnter = event => event.key === 'ArrowDown' && !event.defaultPrevented && !event.target.closest('.detail, .plan')
  && document.querySelector('.rows tr[tabindex="0"]');

const actions = {
  '/': () => byId('search')?.focus(),
  't': () => byId('find-table').focus(),
  'n': () => byId('next')?.click(),
  'p': () => byId('previous')?.click(),
  'r': () => go(location.hash),
  '?': showShortcuts,
};

let dialog;

export function showShortcuts() {
  dialog.showModal();
}

function describe(views) {
  const keys = text => text.split(' ').map(key => [h('kbd', {}, key), ' ']);
  return fields([
    ['/', 'Go to the filter or the SQL'], ['t', 'Find a table'], ['↑ ↓ Enter', 'Choose a row'], ['Esc', 'Close the row, or leave a field'],
    ['n p', 'Next and previous page'], ['r', 'Read again'], ['Ctrl Enter', 'Run the SQL'],
    ['Ctrl Space', 'Complete a name; Tab takes it'],
    ...views.map(view => [`g ${view.key}`, view.title]),
  ].map(([text, meaning]) => [keys(text), meaning]));
}

/** Starts to listen. After g, each view's key leads to it. */
export function listenForShortcuts(views) {
  dialog = h('dialog', { 'aria-label': 'Shortcuts' }, h('form.stack', { method: 'dialog' }, h('h2', {}, 'Shortcuts'), describe(views), h('button', {}, 'Close')));
  document.body.append(dialog);
  let before;
  addEventListener('keydown', event => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
    const typing = event.target.matches('input, textarea, select');
    if (event.key === 'Escape') (typing ? byId('main').focus() : byId('close')?.click());
    const row = !event.target.matches('select, #find-table') && rowToEnter(event);
    if (row) {
      event.preventDefault();
      row.focus();
    }
    if (typing) return;
    const view = before === 'g' && views.find(candidate => candidate.key === event.key);
    const action = view ? () => go(href(view.name)) : actions[event.key];
    before = event.key;
    if (!action) return;
    event.preventDefault();
    action();
  });
}
