// @ts-check
// Buttons whose work must happen once for each time that it is meant.
import { call } from './api.js';
import { h, put } from './dom.js';
import { button, notice } from './states.js';

/**
 * Returns a button that takes a double click for one, and no click while it works.
 * @param {string} label
 * @param {() => unknown} work
 * @param {object} [attributes]
 * @returns {HTMLButtonElement}
 */
export function action(label, work, attributes) {
  let working = false;
  return button(label, async (/** @type {MouseEvent} */ event) => {
    if (working || event.detail > 1) return;
    working = true;
    try {
      await work();
    } finally {
      working = false;
    }
  }, attributes);
}

/**
 * Calls a route to its end, also if the view goes. A failure shows in a box, and gives undefined.
 * @param {HTMLElement} box
 * @param {string} route
 * @param {object} request
 * @param {...unknown} remedies are offered beside a failure
 */
export async function attempt(box, route, request, ...remedies) {
  box.setAttribute('aria-busy', 'true');
  try {
    const data = await call(route, request);
    put(box);
    return data;
  } catch (error) {
    put(box, notice('error', /** @type {Error} */ (error).message, remedies));
    return undefined;
  } finally {
    box.removeAttribute('aria-busy');
  }
}

/**
 * Returns the buttons that save all rows of a query, which they run again.
 * @param {string} name of the file, without its ending
 * @param {{sql: string, statement: number}} query a script, and the query's position in it
 * @param {HTMLElement} problems
 */
export function downloads(name, query, problems) {
  /** @param {string} format */
  async function save(format) {
    const file = await attempt(problems, 'download', { ...query, format });
    if (!file) return;
    const address = URL.createObjectURL(file);
    h('a', { href: address, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }
  return h('span.line.unbroken', {}, ['csv', 'xlsx'].map(format =>
    action(`↓ ${format}`, () => save(format), { class: `download-${format}`, title: `Read all the rows again, and save them as ${format}` })));
}
