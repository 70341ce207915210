// @ts-check
// The way from page to page of any list.
import { amended, go } from './address.js';
import { h } from './dom.js';
import { count } from './format.js';
import { button } from './states.js';
import { muted } from './widgets.js';

/**
 * Returns a list's place and its buttons, or false if it has but one page.
 * @param {import('./types.js').PageInfo} pageInfo
 * @param {object} [options]
 * @param {(cursor: string) => void} [options.turn] shows a page; by default the address takes the cursor
 * @param {string} [options.name] tells the list from a view's main one, which the keys n and p turn
 * @param {string} [options.unit] is what the list counts
 * @param {[string, string]} [options.words] name the steps back and on
 */
export function pager({ prev, next, last, from, to, total }, options = {}) {
  const { turn = cursor => go(amended({ cursor })), name, unit = '', words = ['Previous', 'Next'] } = options;
  /** @type {(id: string, label: string, cursor: string, possible: unknown) => HTMLElement} */
  const step = (id, label, cursor, possible) => button(label, () => turn(cursor), { id: name ? `${name}-${id}` : id, disabled: !possible });
  return Boolean(prev || next) && h('div.line.push.pager', {},
    from > 0 && from <= to && muted(`${unit} ${count(from)}–${count(to)}${total ? ` of ${count(total)}` : ''}`.trim()),
    step('first', 'First', '', prev), step('previous', words[0], prev, prev), step('next', words[1], next, next),
    last && step('last', 'Last', last, true));
}
