// Draws tables as boxes, and foreign keys as arrows from their columns to the parents.
import { href } from '../address.js';
import { svg } from '../dom.js';
import { compact, counted } from '../format.js';
import { place } from './place.js';
import { route } from './route.js';

const leastWidth = 184, headHeight = 42, lineHeight = 19, corner = 7;
const mostColumns = 24;
const colours = ['blue', 'teal', 'violet', 'amber', 'pink', 'green', 'red'];

const ruler = document.createElement('canvas').getContext('2d');

function measure(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

function fit(text, room, font) {
  if (measure(text, font) <= room) return text;
  const characters = [...text];
  while (characters.length && measure(`${characters.join('')}…`, font) > room) characters.pop();
  return `${characters.join('')}…`;
}

// A view is drawn as a table whose references are what it reads.
const asTable = view => ({ ...view, isView: true, checks: [], references: view.reads.map(parent => ({ parent, from: [] })) });

function boxOf(table, allColumns, width) {
  const refers = column => table.references.some(reference => reference.from.includes(column.name));
  const lines = table.columns
    .filter((column, i) => column.primary || column.generated || refers(column) || allColumns && i < mostColumns)
    .map(column => ({ ...column, refers: refers(column) }));
  const hidden = table.columns.length - lines.length;
  lines.push(...table.checks.map(check => ({ name: check.condition, type: '', check: true })));
  return { table, lines, hidden, width, height: headHeight + (lines.length + (hidden ? 1 : 0)) * lineHeight + 8 };
}

const lineY = i => headHeight + 4 + (i + 0.5) * lineHeight;

function edgesOf(boxes) {
  return boxes.flatMap(child => child.table.references.map(reference => ({
    reference, child, parent: boxes.find(box => box.table.name === reference.parent),
    childY: lineY(child.lines.findIndex(line => line.name === reference.from[0])), parentY: headHeight / 2,
  }))).filter(edge => edge.parent);
}

function drawLine(line, y, width) {
  const type = line.type.toLowerCase().replace(/[( ].*/, '');
  return [
    svg('text', { class: 'role', x: 9, y, 'data-tone': line.primary ? 'primary' : 'info' }, line.primary ? 'PK' : line.refers ? 'FK' : line.check ? 'CK' : line.generated ? '=' : ''),
    svg('text', { x: 27, y }, fit(line.name, width - 43 - measure(type, '10.5px system-ui'), '12px system-ui'),
      (line.check || line.generated) && svg('title', {}, line.generated || line.name)),
    svg('text', { class: 'aside', x: width - 9, y, 'text-anchor': 'end' }, type),
  ];
}

function drawBox({ table, lines, hidden, x, y, width, height, style }) {
  const rows = table.isView ? 'view' : compact(table.rows), key = table.isView ? 'no keys' : table.templates[0].key, mono = getComputedStyle(document.body).getPropertyValue('--mono');
  return svg('a', { href: href(table.isView ? 'structure' : 'rows', { table: table.name }), class: table.isView && 'view', style, transform: `translate(${x} ${y})` },
    svg('title', {}, table.isView ? `${table.name}: a view` : `${table.name}: ${counted(table.rows, 'row')}, kept as ${key}`),
    svg('rect', { class: 'body', width, height, rx: corner }),
    svg('path', { class: 'head', d: rounded([[0, headHeight], [0, 0], [width, 0], [width, headHeight]]) }),
    svg('text', { class: 'name', x: 9, y: 14 }, fit(table.name, width - 24 - measure(rows, '10.5px system-ui'), 'bold 13px system-ui')),
    svg('text', { class: 'aside', x: width - 9, y: 14, 'text-anchor': 'end' }, rows),
    svg('text', { class: 'template', x: 9, y: 31 }, fit(key.replace(/^\{.*?\}:/, ''), width - 18, `10.5px ${mono}`)),
    lines.map((line, i) => drawLine(line, lineY(i), width)),
    hidden > 0 && svg('text', { class: 'aside', x: 27, y: lineY(lines.length) }, `+ ${counted(hidden, 'column')}`),
    svg('rect', { class: 'outline', width, height, rx: corner }));
}

// Returns the path through points, which differ from their neighbours in x or in y alone.
function rounded(points) {
  const toward = ([x, y], [otherX, otherY]) => {
    const radius = Math.min(corner, Math.hypot(otherX - x, otherY - y) / 2);
    return [x + Math.sign(otherX - x) * radius, y + Math.sign(otherY - y) * radius];
  };
  const bends = points.slice(1, -1).map((point, i) => `L${toward(point, points[i])} Q${point} ${toward(point, points[i + 2])}`);
  return `M${points[0]} ${bends.join(' ')} L${points.at(-1)}`;
}

function drawEdge({ reference, child, parent, points }) {
  const [x, y] = points.at(-1), back = 8 * Math.sign(points.at(-2)[0] - x);
  return svg('g', { class: child.table.isView ? 'edge view' : 'edge', style: parent.style },
    svg('title', {}, child.table.isView ? `${child.table.name} reads ${reference.parent}` : `${child.table.name} (${reference.from.join(', ')}) refers to ${reference.parent} (${reference.to.join(', ')})`),
    svg('path', { d: rounded(points) }),
    svg('circle', { class: 'tip', cx: points[0][0], cy: points[0][1], r: 3.5 }),
    svg('path', { class: 'tip', d: `M${x},${y} l${back},-4 v8 z` }));
}

// Pointing at a table, or giving it the focus, fades all that it has no relation with.
function highlight(picture, boxes, edges) {
  const point = box => () => {
    const near = edges.filter(edge => edge.child === box || edge.parent === box);
    const lit = new Set([box, ...near, ...near.flatMap(edge => [edge.child, edge.parent])]);
    picture.classList.toggle('pointing', near.length > 0);
    for (const item of [...boxes, ...edges]) item.element.classList.toggle('near', lit.has(item));
  };
  for (const box of boxes) {
    for (const event of ['mouseenter', 'focus']) box.element.addEventListener(event, point(box));
    for (const event of ['mouseleave', 'blur']) box.element.addEventListener(event, point(null));
  }
}

/** Returns the picture of the tables, with its natural width and height. */
export function draw(tables, views, allColumns) {
  const all = [...tables, ...views.map(asTable)];
  // Names that differ only in their ends must not be cut.
  const widthOf = table => Math.max(leastWidth, Math.ceil(measure(table.name, 'bold 13px system-ui')) + 64);
  const boxes = all.map(table => boxOf(table, allColumns, widthOf(table))), edges = edgesOf(boxes);
  const links = edges.filter(edge => edge.child !== edge.parent).map(edge => [boxes.indexOf(edge.child), boxes.indexOf(edge.parent)]);
  place(boxes.map(box => box.height), links).forEach((spot, i) => Object.assign(boxes[i], spot));
  const size = route(boxes, edges);
  // A line has the colour of the table that it points at, and neighbours differ.
  boxes.filter(box => edges.some(edge => edge.parent === box)).sort((a, b) => a.column - b.column || a.row - b.row)
    .forEach((box, i) => { box.style = { '--tone': `var(--${colours[i % colours.length]})` }; });
  edges.forEach(edge => { edge.element = drawEdge(edge); });
  boxes.forEach(box => { box.element = drawBox(box); });
  const picture = svg('svg', { class: 'diagram', viewBox: `0 0 ${size.width} ${size.height}`, 'aria-label': 'Tables and their foreign keys' },
    edges.map(edge => edge.element), boxes.toSorted((a, b) => a.row - b.row || a.column - b.column).map(box => box.element));
  highlight(picture, boxes, edges);
  return { picture, ...size };
}
