// @ts-check
// Offers the names and keywords that fit at the caret of the SQL editor.
import { call } from './api.js';
import { h, put } from './dom.js';
import { latest } from './states.js';

// How long the typing must pause, and how much text on either side of the caret counts.
const pause = 120, reach = 4000;

/**
 * Returns the editor with its list of choices. Tab takes one, and Ctrl-Space asks for them.
 * @param {HTMLTextAreaElement} editor
 * @param {AbortSignal} signal
 */
export function withCompletion(editor, signal) {
  const list = h('ul.choices', { id: 'choices', role: 'listbox', 'aria-label': 'Completions', hidden: true });
  const nextSignal = latest(signal);
  /** @type {{word: string, choices: string[]}} */
  let offer = { word: '', choices: [] };
  let chosen = 0;

  function close() {
    list.hidden = true;
    editor.removeAttribute('aria-activedescendant');
    return nextSignal();
  }

  /** @param {string} choice */
  function take(choice) {
    editor.setSelectionRange(editor.selectionStart - offer.word.length, editor.selectionStart);
    // Unlike a new value, this can be undone.
    document.execCommand('insertText', false, choice);
    close();
  }

  function draw() {
    const lines = editor.value.slice(0, editor.selectionStart - offer.word.length).split('\n');
    list.style.setProperty('--line-number', String(lines.length));
    list.style.setProperty('--column', String(lines[lines.length - 1].length));
    list.style.translate = `${-editor.scrollLeft}px ${-editor.scrollTop}px`;
    put(list, offer.choices.map((choice, i) => h('li', {
      id: `choice-${i}`, role: 'option', 'aria-selected': i === chosen,
      onmousedown: (/** @type {Event} */ event) => {
        event.preventDefault();
        take(choice);
      },
    }, choice))).hidden = false;
    editor.setAttribute('aria-activedescendant', `choice-${chosen}`);
  }

  /** @param {boolean} asked */
  async function suggest(asked) {
    const own = close(), caret = editor.selectionStart;
    const before = editor.value.slice(Math.max(0, caret - reach), caret), after = editor.value.slice(caret, caret + reach);
    if (!asked && !/[\p{L}\p{N}_$.`]$/u.test(before)) return;
    await new Promise(resolve => setTimeout(resolve, asked ? 0 : pause));
    // Running the statement reports a database that is away.
    const found = await call('complete', { before, after }, own).catch(() => undefined);
    if (!found || own.aborted || editor.selectionStart !== caret) return;
    const isTyped = (/** @type {string} */ choice) => choice.toLowerCase() === found.word.toLowerCase();
    if (found.choices.every(isTyped)) return;
    offer = found;
    chosen = 0;
    draw();
  }

  /** Deals with a key while the list is open, and reports whether it has. @param {string} key */
  function handleKey(key) {
    const { length } = offer.choices;
    if (key === 'Tab') take(offer.choices[chosen]);
    else if (key === 'Escape') close();
    else if (key === 'ArrowDown' || key === 'ArrowUp') {
      chosen = (chosen + (key === 'ArrowDown' ? 1 : length - 1)) % length;
      draw();
    } else return false;
    return true;
  }

  editor.addEventListener('keydown', event => {
    if (event.key === ' ' && event.ctrlKey) suggest(true);
    else if (list.hidden || event.isComposing || !handleKey(event.key)) {
      if (event.key !== 'Shift') close();
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  });
  editor.addEventListener('input', () => suggest(false));
  for (const event of ['blur', 'mousedown']) editor.addEventListener(event, close);
  editor.setAttribute('aria-controls', 'choices');
  return h('div.editor', {}, editor, list);
}
