// Starts the page, and shows the view that the address names.
//
// A view is a function that returns the content for a page. A page has:
//   params   those of the address
//   db       the server and its tables; reread() reads them again
//   signal   is aborted when the view goes
//   redraw   replaces the children of a box, keeps the focus, and returns true
//   follow   may be set by the view: given the next params, it returns true if it has shown them
import { amended, current, go, href } from './address.js';
import { call, hasToken, setToken, Unauthorized } from './api.js';
import { h, put } from './dom.js';
import { keepScroll, resumeScroll } from './view_state.js';
import { listenForShortcuts } from './shortcuts.js';
import { drawSidebar, updateSidebar } from './sidebar.js';
import { button, empty, latest, notice } from './states.js';
import { activity } from './views/activity.js';
import { changes } from './views/changes.js';
import { sqlConsole } from './views/console.js';
import { followers } from './views/followers.js';
import { queues, timers } from './views/jobs.js';
import { key } from './views/key.js';
import { keyspace } from './views/keyspace.js';
import { leaderboards } from './views/leaderboards.js';
import { locks } from './views/locks.js';
import { memory } from './views/memory.js';
import { overview } from './views/overview.js';
import { rows } from './views/rows.js';
import { structure } from './views/structure.js';
import { search } from './widgets.js';

const groups = [
  ['', [
    { name: '', title: 'Diagram', key: 'd', show: overview },
    { name: 'memory', title: 'Memory', key: 'm', show: memory },
    { name: 'sql', title: 'SQL console', key: 's', show: sqlConsole },
    { name: 'keyspace', title: 'Keyspace', key: 'k', show: keyspace },
    { name: 'locks', title: 'Locks', key: 'o', show: locks },
    { name: 'followers', title: 'Followers', key: 'f', show: followers },
  ]],
  ['Patterns', [
    { name: 'queues', title: 'Queues', key: 'q', show: queues },
    { name: 'timers', title: 'Timers', key: 't', show: timers },
    { name: 'leaderboards', title: 'Leaderboards', key: 'l', show: leaderboards },
    { name: 'activity', title: 'Activity', key: 'a', show: activity },
  ]],
];
const listed = groups.flatMap(([, views]) => views);
const views = [...listed, { name: 'rows', show: rows }, { name: 'structure', show: structure }, { name: 'changes', show: changes }, { name: 'key', show: key }];

const main = document.getElementById('main');
const nextSignal = latest();
let shown;
// The id of the control that had the focus, until the new content has one like it.
let focusId;

function restoreFocus() {
  if (document.activeElement === document.body) main.focus();
  const control = document.getElementById(focusId);
  if (!control) return;
  if (document.activeElement === main) control.focus();
  focusId = null;
}

function askForToken(refused) {
  const submit = token => {
    setToken(token);
    show();
  };
  return empty('This page needs its token', 'Open the address that relkey ui printed when it started, or paste it here.',
    refused && notice('error', 'That token is not the one of this relkey ui. Each start makes a new one.'),
    search('Open', '', 'Address or token', submit));
}

function redraw(box, children) {
  focusId = document.activeElement.id || null;
  put(box, children);
  restoreFocus();
  return true;
}

async function readDatabase(page, address) {
  page.db = await call('schema', {}, page.signal);
  updateSidebar(page.db, page.db.views.some(view => view.name === page.params.table) ? href('structure', { table: page.params.table }) : address);
}

async function content(view, page) {
  if (!hasToken()) return askForToken();
  const address = page.params.table ? href('rows', { table: page.params.table }) : href(view?.name === 'key' ? 'keyspace' : view?.name);
  page.reread = () => readDatabase(page, address);
  try {
    await page.reread();
  } catch (error) {
    return error instanceof Unauthorized ? askForToken(true) : notice('error', error.message, button('Try again', show));
  }
  return view ? view.show(page) : empty('There is no such view', '', h('a', { href: href('') }, 'Go to the diagram'));
}

async function show() {
  if (location.hash.startsWith('#token=')) {
    setToken(location.hash);
    history.replaceState(null, '', href(''));
  }
  const { view: name, params } = current();
  const view = views.find(candidate => candidate.name === name);
  const page = { params, signal: nextSignal(), redraw };
  focusId = (name === shown?.name || !main.contains(document.activeElement)) && document.activeElement.id || null;
  shown = { name, page };
  keepScroll();
  main.setAttribute('aria-busy', 'true');
  const made = await content(view, page);
  if (page.signal.aborted) return;
  put(main, made).removeAttribute('aria-busy');
  resumeScroll(amended({ row: '' }));
  document.title = [main.querySelector('h1')?.textContent, 'relkey'].filter(Boolean).join(' · ');
  restoreFocus();
  main.querySelector('.editor textarea')?.focus();
}

drawSidebar(groups);
listenForShortcuts(listed);
document.getElementById('skip').addEventListener('click', () => main.focus());
addEventListener('filled', restoreFocus);
addEventListener('refresh', show);
// Another tab has opened the address of a new start.
addEventListener('storage', event => event.key === 'token' && show());
addEventListener('hashchange', () => {
  const { view, params } = current();
  if (view !== shown.name || !shown.page.follow?.(params)) show();
});
// A link to the current address reads it again.
addEventListener('click', event => {
  if (event.target.closest('a')?.getAttribute('href') === location.hash && !event.ctrlKey && !event.metaKey) go(location.hash);
});
show();
