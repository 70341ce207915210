// Puts tables into the cells of a grid, so that related ones lie close and few lines cross.
// It anneals from a fixed seed, so one schema always gives one picture.

// Beyond this many links, counting the crossings would take too long.
const mostCrossed = 60;

function generator(seed) {
  let state = seed;
  return below => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state / 2 ** 32) * below;
  };
}

const turn = (a, b, c) => (b.column - a.column) * (c.row - a.row) - (b.row - a.row) * (c.column - a.column);
const cross = (a, b, c, d) => turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0;

// A line to a further column needs a detour between the rows.
function length(a, b) {
  const across = Math.abs(a.column - b.column), down = Math.abs(a.row - b.row);
  return (across > 1 ? 2 * across : across) + down ** 1.5 * 1.1;
}

function anneal(heights, links, columns, rows, seed) {
  const random = generator(seed);
  // Spots beyond the tables' are the empty cells.
  const spots = Array.from({ length: columns * rows }, (_, i) => ({ column: i % columns, row: Math.floor(i / columns) }));
  const linksOf = spots.map((_, i) => links.filter(link => link.includes(i)));
  const crossable = links.length <= mostCrossed ? links : [];

  function linkCost([a, b]) {
    let cost = length(spots[a], spots[b]);
    for (const [c, d] of crossable) if (cross(spots[a], spots[b], spots[c], spots[d])) cost += 1;
    return cost;
  }

  // Tables of like height share a row with less waste.
  function heightCost() {
    const tallest = new Array(rows).fill(0);
    heights.forEach((height, i) => { tallest[spots[i].row] = Math.max(tallest[spots[i].row], height); });
    return tallest.reduce((a, b) => a + b) / 30;
  }

  const costOf = some => some.reduce((total, link) => total + linkCost(link), heightCost());
  const steps = Math.min(60000, 300 * heights.length);
  for (let step = 0; step < steps; step++) {
    const a = Math.floor(random(heights.length)), b = Math.floor(random(spots.length));
    const moved = [...linksOf[a], ...linksOf[b]], before = costOf(moved);
    [spots[a], spots[b]] = [spots[b], spots[a]];
    const heat = 4 * 0.02 ** (step / steps);
    if (random(1) > Math.exp((before - costOf(moved)) / heat)) [spots[a], spots[b]] = [spots[b], spots[a]];
  }
  return { spots: spots.slice(0, heights.length), cost: costOf(links) };
}

/** Returns a column and a row for each table, given their heights. A link is a pair of positions. */
export function place(heights, links) {
  const n = heights.length;
  const columns = n <= 3 ? n : Math.ceil(Math.sqrt(n * 1.4)), rows = Math.ceil(n / columns);
  if (!links.length) return heights.map((_, i) => ({ column: i % columns, row: Math.floor(i / columns) }));
  const tries = Array.from({ length: n <= 24 ? 5 : 1 }, (_, seed) => anneal(heights, links, columns, rows, seed + 1));
  const { spots } = tries.reduce((best, other) => (other.cost < best.cost ? other : best));
  const rank = (axis, at) => new Set(spots.map(spot => spot[axis]).filter(other => other < at)).size;
  return spots.map(spot => ({ column: rank('column', spot.column), row: rank('row', spot.row) }));
}
