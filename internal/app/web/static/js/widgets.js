// Small parts that several views use.
import { href } from './address.js';
import { h } from './dom.js';

export const badge = (text, tone = text) => h('span.badge', { 'data-tone': tone }, text);
export const muted = (...text) => h('span.muted.small', {}, text);
export const header = (title, ...more) => h('header', {}, h('h1', {}, title), more);
export const card = (title, aside, ...content) => h('section.card', {}, h('header', {}, h('h2', {}, title), aside), content);
export const tableLink = name => h('a', { href: href('rows', { table: name }) }, name);

/** Returns links of which one is current. Each choice is [label, address, whether it is current]. */
export const tabs = (label, choices) => h('nav.tabs', { 'aria-label': label },
  choices.map(([text, address, isCurrent], i) => h('a', { href: address, id: `tab-${label}-${i}`, 'aria-current': isCurrent }, text)));

/** Returns a link that looks like a button, and is disabled without an address. */
export const step = (id, label, address) => h('a.button', { id, href: address || null, 'aria-disabled': !address }, label);

/** Returns a select. Each choice is [value, label]. */
export const select = (id, label, choices, chosen, change) =>
  h('select', { id, 'aria-label': label, onchange: event => change(event.target.value) },
    choices.map(([value, text]) => h('option', { value, selected: value === chosen }, text)));

/** Returns a form with one text field, which the key / leads to. */
export function search(label, value, placeholder, submit, ...more) {
  const input = h('input.code', { id: 'search', value, placeholder, 'aria-label': label, autocomplete: 'off', spellcheck: 'false' });
  const onsubmit = event => {
    event.preventDefault();
    submit(input.value);
  };
  return h('form.line', { role: 'search', onsubmit }, input, h('button', {}, label), more);
}

/** Returns names and their values. Each field is [name, value]. */
export const fields = pairs => h('dl.fields', {}, pairs.filter(Boolean).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

/** Returns a key template, with its variable parts set off. */
export const template = text => h('code.key', {}, text.split(/(<[^<>]+>)/).map((part, i) => (i % 2 ? h('var', {}, part) : part)));

export const keyLink = name => h('a', { href: href('key', { name }) }, h('code.key', {}, name));

export function plan(lines) {
  const kind = line => (/^\s*>/.test(line) ? '.command' : /^\s*Full scan/.test(line) ? '.scan' : '');
  return h('pre.plan.padded', { tabindex: 0 }, lines.map(line => h(`span${kind(line)}`, {}, `${line}\n`)));
}
