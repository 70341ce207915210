// What a part of the page shows while it waits, when it fails, and when there is nothing.
import { call } from './api.js';
import { h, put } from './dom.js';

export const notice = (tone, text, ...actions) =>
  h('div.notice', { 'data-tone': tone, role: tone === 'error' ? 'alert' : 'status' }, h('div', {}, text), actions);

export const empty = (title, text, ...more) => h('div.empty', {}, h('h2', {}, title), text && h('p', {}, text), more);

export const button = (label, onclick, attributes) => h('button', { type: 'button', onclick, ...attributes }, label);

// Replaces content by a newer one like it, and keeps the reader's place.
function renew(box, content) {
  const links = () => [...box.querySelectorAll('a, button')], grid = () => box.querySelector('.scroll');
  const focused = links().indexOf(document.activeElement), left = grid()?.scrollLeft;
  put(box, content);
  links()[focused]?.focus({ preventScroll: true });
  grid()?.scrollTo({ left });
  return box;
}

/**
 * Fills box with what render makes of a route's answer, and returns box. Meanwhile it
 * offers to cancel. With options.every, it asks again after that many milliseconds.
 * options.stop is called in place of hanging up, and options.failed may give other content for an error.
 */
export function load(box, signal, route, request, render, options = {}) {
  const { label = 'Loading…', cancelled = 'Cancelled.', retry = true, every, stop, failed } = options;
  const own = new AbortController();
  const either = AbortSignal.any([signal, own.signal]);
  const again = retry && button('Try again', () => load(box, signal, route, request, render, options));

  async function ask() {
    let content;
    try {
      const data = await call(route, request, either);
      content = either.aborted ? null : render(data);
    } catch (error) {
      content = own.signal.aborted ? notice('warning', cancelled, again) : failed?.() ?? notice('error', error.message, !every && again);
    }
    if (signal.aborted) return;
    (every ? renew : put)(box, content).removeAttribute('aria-busy');
    dispatchEvent(new CustomEvent('filled'));
    if (every && !either.aborted) setTimeout(askWhenIdle, every);
  }

  // New content would take away the reader's selection.
  function askWhenIdle() {
    if (either.aborted) return;
    const selection = getSelection();
    if (document.hidden || !selection.isCollapsed && box.contains(selection.anchorNode)) setTimeout(askWhenIdle, every);
    else ask();
  }

  box.setAttribute('aria-busy', 'true');
  put(box, h('div.loading', {}, label, stop ? button('Stop', stop) : button('Cancel', () => own.abort())));
  ask();
  return box;
}

/** Returns a function that gives a new signal each time, and aborts the one before. */
export function latest(signal) {
  let last;
  return () => {
    last?.abort();
    last = new AbortController();
    return signal ? AbortSignal.any([signal, last.signal]) : last.signal;
  };
}
