// Calls the server.

/** Thrown when the server does not accept the token. */
export class Unauthorized extends Error {}

// Storage belongs to this port alone, and lets a link open in a new tab.
export const hasToken = () => Boolean(localStorage.getItem('token'));
export const setToken = token => localStorage.setItem('token', token.replace(/^.*#token=/, '').replace(/[^!-~]/g, ''));

/** Returns a route's data. Aborting the signal stops the work on the server too. */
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
    throw signal?.aborted ? error : new Error('relkey ui does not answer. Is it still running?');
  }
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(await response.text());
  const { data, error } = await response.json();
  if (error) throw new Error(error);
  return data;
}
