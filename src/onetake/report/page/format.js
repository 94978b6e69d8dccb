// Making elements, and writing numbers. Users' text is only ever set as text.

const byId = (id) => document.getElementById(id);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

const named = (name) => element("bdi", { className: "name" }, name);
const option = (name) => element("option", { value: name }, name);

const formats = [0, 1, 2, 3].map((n) => new Intl.NumberFormat("en", { maximumFractionDigits: n }));
const thousands = formats[0].format;

// A score in a cell of the grid.
function brief(score) {
  const size = Math.abs(score);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return score.toExponential(2);
  if (size < 1) return `${+score.toPrecision(3)}`;
  return formats[size < 1000 ? 3 : size < 1e6 ? 2 : 1].format(score);
}

// Names and ids often differ only at the end, so a long one loses its middle.
function elided(text, most) {
  if (text.length <= most) return text;
  const letters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  if (letters.length <= most) return text;
  const head = Math.floor(most / 3);
  return [...letters.slice(0, head), "…", ...letters.slice(head + 1 - most)].join("");
}

// For searching: a keyboard may lack a full-width space, a joiner or a variation selector, and
// pasted text has the invisible characters that the page spells out.
const folded = (text) =>
  text.normalize("NFKC").toLowerCase()
    .replace(/[\u200c\u200d\ufe0e\ufe0f]|\\u200[cd]/g, "")
    .replace(/[\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]/g, (c) => `\\u${c.charCodeAt().toString(16)}`);
