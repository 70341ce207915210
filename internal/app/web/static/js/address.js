// The state of the page lies in its address: #/VIEW?NAME=VALUE.
import { expand, shorten } from './view_state.js';

// These hold values of rows, and so may be of any length.
const opaque = ['cursor', 'row', 'names', 'ids'];
const recode = (entries, code) => [...entries].map(([name, value]) => [name, opaque.includes(name) ? code(value) : value]);

export function current() {
  const [, view = '', query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, params: Object.fromEntries(recode(new URLSearchParams(query), expand)) };
}

/** Returns the address of a view. Empty parameters are left out. */
export function href(view, params = {}) {
  const query = new URLSearchParams(recode(Object.entries(params).filter(([, value]) => value), shorten)).toString();
  return `#/${view}${query && `?${query}`}`;
}

/** Returns the current address with some parameters changed. */
export function amended(changes) {
  const { view, params } = current();
  return href(view, { ...params, ...changes });
}

/** Shows an address, afresh if it is the current one. */
export function go(address) {
  if (address === location.hash) dispatchEvent(new CustomEvent('refresh'));
  else location.hash = address;
}

/** Notes in the address what a view has already shown. */
export const note = changes => history.replaceState(null, '', amended(changes));
