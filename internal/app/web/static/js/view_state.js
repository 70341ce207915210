// @ts-check
// What a view keeps beyond its address. It outlasts other views and a reload, and goes with the tab.

/** What the storage has had no room for, until the page is reloaded. @type {Map<string, string>} */
const overflow = new Map();

/**
 * Returns what was kept under a name, or the fallback.
 * @template T
 * @param {string} name
 * @param {T} fallback
 * @param {Storage} storage
 * @returns {T}
 */
export function recall(name, fallback, storage = sessionStorage) {
  return JSON.parse(overflow.get(name) ?? storage.getItem(name) ?? 'null') ?? fallback;
}

/**
 * Keeps plain data under a name. Null forgets it.
 * @param {string} name
 * @param {unknown} data
 * @param {Storage} storage
 */
export function keep(name, data, storage = sessionStorage) {
  overflow.delete(name);
  storage.removeItem(name);
  if (data === null) return;
  try {
    storage.setItem(name, JSON.stringify(data));
  } catch {
    overflow.set(name, JSON.stringify(data));
  }
}

const mostInList = 100;

/**
 * Keeps an entry in a list that holds only the latest.
 * @param {string} list
 * @param {string} name
 * @param {unknown} data
 * @param {Storage} [storage]
 */
function keepAmong(list, name, data, storage) {
  const others = recall(list, /** @type {[string, unknown][]} */ ([]), storage).filter(([other]) => other !== name);
  keep(list, [[name, data], ...others].slice(0, mostInList), storage);
}

/**
 * @template T
 * @param {string} list
 * @param {string} name
 * @param {Storage} [storage]
 * @returns {T | undefined}
 */
const recallAmong = (list, name, storage) => new Map(recall(list, /** @type {[string, T][]} */ ([]), storage)).get(name);

const longestInAddress = 48;

/**
 * Returns what stands for a cursor in an address. A long one is kept for all tabs, under its hash.
 * @param {string} cursor
 */
export function shorten(cursor) {
  if (cursor.length <= longestInAddress) return cursor;
  let hash = 0n;
  for (let i = 0; i < cursor.length; i++) hash = BigInt.asUintN(64, (hash ^ BigInt(cursor.charCodeAt(i))) * 0x100000001b3n);
  const short = `~${hash.toString(36)}`;
  keepAmong('cursors', short, cursor, localStorage);
  return short;
}

/**
 * Reverses shorten. It gives '' for a cursor that another browser has kept.
 * @param {string} short
 * @returns {string}
 */
export const expand = short => (short.startsWith('~') ? recallAmong('cursors', short, localStorage) ?? '' : short);

/** @typedef {Record<string, {left: number, top: number}>} Places */

const scrollers = ['html', 'main', '.rows .scroll', '.canvas'];
let address = '';
/** The places that the view's content has yet to reach. @type {Places} */
let awaited = {};

/** Keeps how far the shown view is scrolled. */
export function keepScroll() {
  /** @type {Places} */
  const places = {};
  for (const selector of scrollers) {
    const element = document.querySelector(selector);
    if (element) places[selector] = { left: element.scrollLeft, top: element.scrollTop };
  }
  if (address) keepAmong('scroll', address, { ...places, ...awaited });
}

/**
 * Says which address is shown from now on, and scrolls as it was left.
 * @param {string} shown
 */
export function resumeScroll(shown) {
  const start = { left: 0, top: 0 };
  address = shown;
  awaited = { main: start, .../** @type {Places | undefined} */ (recallAmong('scroll', address)) };
  catchUp();
}

function catchUp() {
  const complete = !document.querySelector('[aria-busy]');
  for (const [selector, place] of Object.entries(awaited)) {
    const element = document.querySelector(selector);
    element?.scrollTo(place);
    if (complete || element?.scrollTop === place.top && element.scrollLeft === place.left) delete awaited[selector];
  }
}

addEventListener('filled', catchUp);
addEventListener('pagehide', keepScroll);
