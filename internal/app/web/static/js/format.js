// Writes counts, sizes and times for people. Stored values never pass through here.

const digits = n => n.toLocaleString('en', { maximumSignificantDigits: 3 });

export const count = n => n.toLocaleString('en');
export const compact = n => n.toLocaleString('en', { notation: n < 10000 ? 'standard' : 'compact' });
export const counted = (n, thing) => `${count(n)} ${thing}${n === 1 ? '' : 's'}`;
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

function inUnits(n, units) {
  const [size, name] = units.findLast(([least]) => n >= least) ?? units[0];
  return `${digits(n / size)} ${name}`;
}

export const bytes = n => inUnits(n, [[1, 'B'], [1e3, 'kB'], [1e6, 'MB'], [1e9, 'GB']]);
export const duration = ms => inUnits(ms, [[1, 'ms'], [1e3, 's'], [6e4, 'min'], [36e5, 'h'], [864e5, 'd']]);
export const relative = ms => (ms > 0 ? `in ${duration(ms)}` : `${duration(Math.abs(ms))} ago`);
