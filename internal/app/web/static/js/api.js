// Calls the server.

/** Thrown when the server does not accept the token. */
export class Unauthorized extends Error {}

// Storage belongs to this port alone, and lets a link open in a new tab.
export const hasToken = () => Boolean(localStorage.getItem('token'));
export const setToken = token => localStorage.setItem('token', token.replace(/^.*#token=/, '').replace(/[^!-~]/g, ''));

// Whether the server allowed writes at its last answer. It may have been restarted since.
let writable;

/** Returns a route's data, or its file. Aborting the signal stops the work on the server too. */
export async function call(route, request, signal) {
  let response;
  try {
    response = await fetch(`api/${route}`, {
      method: 'POST',
      headers: { 'Authorization': `Bearer ${localStorage.getItem('token')}`, 'Content-Type': 'application/json' },
      body: JSON.stringify(request),
      signal,
    });
  } catch (error) {
    throw signal?.aborted ? error : new Error(`relkey ui does not answer at ${location.host}. Start it again, and open the address that it prints.`);
  }
  // A new start has a new token, which the page must ask for.
  if (response.status === 401 && route !== 'schema') dispatchEvent(new CustomEvent('refresh'));
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(await response.text());
  if (response.headers.get('Content-Type') !== 'application/json') return response.blob();
  const { data, error, write } = await response.json();
  const switched = writable === !write;
  writable = write;
  if (switched) dispatchEvent(new CustomEvent('refresh'));
  if (error) throw new Error(error);
  return data;
}
