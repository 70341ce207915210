// The views of queues and of timers.
import { figures } from '../charts.js';
import { h } from '../dom.js';
import { count, duration, relative } from '../format.js';
import { grid, value } from '../grid.js';
import { empty, load } from '../states.js';
import { badge, card, muted } from '../widgets.js';
import { patternView } from './patterns.js';

const states = { ready: 'Ready', waiting: 'Waiting', taken: 'With a worker', dead: 'Dead letters' };

function when({ state, at }, now) {
  return at > 0 && h('span', { title: new Date(at).toString() }, state === 'taken' ? 'lease ends ' : 'due ', relative(at - now));
}

function list(report) {
  const total = report.ready + report.waiting + report.taken + report.dead;
  if (!total) return h('div.card', {}, empty('It is empty'));
  return card('Items', muted(report.jobs.length < total && `the first of each state, ${count(report.jobs.length)} of ${count(total)}`),
    grid(['State', 'Id', 'When', { name: 'Attempts', number: true }, 'Payload', 'Last error'], report.jobs.map(job => [
      badge(job.state), h('code', {}, value(job.id)), [when(job, report.now), job.interval > 0 && muted(` · every ${duration(job.interval)}`)],
      job.attempts, h('code', { title: job.payload.text }, value(job.payload)), job.failure && h('span', { title: job.failure.text }, value(job.failure)),
    ])));
}

const show = ({ kind, name }, _, signal) => load(h('div.stack'), signal, 'jobs', { kind, name }, report => [
  figures(Object.entries(states).map(([state, caption]) => [caption, count(report[state]), state])), list(report),
], { every: 2000 });

const about = 'Read every two seconds, without taking any item.';
export const queues = patternView({ title: 'Queues', kinds: ['queue'], about, show });
export const timers = patternView({ title: 'Timers', kinds: ['timer'], about, show });
