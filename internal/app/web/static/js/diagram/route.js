// Leads the lines through the gutters between the tables, so that none passes behind one.
// Gutter i lies before column or row i. Lines to one side of one table share a lane.

const laneWidth = 8;

/** The gutters of one direction, and the stretches that lines take in them. */
class Gutters {
  constructor(cells, least) {
    this.lanes = Array.from({ length: cells + 1 }, () => new Map());
    this.least = least;
  }

  /** Returns the lane of a name in a gutter, and extends it over the given places. */
  reserve(gutter, name, lean, ...places) {
    const lanes = this.lanes[gutter];
    if (!lanes.has(name)) lanes.set(name, { lean, from: Infinity, to: -Infinity });
    const lane = lanes.get(name);
    return Object.assign(lane, { from: Math.min(lane.from, ...places), to: Math.max(lane.to, ...places) });
  }

  /** Gives each lane its position, and returns where each cell starts, and then the end. */
  settle(sizes) {
    let at = 0;
    return this.lanes.map((lanes, gutter) => {
      const tracks = [];
      for (const lane of [...lanes.values()].sort((a, b) => a.lean - b.lean || (a.to - a.from - (b.to - b.from)) * -a.lean)) {
        const clash = tracks.findLastIndex(track => track.some(other => other.from <= lane.to && lane.from <= other.to));
        (tracks[clash + 1] ??= []).push(lane);
      }
      const outer = gutter === 0 || gutter === sizes.length;
      const width = outer && !tracks.length ? 12 : this.least + Math.max(0, tracks.length - 1) * laneWidth;
      tracks.forEach((track, i) => track.forEach(lane => { lane.at = at + this.least / 2 + i * laneWidth; }));
      const start = at + width;
      at = start + sizes[gutter];
      return start;
    });
  }
}

const laneName = (parent, gutter) => `${parent.column} ${parent.row} ${gutter}`;

// Returns the vertical gutters by which a line leaves the child and reaches the parent.
// Within one column it takes the emptier side.
function sides({ child, parent }, upright) {
  if (child.column < parent.column) return [child.column + 1, parent.column];
  if (child.column > parent.column) return [child.column, parent.column + 1];
  const load = gutter => (upright.lanes[gutter].has(laneName(parent, gutter)) ? -1 : upright.lanes[gutter].size);
  const gutter = load(child.column) < load(child.column + 1) ? child.column : child.column + 1;
  return [gutter, gutter];
}

/**
 * Sets x and y on each box, which has a column, a row, a width and a height, and points on
 * each edge, which joins its child at childY to its parent at parentY. Returns the size of all.
 */
export function route(boxes, edges) {
  const sizes = (axis, size) => boxes.reduce((all, box) => Object.assign(all, { [box[axis]]: Math.max(all[box[axis]] ?? 0, box[size]) }), []);
  const widths = sizes('column', 'width'), heights = sizes('row', 'height');
  const upright = new Gutters(widths.length, 40), level = new Gutters(heights.length, 26);
  const depth = (box, y) => box.row + (y + 1) / (heights[box.row] + 2);

  const hasChoice = edge => edge.child.column === edge.parent.column;
  const ordered = edges.toSorted((a, b) => hasChoice(a) - hasChoice(b));
  const courses = ordered.map(edge => {
    const { child, parent } = edge, [leave, reach] = sides(edge, upright);
    const name = laneName(parent, reach), lean = reach > parent.column ? -1 : 1;
    const from = depth(child, edge.childY), to = depth(parent, edge.parentY);
    if (leave === reach) return { leave, reach, last: upright.reserve(reach, name, lean, from, to) };
    const between = child.row < parent.row ? parent.row : child.row > parent.row ? parent.row + 1 : parent.row;
    return {
      leave, reach,
      first: upright.reserve(leave, name, 0, from, between),
      across: level.reserve(between, name, 0, leave, reach),
      last: upright.reserve(reach, name, lean, between, to),
    };
  });

  const xs = upright.settle(widths), ys = level.settle(heights);
  boxes.forEach(box => Object.assign(box, { x: xs[box.column], y: ys[box.row] }));
  const wall = (box, gutter) => box.x + (gutter > box.column ? box.width : 0);
  ordered.forEach((edge, i) => {
    const { leave, reach, first, across, last } = courses[i];
    // Lines that meet two neighbours at one height must not run into each other.
    const from = edge.child.y + edge.childY + (leave > edge.child.column ? -3 : 3);
    const to = edge.parent.y + edge.parentY + (reach > edge.parent.column ? -7 : 7);
    const middle = across ? [[first.at, from], [first.at, across.at], [last.at, across.at]] : [[last.at, from]];
    edge.points = [[wall(edge.child, leave), from], ...middle, [last.at, to], [wall(edge.parent, reach), to]];
  });
  return { width: xs.at(-1), height: ys.at(-1) };
}
