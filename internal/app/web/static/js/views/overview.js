// The view of all tables and their relations.
import { amended, href } from '../address.js';
import { draw } from '../diagram/draw.js';
import { h } from '../dom.js';
import { counted, sum } from '../format.js';
import { button, empty } from '../states.js';
import { header, muted, tabs } from '../widgets.js';

// Up to this many tables show all their columns at first.
const fewTables = 8;
// A diagram starts no smaller than this, and scrolls instead.
const readableScale = 0.75;

function noTables(db) {
  return empty('No tables yet', `This ${db.namespace ? 'namespace' : 'database'} has no tables. Import some, or create one.`,
    db.address.startsWith('file:') && h('p', {}, 'Stop relkey ui first: only one program can have the file open.'),
    !db.address.startsWith('mem:') && h('pre', {}, `${db.command} import dump.sql\n${db.command} sql "CREATE TABLE login (id INT PRIMARY KEY, name VARCHAR(40))"`),
    db.command.includes('PASSWORD') && h('p', {}, 'Put the password in the place of PASSWORD.'),
    db.write ? h('a.button', { href: href('sql') }, 'Open the SQL console') : h('a.button', { href: href('keyspace') }, 'See the keys of the server'));
}

export function overview({ db, params, signal }) {
  if (!db.tables.length && !db.views.length) return [header('Diagram'), h('div.card', {}, noTables(db))];
  const allColumns = params.columns ? params.columns === 'all' : db.tables.length <= fewTables;
  const { picture, width, height } = draw(db.tables, db.views, allColumns);
  const canvas = h('div.card.canvas.fill', {}, picture);

  let scale, zoomed = false;
  const fitting = () => Math.min(1.25, (canvas.offsetWidth - 20) / width, Math.max(canvas.offsetHeight - 20, 400) / height);
  function resize(to) {
    scale = Math.max(0.1, Math.min(3, to));
    picture.setAttribute('width', Math.floor(width * scale));
    picture.setAttribute('height', Math.floor(height * scale));
  }
  const zoom = to => () => {
    zoomed = true;
    resize(to());
  };
  const observer = new ResizeObserver(() => zoomed || requestAnimationFrame(() => resize(Math.max(readableScale, fitting()))));
  resize(1);
  observer.observe(canvas, { box: 'border-box' });
  signal.addEventListener('abort', () => observer.disconnect());

  const totals = [
    counted(db.tables.length, 'table'), db.views.length > 0 && counted(db.views.length, 'view'), counted(sum(db.tables, table => table.references.length), 'foreign key'),
    counted(sum(db.tables, table => table.rows), 'row'),
  ];
  return [
    header('Diagram', muted(totals.filter(Boolean).join(' · ')), h('div.line.push', {},
      tabs('Columns', [['Keys', amended({ columns: 'keys' }), !allColumns], ['All columns', amended({ columns: 'all' }), allColumns]]),
      button('−', zoom(() => scale / 1.25), { 'aria-label': 'Zoom out' }), button('+', zoom(() => scale * 1.25), { 'aria-label': 'Zoom in' }),
      button('Fit', zoom(fitting)))),
    canvas,
  ];
}
