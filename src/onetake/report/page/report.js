// The baseline menu and the grid of items. Every number comes ready-made from the page's data,
// and users' text is only ever set as text.

const ROW_PX = 30;
const SPARE_ROWS = 8;
const SHADES = 8;
const KINDS = { first: "first", trials: "mean over trials", latest: "latest", best: "best" };

const byId = (id) => document.getElementById(id);
const { ids, columns, worst, best } = JSON.parse(byId("grid-data").textContent);
const [viewport, head, body] = ["viewport", "head", "body"].map(byId);

// Column 0 holds the ids. Row -1 is the headings; the others are places in `shown`.
let shown = [];
let order = null;
let cursor = null;

const scoresOf = (column, kind = byId("kind").value) => column[kind] ?? column.first;
const distinctScores = (item) =>
  new Set(columns.map((column) => scoresOf(column)[item]).filter((score) => score !== null));
const hasFailed = (column, item) =>
  Object.keys(column.other[item] ?? {}).some((status) => status !== "running");

const FILTERS = {
  all: () => true,
  differ: (item) => distinctScores(item).size > 1,
  open: (item) => columns.some((column) => !column.completed[item]),
  failed: (item) => columns.some((column) => hasFailed(column, item)),
  repeated: (item) => columns.some((column) => column.completed[item] > 1),
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function brief(score) {
  const size = Math.abs(score);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return score.toExponential(2);
  if (size >= 1000) return Math.round(score).toLocaleString("en");
  return `${+score.toPrecision(size < 1 ? 3 : 4)}`;
}

function shade(score) {
  if (best === worst) return 1;
  // Halved only if need be: the gap between huge scores overflows, and half a tiny one is 0.
  const unit = Number.isFinite(best - worst) ? 1 : 2;
  return Math.round(((score / unit - worst / unit) / (best / unit - worst / unit)) * SHADES);
}

// Choosing and ordering the rows

function comparator({ column, direction }) {
  if (column === 0) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (a, b) => direction * compare(ids[a], ids[b]);
  }
  const scores = scoresOf(columns[column - 1]);
  return (a, b) =>
    (scores[a] === null) - (scores[b] === null) || direction * (scores[a] - scores[b]);
}

function refresh() {
  const wanted = byId("search").value.trim().toLowerCase();
  const passes = FILTERS[byId("which").value];
  shown = [...ids.keys()].filter((item) => ids[item].toLowerCase().includes(wanted)).filter(passes);
  if (order) shown.sort(comparator(order));
  if (cursor) cursor.row = -1;
  const [some, all] = [shown.length, ids.length].map((count) => count.toLocaleString("en"));
  byId("count").textContent = `Showing ${some} of ${all}.`;
  viewport.ariaRowCount = shown.length + 1;
  body.style.height = `${shown.length * ROW_PX}px`;
  viewport.scrollTop = 0;
  draw();
}

// Ascending, descending, and back to the pool's order.
function sortBy(column) {
  if (order?.column !== column) order = { column, direction: 1 };
  else order = order.direction === 1 ? { column, direction: -1 } : null;
  refresh();
}

// Drawing the rows that are in sight

function rowOf(row, cells) {
  cells.forEach((cell, column) => {
    cell.id = `cell_${row}_${column}`;
  });
  return element("div", { role: "row", ariaRowIndex: row + 2 }, ...cells);
}

function headingCell(name, column) {
  const direction = order?.column === column ? order.direction : 0;
  const ariaSort = { 1: "ascending", "-1": "descending" }[direction] ?? null;
  return element("div", { role: "columnheader", title: name, ariaSort }, element("bdi", {}, name));
}

function scoreCell(column, item, top) {
  const score = scoresOf(column)[item];
  const unscored = column.completed[item] ? "done" : column.other[item]?.running ? "running" : "–";
  const cell = element("div", { role: "gridcell" }, score === null ? unscored : brief(score));
  cell.classList.toggle("soft", score === null);
  cell.classList.toggle("ahead", score === top);
  cell.classList.toggle("failed", hasFailed(column, item));
  if (score !== null) cell.style.setProperty("--shade", shade(score) / SHADES);
  return cell;
}

function itemRow(row) {
  const item = shown[row];
  const id = ids[item];
  const name = element("div", { role: "rowheader", title: id }, element("bdi", {}, id));
  const scores = distinctScores(item);
  const top = scores.size > 1 ? (best > worst ? Math.max : Math.min)(...scores) : undefined;
  return rowOf(row, [name, ...columns.map((column) => scoreCell(column, item, top))]);
}

function draw() {
  const first = Math.max(Math.floor(viewport.scrollTop / ROW_PX) - SPARE_ROWS, 0);
  const end = Math.min(first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS, shown.length);
  const rows = Array.from({ length: end - first }, (_, offset) => itemRow(first + offset));
  head.replaceChildren(rowOf(-1, ["Item", ...columns.map(({ name }) => name)].map(headingCell)));
  body.style.paddingTop = `${first * ROW_PX}px`;
  body.replaceChildren(...rows);
  const active = cursor && byId(`cell_${cursor.row}_${cursor.column}`);
  active?.classList.add("cursor");
  if (active) viewport.setAttribute("aria-activedescendant", active.id);
  else viewport.removeAttribute("aria-activedescendant");
  return active;
}

// The cursor

function describe({ row, column }) {
  if (row < 0) return "Enter sorts by this column.";
  const item = shown[row];
  if (column === 0) return ids[item];
  const own = columns[column - 1];
  const counts = Object.entries({ completed: own.completed[item], ...own.other[item] });
  const attempts = counts.filter(([, count]) => count).map(([status, n]) => `${n} ${status}`);
  const scores = Object.entries(KINDS)
    .slice(0, own.completed[item] > 1 ? undefined : own.completed[item])
    .map(([kind, label]) => `${label} ${scoresOf(own, kind)[item] ?? "has no score"}`);
  const facts = [scores.join(", "), `attempts: ${attempts.join(", ") || "none"}`];
  return `${own.name} on ${ids[item]}: ${facts.filter(Boolean).join("; ")}`;
}

function moveTo(row, column) {
  const within = (value, low, high) => Math.min(Math.max(value, low), high);
  cursor = { row: within(row, -1, shown.length - 1), column: within(column, 0, columns.length) };
  const top = cursor.row * ROW_PX;
  const lowest = top + ROW_PX + head.offsetHeight - viewport.clientHeight;
  if (cursor.row >= 0) viewport.scrollTop = within(viewport.scrollTop, lowest, top);
  const cell = draw();
  const left = cell.offsetLeft - cell.parentElement.firstChild.offsetWidth;
  const right = cell.offsetLeft + cell.offsetWidth - viewport.clientWidth;
  if (cursor.column > 0) viewport.scrollLeft = within(viewport.scrollLeft, right, left);
  byId("detail").textContent = describe(cursor);
}

viewport.addEventListener("keydown", (event) => {
  const { row, column } = cursor ?? { row: -1, column: 0 };
  const page = Math.floor(viewport.clientHeight / ROW_PX) - 1;
  const actions = {
    ArrowUp: () => moveTo(row - 1, column),
    ArrowDown: () => moveTo(row + 1, column),
    ArrowLeft: () => moveTo(row, column - 1),
    ArrowRight: () => moveTo(row, column + 1),
    PageUp: () => moveTo(row - page, column),
    PageDown: () => moveTo(row + page, column),
    Home: () => moveTo(-1, column),
    End: () => moveTo(shown.length, column),
    Enter: () => row < 0 && sortBy(column),
  };
  const action = actions[event.key === " " ? "Enter" : event.key];
  if (action && !event.altKey) {
    event.preventDefault();
    action();
  }
});

viewport.addEventListener("click", (event) => {
  const cell = event.target.closest("[id^=cell_]");
  if (!cell || !getSelection().isCollapsed) return; // drawing again would undo the selection
  const [row, column] = cell.id.split("_").slice(1).map(Number);
  moveTo(row, column);
  if (row < 0) sortBy(column);
});

// A click must not draw again as it focuses: the cell would be gone before the click arrived.
viewport.addEventListener("keyup", () => cursor || moveTo(-1, 0));
viewport.addEventListener("scroll", draw, { passive: true });
addEventListener("resize", draw);
for (const id of ["search", "which", "kind"]) byId(id).addEventListener("input", refresh);

byId("baseline")?.addEventListener("input", ({ target }) => {
  document.querySelectorAll(".pairing").forEach((pairing, index) => {
    pairing.hidden = index !== target.selectedIndex;
  });
});

viewport.style.setProperty("--columns", columns.length);
viewport.style.setProperty("--longest", ids.reduce((most, id) => Math.max(most, id.length), 0));
viewport.style.setProperty("--row", `${ROW_PX}px`);
for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
refresh();
