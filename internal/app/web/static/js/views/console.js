// The SQL console: each statement's rows, plan, Redis commands and timings.
import { action, downloads } from '../actions.js';
import { note } from '../address.js';
import { call } from '../api.js';
import { withCompletion } from '../completion.js';
import { h } from '../dom.js';
import { count, counted, duration } from '../format.js';
import { value, valueGrid } from '../grid.js';
import { keep, recall } from '../view_state.js';
import { button, empty, latest, load, notice } from '../states.js';
import { badge, header, muted, plan, select } from '../widgets.js';

const mostRemembered = 30;
// A longer text stays out of the address.
const longestLinked = 2000;

const remembered = () => recall('history', []);

function remember(sql) {
  if (sql.trim()) keep('history', [sql, ...remembered().filter(other => other !== sql)].slice(0, mostRemembered));
}

// The draft is the editor's text. An address with other SQL than its last run's moves it to the history.
function draftFor({ sql }) {
  const draft = recall('draft', { text: '' });
  if (!sql || sql === draft.linked) return draft;
  remember(draft.text);
  return { text: sql, linked: sql };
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

function result(outcome, query) {
  const { sql, columns, rows, more, affected, warnings, wrote, undone } = outcome, problems = h('div');
  const summary = !columns ? (wrote || affected ? `${counted(affected, 'row')} affected` : 'done') : `${more ? 'first ' : ''}${counted(rows.length, 'row')}`;
  return h('section.card.result', {},
    h('header', {}, h('code', {}, value({ ...sql, text: sql.text.replace(/\s*\n\s*/g, ' ') })), undone ? badge('rolled back', 'error') : badge(summary, more ? 'warning' : 'good'),
      muted(`parse ${duration(outcome.parseMillis)} · run ${duration(outcome.runMillis)} · ${counted(outcome.roundTrips, 'round trip')} · ${counted(outcome.sent, 'command')}`),
      columns && !wrote && downloads('result', query, problems)),
    problems,
    h('div', {}, warnings?.map(text => notice('warning', text)), more && notice('info', 'There are more rows. A download has them all.')),
    columns && valueGrid(columns, rows),
    columns && !rows.length && h('p.padded.muted', {}, 'No rows.'),
    (outcome.plan || outcome.sent > 0) && h('div.columns', {}, outcome.plan && h('section', {}, h('h3', {}, 'Plan'), plan(outcome.plan)), commands(outcome)));
}

function progress(ran, statements) {
  const done = ran === 0 ? 'No statement ran before it' : ran === 1 ? 'The first statement ran' : `The first ${count(ran)} statements ran`;
  return statements > 1 && h('div.muted', {}, `${done}, of ${count(statements)}. Nothing ran after it.`);
}

function rollback({ leftOpen, lost }) {
  const writes = `${counted(lost, 'write')} ${lost === 1 ? 'was' : 'were'} rolled back`;
  if (!leftOpen) return lost > 0 && notice('warning', `The run ended inside a transaction, so ${writes}.`);
  return notice('warning', `A transaction does not outlast its run, so ${lost ? writes : 'this one has ended, with no write lost'}. Put BEGIN and COMMIT into one run.`);
}

function transcript(answer, sql, point) {
  const { outcomes, statements, error, position } = answer;
  const excerpt = position && h('pre.excerpt', {}, position.before, h('mark', {}, position.word || ' '), position.after);
  return [
    error && notice('error', [error, excerpt, progress(outcomes.length, statements)], position && button('Go there', () => point(position), { id: 'go-to-error' })),
    rollback(answer),
    outcomes.map((outcome, statement) => result(outcome, { sql, statement })),
    !error && !outcomes.length && empty('There is no statement to run'),
  ];
}

function examples(db) {
  const table = db.tables[0]?.quoted;
  return table ? [`SELECT * FROM ${table} LIMIT 10`, `SHOW REDIS KEYS FROM ${table} LIMIT 1`, 'SHOW TABLES'] : ['SHOW TABLES'];
}

export function sqlConsole(page) {
  const { db, params } = page, nextSignal = latest(page.signal), history = h('span');
  const draft = draftFor(params);
  const keepDraft = () => keep('draft', Object.assign(draft, { text: editor.value }));
  const editor = h('textarea', {
    id: 'search', 'aria-label': 'SQL', spellcheck: 'false', wrap: 'off', placeholder: examples(db)[0], oninput: keepDraft,
    onkeydown: event => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!event.repeat) run();
    },
  }, draft.text);
  const edit = sql => {
    remember(editor.value);
    editor.value = sql;
    keepDraft();
    showHistory();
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

  // It moves the caret. A selection would be all that the next run takes.
  function point({ line, column }) {
    const lines = editor.value.split('\n');
    const at = [...lines.slice(0, line - 1), [...lines[line - 1] ?? ''].slice(0, column - 1).join('')].join('\n').length;
    editor.setSelectionRange(at, at);
    editor.blur();
    editor.focus();
  }

  const read = sql => load(output, nextSignal(), 'sql', { sql, readOnly: true }, answer => transcript(answer, sql, point), { label: 'Running…', retry: false });

  // A run that may write goes on without the page, which asks for its outcome when it is back.
  function follow(route, { id, sql, seen }) {
    const welcome = [...output.childNodes];
    load(output, nextSignal(), route, route === 'sql' ? { id, sql } : { id }, answer => {
      keep('run', { id, sql, seen: true });
      // The sidebar keeps its old counts if this fails.
      if (!seen) page.reread().catch(() => {});
      return [route !== 'sql' && muted('This is the outcome of the last run.'), transcript(answer, sql, point)];
    }, {
      label: 'Running… It goes on if you leave.', retry: false, failed: () => (seen ? welcome : undefined),
      // If the run has ended meanwhile, its outcome is on the way.
      stop: () => call('stop', { id }).catch(() => {}),
    });
  }

  function run() {
    if (db.write && output.hasAttribute('aria-busy')) return;
    const { value: text, selectionStart: from, selectionEnd: to } = editor;
    draft.linked = text.length <= longestLinked ? text : '';
    note({ sql: draft.linked });
    keepDraft();
    remember(text);
    showHistory();
    // Blanks in front of a selection keep its lines and columns those of the editor.
    const sql = from < to ? text.slice(0, from).replace(/[^\n]/gu, ' ') + text.slice(from, to) : text;
    if (!db.write) return void read(sql);
    const started = { id: crypto.randomUUID(), sql };
    keep('run', started);
    follow('sql', started);
  }

  keepDraft();
  showHistory();
  // An address must never be able to write.
  if (params.sql && !db.write) read(params.sql);
  else if (db.write && recall('run', null)) follow('outcome', recall('run', null));
  return [
    header('SQL console', muted(db.write ? 'Statements may change rows and tables.' : 'Read-only. Start relkey ui with --write to change data.')),
    withCompletion(editor, page.signal),
    h('div.line', {}, action('Run', run, { id: 'run', class: 'primary' }), muted(h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'), ' runs the selection, or all'), h('span.push', {}, history)),
    output,
  ];
}
