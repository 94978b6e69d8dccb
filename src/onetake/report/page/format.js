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

// As `replaceChildren`, but a node that is there already stays, and is brought up to date. So a
// selection, the focus and whatever is open or scrolled outlast it. Those that match `spared` are
// not looked into.
function patch(parent, children, spared) {
  const rowName = (node) => node.nodeName === "TR" && node.querySelector(".name")?.textContent;
  const keyOf = (node) => node.dataset?.key ?? (node.id || `${node.nodeName} ${rowName(node)}`);
  const spare = new Map();
  for (const node of parent.childNodes) spare.get(keyOf(node))?.push(node) ?? spare.set(keyOf(node), [node]);
  const nodes = [...children].filter(Boolean).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(keyOf(fresh))?.shift();
    if (!old || old.isEqualNode(fresh) || (spared && old.matches?.(spared))) return old ?? fresh;
    if (!old.attributes) return Object.assign(old, { data: fresh.data });
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (name === "style") old.style.cssText = value ?? ""; // the policy forbids the attribute
      else if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    patch(old, fresh.childNodes, spared);
    return old;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, n) => node === parent.childNodes[n] || parent.insertBefore(node, parent.childNodes[n] ?? null));
}

const named = (name) => element("bdi", { className: "name" }, name);

// A menu is left alone if it has these options already, or while the reader may have it open.
function offer(select, values) {
  const text = (all) => JSON.stringify(select === document.activeElement ? all.toSorted() : all);
  if (text(values) === text(Array.from(select.options, ({ value }) => value))) return;
  select.replaceChildren(...values.map((value) => element("option", { value }, value)));
}

// Setting the same value again would move a caret, or the highlight in an open menu.
const setValue = (id, value) => byId(id) && byId(id).value !== value && Object.assign(byId(id), { value });

const formats = [];
const withDecimals = (n) => (formats[n] ??= new Intl.NumberFormat("en", { maximumFractionDigits: n }));
const thousands = withDecimals(0).format;

// Without the dust of binary arithmetic: 0.1 + 0.2 is 0.3.
const tidy = (number) => +number.toPrecision(14);

// How to write these scores: all in one notation, with the fewest digits that tell them apart.
function formatFor(scores) {
  const isExtreme = scores.map(Math.abs).some((size) => size >= 1e9 || (size > 0 && size < 1e-6));
  for (let more = 0; ; more++) {
    const format = (score) => {
      const size = Math.abs(score);
      if (isExtreme && size) return score.toExponential(2 + more);
      if (size < 1) return `${+score.toPrecision(3 + more)}`;
      return withDecimals((size < 1000 ? 3 : size < 1e6 ? 2 : 1) + more).format(score);
    };
    if (more > 11 || new Set(scores.map(format)).size === new Set(scores).size) return format;
  }
}

// A long name keeps its start, its end, and each place where it parts from one of the `others`.
function elided(text, most, others) {
  if (text.length <= most) return text;
  const letters = [...new Intl.Segmenter().segment(text)];
  if (letters.length <= most) return text;
  const forks = new Set([0]);
  for (const other of others.filter((other) => other !== text)) {
    let at = 0;
    while (text[at] === other[at]) at++;
    forks.add(at);
  }
  const distances = letters.map(({ index }) =>
    Math.min((text.length - 1 - index) / 2, ...Array.from(forks, (at) => Math.abs(index - at))),
  );
  const kept = new Set([...letters.keys()].sort((a, b) => distances[a] - distances[b]).slice(0, most - 1));
  return letters.map(({ segment }, n) => (kept.has(n) ? segment : kept.has(n - 1) ? "…" : "")).join("");
}

// For searching: a keyboard may lack a full-width space, a joiner or a variation selector, and
// pasted text has the invisible characters that the page spells out.
const folded = (text) =>
  text.normalize("NFKC").toLowerCase()
    .replace(/[\u200c\u200d\ufe0e\ufe0f]|\\u200[cd]/g, "")
    .replace(/[\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]/g, (c) => `\\u${c.charCodeAt().toString(16)}`);
