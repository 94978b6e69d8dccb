// analysis/paired.py for one pair, since a page with every pair written out would be quadratic.
// A test holds it to `compare`.

const Z = 1.959963984540054;
const ROUNDING = 1e-14;

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const gap = (a, b) => (Math.abs(a - b) <= ROUNDING * Math.max(Math.abs(a), Math.abs(b)) ? 0 : a - b);

// Neumaier's sum, so that differences which cancel give 0.
function sum(values) {
  let [total, lost] = [0, 0];
  for (const value of values) {
    const next = total + value;
    lost += Math.abs(total) >= Math.abs(value) ? total - next + value : value - next + total;
    total = next;
  }
  return total + lost;
}

function mean(values) {
  const plain = sum(values) / values.length;
  const centre = Number.isFinite(plain) ? plain : sum(values.map((v) => v / values.length));
  return Math.min(Math.max(centre, least(values)), greatest(values));
}

function stdev(values) {
  const [unit, centre] = [greatest(values.map(Math.abs)) || 1, mean(values)];
  const squares = values.map((value) => (value / unit - centre / unit) ** 2);
  return unit * Math.sqrt(sum(squares) / (values.length - 1));
}

// The point in (low, high) up to which `isBelow` holds.
function bisect(low, high, isBelow) {
  for (let step = 0; step < 100; step++) {
    const middle = (low + high) / 2;
    if (isBelow(middle)) low = middle;
    else high = middle;
  }
  return low;
}

function tCritical(degrees) {
  if (degrees > 500) {
    const q = Z * Z;
    const terms = [(q + 1) / 4, ((5 * q + 16) * q + 3) / 96, (((3 * q + 19) * q + 17) * q - 15) / 384];
    return Z * (1 + sum(terms.map((term, index) => term / degrees ** (index + 1))));
  }
  const angle = bisect(0, Math.PI / 2, (angle) => {
    const [odd, sine, cosine] = [degrees % 2, Math.sin(angle), Math.cos(angle)];
    let [term, total] = [odd ? cosine : 1, 0];
    for (let power = odd; power < degrees - 1; power += 2) {
      total += term;
      term *= (cosine * cosine * (power + 1)) / (power + 2);
    }
    return (odd ? ((angle + sine * total) * 2) / Math.PI : sine * total) < 0.95;
  });
  return Math.sqrt(degrees) * Math.tan(angle);
}

function tangoLower(above, below, count) {
  return bisect(-1, (above - below) / count, (mean) => {
    const linear = (2 * count - above + below) * mean - above - below;
    const discriminant = linear * linear + 8 * count * below * mean * (1 - mean);
    const share = (Math.sqrt(Math.max(discriminant, 0)) - linear) / (4 * count);
    return (above - below - count * mean) ** 2 > Z * Z * count * (2 * share + mean * (1 - mean));
  });
}

function signTest(wins, losses) {
  const [count, fewer] = [wins + losses, Math.min(wins, losses)];
  if (count - 2 * fewer <= 1) return 1;
  // The halvings are spread among the factors, so that nothing overflows and small cases are exact.
  let [term, halvings, tail] = [1, count, 0];
  for (let k = 1; k <= fewer; k++) {
    term = (term * (count - fewer + k)) / k;
    for (; term > 1 && halvings; halvings--) term /= 2;
  }
  term *= 2 ** -halvings;
  for (let k = fewer; k >= 0; k--) {
    tail += term;
    term = (term * k) / (count - k + 1);
  }
  return 2 * tail;
}

// `leader` is 1 if A is shown to be better, -1 if B is, and otherwise 0.
function compare(a, b, { on, lowerIsBetter, clusterOf }) {
  const [ours, theirs, sign] = [a[on] ?? a.first, b[on] ?? b.first, lowerIsBetter ? -1 : 1];
  const items = [...ours.keys()].filter((item) => a.first[item] !== null && b.first[item] !== null);
  const gaps = items.map((item) => gap(ours[item], theirs[item]));
  const having = (lead) => items.filter((_, index) => Math.sign(sign * gaps[index]) === lead);
  const [won, tied, lost] = [1, 0, -1].map(having);
  const found = { pairs: items.length, won, tied, lost, p: signTest(won.length, lost.length) };
  if (!items.length || !gaps.every(Number.isFinite)) {
    return { ...found, difference: null, interval: null, leader: 0 };
  }

  const centre = mean(gaps);
  const scores = items.flatMap((item) => [ours[item], theirs[item]]);
  const [low, high] = [least(scores), greatest(scores)];
  const binary = scores.every((score) => score === 0 || score === 1);
  const rounding = ROUNDING * Math.max(-low, high, +(binary || (a.binary && b.binary)));
  const members = new Map();
  if (clusterOf) {
    items.forEach((item, index) => {
      if (!members.has(clusterOf[item])) members.set(clusterOf[item], []);
      members.get(clusterOf[item]).push(gaps[index]);
    });
  }
  const clusters = [...members.values()];
  const units = clusterOf ? clusters.map(mean).map((m) => (Math.abs(m) > rounding ? m : 0)) : gaps;
  const [down, up] = [least(units), greatest(units)];
  const constant = (down > 0 || up < 0 || (!down && !up)) && up - down <= rounding;
  const twoValued = low < high && scores.every((score) => score === low || score === high);
  const passOrFail = binary || (twoValued && (!low || !high || tied.length || !constant));

  let interval = null;
  if (items.length > 1 && passOrFail && !clusterOf) {
    const [above, below] = lowerIsBetter ? [lost.length, won.length] : [won.length, lost.length];
    const ends = [tangoLower(above, below, items.length), -tangoLower(below, above, items.length)];
    interval = ends.map((end) => end * (binary ? 1 : high - low));
  } else if (units.length > 1 && !constant) {
    const errors = clusters.map((each) => (mean(each) - centre) * (each.length / items.length));
    const root = Math.sqrt(units.length);
    const reach = tCritical(units.length - 1) * (clusterOf ? stdev(errors) * root : stdev(gaps) / root);
    interval = [centre - reach, centre + reach];
  }
  if (!interval?.every(Number.isFinite)) interval = null;

  let above = interval ? (interval[0] > 0) - (interval[1] < 0) : 0;
  if (constant && (clusterOf || !binary)) {
    above = signTest(units.length, 0) < 0.05 ? Math.sign(units[0]) : 0;
  }
  return { ...found, difference: centre, interval, leader: sign * above };
}
