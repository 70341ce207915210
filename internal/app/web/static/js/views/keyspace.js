// The view of all the server's keys, folded at their colons.
import { amended, go, href } from '../address.js';
import { bar, figures } from '../charts.js';
import { h, put } from '../dom.js';
import { bytes, count, counted, sum } from '../format.js';
import { grid } from '../grid.js';
import { pager } from '../pager.js';
import { button, empty, load, notice } from '../states.js';
import { badge, card, header, keyLink, muted, search, select, step, template } from '../widgets.js';

const types = ['string', 'hash', 'list', 'set', 'zset', 'stream'];
// A tree of up to this many patterns starts open.
const fewPatterns = 24;

const memoryOf = items => (items.some(item => item.estimated) ? '≈ ' : '') + bytes(sum(items, item => item.bytes));

// A hash tag stays whole, whatever colons it holds.
const segments = pattern => pattern.split(/:(?![^{}]*\})/);

// Returns the nodes for branches that agree in their first segments, largest first.
function fold(branches, depth, weight) {
  const nodes = [...Map.groupBy(branches, branch => branch.path[depth])].flatMap(([segment, group]) => {
    if (segment === undefined || group.length === 1) return group.map(leaf => ({ label: leaf.pattern, branches: [leaf], leaf }));
    const children = fold(group, depth + 1, weight);
    return children.length === 1 ? children : { label: group[0].path.slice(0, depth + 1).join(':'), branches: group, children };
  });
  return nodes.sort((a, b) => sum(b.branches, weight) - sum(a.branches, weight));
}

const visible = (nodes, depth) => nodes.flatMap(node => [{ node, depth }, ...(node.open ? visible(node.children, depth + 1) : [])]);

function openAll(nodes) {
  for (const node of nodes.filter(candidate => candidate.children)) {
    node.open = true;
    openAll(node.children);
  }
}

function tree(branches, sized) {
  const weight = branch => (sized ? branch.bytes : branch.keys);
  const roots = fold(branches.map(branch => ({ ...branch, path: segments(branch.pattern) })), 0, weight);
  const most = sum(roots[0].branches, weight), box = h('div');
  if (branches.length <= fewPatterns) openAll(roots);
  else if (roots[0].children) roots[0].open = true;

  function name({ node, depth }, i) {
    const style = { '--depth': depth };
    if (node.leaf) return h('div.branch.leaf', { style }, h('a', { href: href('keyspace', { match: node.leaf.glob, type: node.leaf.type }) }, template(node.label)));
    const toggle = () => {
      node.open = !node.open;
      draw();
      document.getElementById(`fold-${i}`).focus();
    };
    return h('div.branch', { style },
      button(node.open ? '▾' : '▸', toggle, { id: `fold-${i}`, class: 'fold', 'aria-expanded': String(Boolean(node.open)), 'aria-label': node.label }),
      h('b', { onclick: toggle }, template(`${node.label}:`)));
  }

  function line(entry, i) {
    const { branches: own, leaf } = entry.node, keys = sum(own, branch => branch.keys), expiring = sum(own, branch => branch.expiring);
    const byType = types.map(type => ({ tone: type, title: type, amount: sum(own.filter(branch => branch.type === type), weight) }));
    return [
      name(entry, i), leaf ? badge(leaf.type) : muted(counted(own.length, 'pattern')), count(keys),
      sized ? memoryOf(own) : '–', bar(byType, most), expiring ? `${Math.ceil((100 * expiring) / keys)}%` : '',
    ];
  }

  const columns = [{ name: 'Pattern', wrap: true }, 'Type', { name: 'Keys', number: true }, { name: 'Memory', number: true }, { name: 'Share', wide: true }, { name: 'With TTL', number: true }];
  const draw = () => put(box, grid(columns, visible(roots, 0).map(line)));
  return draw();
}

function render(params, found) {
  const { branches, keys, seen, onServer: total, complete, exact } = found;
  const filtered = params.match || params.type, size = sum(branches, branch => branch.bytes);
  return [
    exact.map(name => notice('info', ['A key has just this name: ', keyLink(name)])),
    !complete && notice('warning', `The scan stopped early, after ${counted(seen, filtered ? 'matching key' : 'key')}. The server has ${count(total)} in all.`,
      !params.thorough && step('thorough', 'Scan every key', amended({ thorough: 1 }))),
    !seen ? complete && h('div.card', {}, empty(filtered ? 'No key matches' : 'The server has no keys',
      params.match && !params.literal && 'The text was read as a glob, which must match a whole name, and in which * ? [ and \\ have a meaning.',
      params.match && !params.literal && step('literal', 'Find names that contain it', amended({ literal: 1 })))) : [
      figures([['Keys on the server', count(total)], ['Keys folded here', count(seen)], ['Patterns', count(branches.length)], size > 0 && ['Their memory', memoryOf(branches)]]),
      h('div.card', {}, tree(branches, size > 0)),
      filtered && card('Keys', [found.total < seen && muted(`of ${count(seen)} found`), pager(found)],
        grid([{ name: 'Key', wrap: true }, 'Type', { name: 'Memory', number: true }], keys.map(key => [keyLink(key.name), badge(key.type), size ? memoryOf([key]) : '–']))),
    ],
  ];
}

export function keyspace({ params, signal }) {
  const { match = '', type = '', literal = '', cursor = '' } = params, thorough = Boolean(params.thorough);
  return [
    header('Keyspace', muted('Every key of the server, whoever wrote it.')),
    search('Match', match, literal ? 'Any part of a name' : 'A name, or a glob such as user:*', text => go(href('keyspace', { match: text, type, literal })),
      select('reading', 'How the text is read', [['', 'As a glob'], ['1', 'As plain text']], literal,
        chosen => go(href('keyspace', { match: document.getElementById('search').value, type, literal: chosen }))),
      select('type', 'Type', [['', 'Any type'], ...types.map(name => [name, name])], type, chosen => go(href('keyspace', { match, type: chosen, literal }))),
      (match || type) && step('clear', 'Clear', href('keyspace'))),
    load(h('div.stack'), signal, 'keyspace', { match, type, thorough, cursor, literal: Boolean(literal) }, data => render(params, data), { label: thorough ? 'Scanning every key…' : 'Scanning…' }),
  ];
}
