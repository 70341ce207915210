// The SQL console: each statement's rows, plan, Redis commands and timings.
import { note } from '../address.js';
import { h } from '../dom.js';
import { count, counted, duration } from '../format.js';
import { valueGrid } from '../grid.js';
import { button, empty, latest, load, notice } from '../states.js';
import { badge, header, muted, plan, select } from '../widgets.js';

const mostRemembered = 30;
// A longer text stays out of the address and the history.
const longestKept = 8000;

const remembered = () => JSON.parse(sessionStorage.getItem('history') ?? '[]');

function remember(sql) {
  const kept = sql.length <= longestKept;
  note({ sql: kept && sql });
  if (kept) sessionStorage.setItem('history', JSON.stringify([sql, ...remembered().filter(other => other !== sql)].slice(0, mostRemembered)));
}

// The server has put escapes into the words, which mean the same between quotes in redis-cli.
const quoted = word => (/^[^\s\\']+$/.test(word) ? word : `"${word}"`);

function commands({ commands: sent, sent: total }) {
  return h('section', {},
    h('h3', {}, 'Commands sent ', total > sent.length && muted(`the first ${count(sent.length)} of ${count(total)}`)),
    sent.length
      ? h('ol.commands', { tabindex: 0 }, sent.map(([name, ...words]) => h('li', {}, h('code', {}, h('b', {}, name), ' ', words.map(quoted).join(' ')))))
      : h('p.padded.muted', {}, 'None.'));
}

function result(outcome) {
  const { sql, columns, rows, more, affected, notices } = outcome;
  const summary = !columns ? `${counted(affected, 'row')} affected` : `${more ? 'first ' : ''}${counted(rows.length, 'row')}`;
  return h('section.card.result', {},
    h('header', {}, h('code', { title: sql }, sql), badge(summary, more ? 'warning' : 'good'),
      muted(`parse ${duration(outcome.parseMillis)} · run ${duration(outcome.runMillis)} · ${counted(outcome.roundTrips, 'round trip')} · ${counted(outcome.sent, 'command')}`)),
    h('div', {}, notices?.map(text => notice('warning', text))),
    columns && valueGrid(columns, rows),
    columns && !rows.length && h('p.padded.muted', {}, 'No rows.'),
    (outcome.plan || outcome.sent > 0) && h('div.columns', {}, outcome.plan && h('section', {}, h('h3', {}, 'Plan'), plan(outcome.plan)), commands(outcome)));
}

function transcript({ outcomes, error, rolledBack }) {
  return [
    error && notice('error', [error, outcomes.length > 0 && h('div.muted', {}, `${counted(outcomes.length, 'statement')} ran before it.`)]),
    rolledBack && notice('warning', 'The run ended with no COMMIT, so the open transaction is rolled back.'),
    outcomes.map(result),
    !error && !outcomes.length && empty('There is no statement to run'),
  ];
}

function examples(db) {
  const table = db.tables[0]?.quoted;
  return table ? [`SELECT * FROM ${table} LIMIT 10`, `SHOW REDIS KEYS FROM ${table} LIMIT 1`, 'SHOW TABLES'] : ['SHOW TABLES'];
}

export function sqlConsole(page) {
  const { db, params } = page, nextSignal = latest(page.signal), history = h('span');
  const editor = h('textarea', {
    id: 'search', 'aria-label': 'SQL', spellcheck: 'false', placeholder: examples(db)[0],
    onkeydown: event => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      run();
    },
  }, params.sql);
  const edit = sql => {
    editor.value = sql;
    editor.focus();
  };
  const output = h('div.stack', {}, h('div.card', {}, empty('Run a statement', 'You get its rows, its plan, the Redis commands that it sent, and its timings.',
    h('div.line', {}, examples(db).map(sql => button(h('code', {}, sql), () => {
      edit(sql);
      run();
    }))))));

  function showHistory() {
    const choices = remembered().map(sql => [sql, sql.replace(/\s+/g, ' ').slice(0, 80)]);
    history.replaceChildren(choices.length ? select('history', 'History', [['', 'History'], ...choices], '', sql => sql && edit(sql)) : '');
  }

  function run() {
    // A second run would cancel a write halfway through a script.
    if (db.write && output.hasAttribute('aria-busy')) return;
    remember(editor.value);
    showHistory();
    const sql = editor.value.slice(editor.selectionStart, editor.selectionEnd) || editor.value;
    load(output, nextSignal(), 'sql', { sql }, answer => {
      // The sidebar keeps its old counts if this fails.
      if (db.write) page.reread().catch(() => {});
      return transcript(answer);
    }, { label: 'Running…', retry: false, cancelled: db.write ? 'Cancelled. A write that was already sent may have been applied.' : 'Cancelled.' });
  }

  showHistory();
  // An address must never be able to write.
  if (params.sql && !db.write) run();
  return [
    header('SQL console', muted(db.write ? 'Statements may change rows and tables.' : 'Read-only. Start relkey ui with --write to change data.')),
    editor,
    h('div.line', {}, button('Run', run, { id: 'run', class: 'primary' }), muted(h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'), ' runs the selection, or all'), h('span.push', {}, history)),
    output,
  ];
}
