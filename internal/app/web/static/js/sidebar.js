// The sidebar: the server, the views and the tables.
import { href } from './address.js';
import { h, markCurrent, put } from './dom.js';
import { compact } from './format.js';
import { showShortcuts } from './shortcuts.js';
import { button } from './states.js';
import { badge, muted } from './widgets.js';

const sidebar = document.getElementById('sidebar');
const root = document.documentElement;
const themes = ['system', 'light', 'dark'];
root.dataset.theme = localStorage.getItem('theme') ?? 'system';

function themeButton() {
  const label = () => `Theme: ${root.dataset.theme}`;
  return button(label(), event => {
    root.dataset.theme = themes[(themes.indexOf(root.dataset.theme) + 1) % themes.length];
    localStorage.setItem('theme', root.dataset.theme);
    put(event.target, label());
  }, { id: 'theme' });
}

const tableList = h('div');
const finder = h('input', {
  id: 'find-table', type: 'search', placeholder: 'Find a table', 'aria-label': 'Find a table', autocomplete: 'off', oninput: narrow,
  onkeydown: event => {
    if (event.key !== 'Enter') return;
    tableList.querySelector('a:not([hidden])')?.click();
    finder.value = '';
    narrow();
    document.getElementById('main').focus();
  },
});

function narrow() {
  for (const link of tableList.children) link.hidden = !link.title.toLowerCase().includes(finder.value.toLowerCase());
}

function describeServer(db) {
  const engine = db.embedded ? 'Embedded engine' : `${db.cluster ? 'Cluster' : 'Server'} ${db.version}`;
  return [h('div', {}, db.address), h('div', {}, engine, db.namespace && ` · namespace ${db.namespace}`)];
}

// A long name takes several lines, and breaks best after an underscore.
const breakable = name => name.split(/(?<=_)/).map(part => [part, h('wbr')]);

const mode = h('span.push');
const server = h('div.server');

/** Draws the parts that never change. Each group is [heading, views]. */
export function drawSidebar(groups) {
  put(sidebar,
    h('div.brand', {}, h('img', { src: 'icon.svg', alt: '', width: 24, height: 24 }), 'relkey', mode),
    server,
    h('div.links', {},
      groups.map(([heading, views]) => [heading && h('h2', {}, heading), views.map(view => h('a', { href: href(view.name) }, h('span', {}, view.title)))]),
      h('h2', {}, 'Tables'), finder, tableList),
    h('footer', {}, themeButton(), button('Shortcuts', showShortcuts)));
}

/** Shows the database, and marks the link to an address. */
export function updateSidebar(db, address) {
  put(mode, db.write ? badge('writes allowed', 'warning') : badge('read-only'));
  put(server, describeServer(db));
  put(tableList, db.tables.map(table => h('a', { id: `table-${table.name}`, href: href('rows', { table: table.name }), title: table.name },
    h('span', {}, breakable(table.name)), muted(table.problem ? '?' : compact(table.rows)))),
  db.views.map(view => h('a', { href: href('structure', { table: view.name }), title: view.name }, h('span', {}, breakable(view.name)), muted('view'))));
  narrow();
  const links = [...sidebar.querySelectorAll('a')];
  markCurrent(links, links.find(link => link.getAttribute('href') === address));
}
