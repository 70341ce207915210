// The views of queues and of timers.
import { action, attempt } from '../actions.js';
import { amended, go } from '../address.js';
import { figures } from '../charts.js';
import { h } from '../dom.js';
import { count, duration, relative } from '../format.js';
import { grid, value } from '../grid.js';
import { pager } from '../pager.js';
import { empty, load, notice } from '../states.js';
import { badge, card, muted, tabs } from '../widgets.js';
import { patternView } from './patterns.js';

const states = { ready: 'Ready', waiting: 'Waiting', taken: 'With a worker', dead: 'Dead letters' };

function when({ state, at }, now) {
  return at > 0 && h('span', { title: new Date(at).toString() }, state === 'taken' ? 'lease ends ' : 'due ', relative(at - now));
}

function schedule({ at, interval, cron, zone, priority }) {
  const text = cron ? `cron ${cron} in ${zone}` : interval > 0 ? `every ${duration(interval)}` : priority > 0 && `priority ${priority}`;
  return text && muted(at > 0 && ' · ', text);
}

function mending(job, act) {
  const discard = () => confirm('Discard this dead letter for good?') && act('discard', job.name);
  return job.state === 'dead' && [action('Revive', () => act('revive', job.name), { class: 'revive' }), action('Discard', discard, { class: 'discard' })];
}

function list(report, { kind, name, list: chosen }, act) {
  const total = report.ready + report.waiting + report.taken + report.dead;
  if (!total) return h('div.card', {}, empty('It is empty'));
  const lists = [['', 'All'], ['taken', 'With a worker'], ['due', kind === 'queue' ? 'By priority or time' : 'By due time'], kind === 'queue' && ['ready', 'By arrival'], ['dead', 'Dead letters']];
  const choice = tabs('List', lists.filter(Boolean).map(([key, label]) => [label, amended({ name, list: key, cursor: '' }), key === chosen]));
  return card('Items', [choice, pager(report, { turn: cursor => go(amended({ name, cursor })) })],
    grid(['State', 'Id', 'When', { name: 'Attempts', number: true }, 'Payload', 'Last error'], report.jobs.map(job => [
      h('span.line.unbroken', {}, badge(job.state), act && mending(job, act)),
      h('code', {}, value(job.id)), [when(job, report.now), schedule(job)],
      job.attempts, h('code', {}, value(job.payload)), job.failure && value(job.failure),
    ])),
    !report.jobs.length && empty('No item is here'));
}

function pausing({ paused }, act) {
  if (paused) return notice('warning', 'The queue is paused: it takes new items, and hands out none.', act && action('Resume', () => act('resume'), { id: 'resume' }));
  return act && h('div.line', {}, action('Pause the queue', () => act('pause'), { id: 'pause' }));
}

function show({ kind, name }, params, signal, db) {
  const request = { kind, name, list: params.list ?? '', cursor: params.cursor ?? '' }, problems = h('div');
  const act = db.write && (async (verb, id) => await attempt(problems, 'job-action', { kind, name, action: verb, id }) && !signal.aborted && go(amended({ name })));
  return h('div.stack.parts', {}, problems, load(h('div.stack'), signal, 'jobs', request, report => [
    figures(Object.entries(states).map(([state, caption]) => [caption, count(report[state]), state])),
    kind === 'queue' && pausing(report, act), list(report, request, act),
  ], { every: 2000 }));
}

const about = 'Read every two seconds, without taking any item.';
export const queues = patternView({ title: 'Queues', kinds: ['queue'], about, show });
export const timers = patternView({ title: 'Timers', kinds: ['timer'], about, show });
