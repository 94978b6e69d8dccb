// The grid of items, drawn a screen at a time.

const ROW_PX = 36;
const SPARE_ROWS = 8;
const SHADES = 8;
const MOST_LETTERS = 200;
const FAILURES = ["error", "aborted", "abandoned", "gone"];

const [viewport, head, body] = ["viewport", "head", "body"].map(byId);

// Column 0 holds the ids, and the others are places in `across`. Row -1 is the headings, and the
// others are places in `shown`.
let shown = [];
let across = [];
let cursor = null;
let searchable, restarts;

function prepareGrid() {
  searchable = null;
  restarts = data.columns.map((column) => new Set(column.restarts));
  for (const column of boards.flatMap(({ columns }) => columns)) {
    column.doubtful = column.doubtful.map((rows) => new Set(rows)); // on first attempts, and on all trials
  }
  viewport.style.setProperty("--columns", names.length);
  viewport.style.setProperty("--longest", greatest([0, ...ids.map(widthOf)]));
  viewport.style.setProperty("--row", `${ROW_PX}px`);
  offer(byId("group"), ["", ...data.groups]);
  byId("group").options[0].text = "All groups";
}

// Chinese, Japanese and Korean letters take the room of two.
const widthOf = (id) => id.length + (id.match(/[\u2e80-\ud7ff\uff00-\uff60]/g)?.length ?? 0);

function scoreOf(participant, item, kind = state.kind) {
  const column = board().columns[participant];
  return (column[kind] ?? column.first)[item] ?? null;
}

const completed = (participant, item) => data.columns[participant].completed[item];
const had = (participant, item, ...events) =>
  events.some((event) => data.columns[participant].other[item]?.[event]);
const distinctScores = (item) =>
  new Set(across.map((each) => scoreOf(each, item)).filter((score) => score !== null).map(tidy));

// Each holds for one participant on one item.
const FILTERS = {
  open: (p, item) => !completed(p, item),
  failed: (p, item) => had(p, item, ...FAILURES, "failed judgement"),
  unfinished: (p, item) => !completed(p, item) && had(p, item, "error", "aborted", "abandoned"),
  restarted: (p, item) => restarts[p].has(item),
  unscored: (p, item) => completed(p, item) && scoreOf(p, item, "first") === null,
  unjudged: (p, item) => had(p, item, "no verdict"),
  repeated: (p, item) => completed(p, item) > 1,
  replayed: (p, item) => had(p, item, "replay"),
  contested: (p, item) => had(p, item, "contested"),
  gone: (p, item) => had(p, item, "gone", "judge gone"),
};
const OUTCOMES = { won: "won against", tied: "tied with", lost: "lost to" };

// Choosing and ordering the rows

// Which of its counts against the baseline an item is in. As there, 0.1 + 0.2 ties with 0.3.
function outcome(participant, item) {
  const sides = [participant, baseline()];
  if (sides.some((each) => scoreOf(each, item, "first") === null)) return null;
  const [a, b] = sides.map((each) => scoreOf(each, item, state.on));
  if (Math.abs(a - b) <= 1e-14 * Math.max(Math.abs(a), Math.abs(b))) return "tied";
  return a < b === board().lowerIsBetter ? "won" : "lost";
}

function chosenItems(of) {
  const { which } = state;
  const live = [...data.ids.keys()];
  if (which in OUTCOMES) return of < 0 ? [] : live.filter((item) => outcome(of, item) === which);
  if (which === "all") return live;
  if (which === "retired") return data.retired.map((_, n) => live.length + n);
  if (which === "differ") return live.filter((item) => distinctScores(item).size > 1);
  return live.filter((item) => (of < 0 ? across : [of]).some((p) => FILTERS[which](p, item)));
}

// `state.sort` is + or -, and then a participant's name, or nothing for the ids.
function comparator() {
  const direction = state.sort[0] === "-" ? -1 : 1;
  const participant = names.indexOf(state.sort.slice(1));
  if (participant < 0) {
    const collator = new Intl.Collator("en", { numeric: true });
    return (a, b) => direction * collator.compare(ids[a], ids[b]);
  }
  const scores = ids.map((_, item) => scoreOf(participant, item));
  return (a, b) =>
    (scores[a] === null) - (scores[b] === null) || direction * (scores[a] - scores[b]);
}

function toTop() {
  if (cursor) cursor.row = -1;
  viewport.scrollTop = 0;
}

// `place` puts the reader among the new rows.
function filterGrid(place = toTop) {
  const of = names.indexOf(state.of);
  const paired = state.which in OUTCOMES;
  across = [...new Set([...(of < 0 ? [] : paired ? [of, baseline()] : [of]), ...names.keys()])];
  shown = chosenItems(of);
  const [wanted, group] = [folded(state.search).trim(), data.groups.indexOf(state.group)];
  if (wanted) searchable ??= ids.map(folded);
  if (wanted) shown = shown.filter((item) => searchable[item].includes(wanted) || source.isInAnswers(item));
  if (group >= 0) shown = shown.filter((item) => data.groupOf[item] === group);
  if (state.sort) shown.sort(comparator());
  const all = state.which === "retired" ? data.retired : data.ids;
  patch(byId("count"), [`Showing ${thousands(shown.length)} of ${thousands(all.length)}.`]);
  patch(byId("shows"), [`${byId("kind").selectedOptions[0].text}, in the metric `, named(board().metric), "."]);
  patch(byId("id-list"), [shown.map((item) => ids[item]).join("\n")]);
  const whose = paired
    ? ["Where ", named(state.of), ` ${OUTCOMES[state.which]} `, named(names[baseline()])]
    : ["For ", named(state.of)];
  const narrowed = of < 0 ? [] : [...whose, ". ", link({ which: "all" }, "Show all")];
  patch(byId("chosen"), narrowed);
  viewport.ariaRowCount = shown.length + 1;
  body.style.height = `${shown.length * ROW_PX}px`;
  place();
  drawHead();
  drawGrid();
}

// Drawing the rows that are in sight

const nameAt = (column) => (column ? names[across[column - 1]] : "");

function rowOf(row, cells) {
  cells.forEach((cell, column) => {
    cell.id = `cell_${row}_${column}`;
    cell.dataset.key = nameAt(column);
  });
  return element("div", { id: `row_${shown[row] ?? "head"}`, role: "row", ariaRowIndex: row + 2 }, ...cells);
}

function drawHead() {
  const heading = (_, column) => {
    const title = nameAt(column) || "Item";
    const sign = state.sort.slice(1) === nameAt(column) && state.sort[0];
    const ariaSort = { "+": "ascending", "-": "descending" }[sign] ?? null;
    return element("div", { role: "columnheader", title, ariaSort }, element("bdi", {}, elided(title, 64, names)));
  };
  patch(head, [rowOf(-1, Array.from({ length: across.length + 1 }, heading))]);
}

function shade(score) {
  const { best, worst } = board();
  if (best === worst) return 1;
  // Halved only if need be: the gap between huge scores overflows, and half a tiny one is 0.
  const unit = Number.isFinite(best - worst) ? 1 : 2;
  return Math.round(((score / unit - worst / unit) / (best / unit - worst / unit)) * SHADES);
}

function withoutScore(participant, item) {
  if (completed(participant, item)) return had(participant, item, "judge gone") ? "gone" : "unscored";
  if (had(participant, item, "gone")) return "gone";
  if (had(participant, item, "running", "elsewhere")) return "running";
  return had(participant, item, ...FAILURES) ? "failed" : "–";
}

function scoreTexts(item) {
  const format = formatFor([...distinctScores(item)]);
  return across.map((participant) => {
    const score = scoreOf(participant, item);
    return score === null ? withoutScore(participant, item) : format(tidy(score));
  });
}

function scoreCell(participant, item, text, top) {
  const score = scoreOf(participant, item);
  const title = Object.keys(data.columns[participant].other[item] ?? {}).join(", ");
  const cell = element("div", { role: "gridcell", title }, text);
  const isFirm = score !== null && !board().columns[participant].doubtful[+(state.kind !== "first")].has(item);
  cell.classList.toggle("soft", !isFirm);
  cell.classList.toggle("ahead", isFirm && tidy(score) === top);
  cell.classList.toggle("failed", FILTERS.failed(participant, item));
  cell.classList.toggle("again", had(participant, item, "replay", "contested"));
  if (isFirm) cell.style.setProperty("--shade", shade(score) / SHADES);
  return cell;
}

function itemRow(row) {
  const item = shown[row];
  const scores = [...distinctScores(item)];
  const top = scores.length > 1 ? (board().lowerIsBetter ? least : greatest)(scores) : undefined;
  const name = element("div", { role: "rowheader", title: ids[item] }, element("bdi", {}, ids[item]));
  return rowOf(row, [name, ...scoreTexts(item).map((text, n) => scoreCell(across[n], item, text, top))]);
}

// An id breaks at its hyphens and spaces. If it is then too tall it breaks anywhere, and then loses
// more of what is not its own. All are measured before any is changed, which saves layouts.
function fitIds(texts) {
  const whole = texts.map((text) => text.parentElement.title);
  for (const text of texts) patch(text, [elided(text.parentElement.title, MOST_LETTERS, whole)]);
  const tall = () => texts.map((text) => [text, text.offsetHeight]).filter(([, px]) => px > ROW_PX);
  for (const [text] of tall()) text.className = "tight";
  const letters = new Map(texts.map((text) => [text, text.textContent.length]));
  for (let found; (found = tall().filter(([text]) => letters.get(text) > 3)).length; ) {
    for (const [text, px] of found) {
      letters.set(text, Math.max(Math.floor(letters.get(text) * Math.min((1.5 * ROW_PX) / px, 0.9)), 3));
      text.textContent = elided(text.parentElement.title, letters.get(text), whole);
    }
  }
}

// The columns grow to the widest score that has been in sight.
function fitScores() {
  const cut = [...body.querySelectorAll("[role=gridcell]")].filter((c) => c.scrollWidth > c.clientWidth);
  if (cut.length) viewport.style.setProperty("--least", `${greatest(cut.map((c) => c.scrollWidth)) + 8}px`);
}

function drawGrid() {
  const first = Math.max(Math.floor(viewport.scrollTop / ROW_PX) - SPARE_ROWS, 0);
  const end = Math.min(first + Math.ceil(innerHeight / ROW_PX) + SPARE_ROWS, shown.length);
  const rows = Array.from({ length: end - first }, (_, offset) => itemRow(first + offset));
  body.style.paddingTop = `${first * ROW_PX}px`;
  patch(body, rows);
  fitIds([...body.querySelectorAll("bdi")]);
  fitScores();
  head.querySelector(".cursor")?.classList.remove("cursor");
  const active = cursor && byId(`cell_${cursor.row}_${cursor.column}`);
  active?.classList.add("cursor");
  if (active) viewport.setAttribute("aria-activedescendant", active.id);
  else viewport.removeAttribute("aria-activedescendant");
  return active;
}

// The cursor

function moveTo(row, column) {
  const within = (value, low, high) => Math.min(Math.max(value, low), high);
  cursor = { row: within(row, -1, shown.length - 1), column: within(column, 0, across.length) };
  const top = cursor.row * ROW_PX;
  const lowest = top + ROW_PX + head.offsetHeight - viewport.clientHeight;
  if (cursor.row >= 0) viewport.scrollTop = within(viewport.scrollTop, lowest, top);
  const cell = drawGrid();
  const left = cell.offsetLeft - cell.parentElement.firstChild.offsetWidth;
  const right = cell.offsetLeft + cell.offsetWidth - viewport.clientWidth;
  if (cursor.column > 0) viewport.scrollLeft = within(viewport.scrollLeft, right, left);
}

// A retired item may have left its id to another, so the filter says which is meant.
const openItem = () => ids.indexOf(state.item, state.which === "retired" ? data.ids.length : 0);

// A heading sorts up, down and back to the pool's order. Any other cell opens.
function activate({ row, column }) {
  const name = nameAt(column);
  const isPair = state.which in OUTCOMES && column <= 2; // which keeps the order of its columns
  const left = isPair || !name ? nameAt(1) : name;
  if (row >= 0) return choose({ ...CELL, item: ids[shown[row]], left }, "pushState");
  choose({ sort: { [`+${name}`]: `-${name}`, [`-${name}`]: "" }[state.sort] ?? `+${name}` });
}

viewport.addEventListener("keydown", (event) => {
  const { row, column } = cursor ?? { row: -1, column: 0 };
  const page = Math.floor((viewport.clientHeight - head.offsetHeight) / ROW_PX);
  const actions = {
    ArrowUp: () => moveTo(row - 1, column),
    ArrowDown: () => moveTo(row + 1, column),
    ArrowLeft: () => moveTo(row, column - 1),
    ArrowRight: () => moveTo(row, column + 1),
    PageUp: () => moveTo(row - page, column),
    PageDown: () => moveTo(row + page, column),
    Home: () => moveTo(-1, column),
    End: () => moveTo(shown.length, column),
    Enter: () => activate({ row, column }),
  };
  const action = actions[event.key === " " ? "Enter" : event.key];
  if (action && !event.altKey) {
    event.preventDefault();
    action();
  }
});

viewport.addEventListener("click", (event) => {
  const cell = event.target.closest("[id^=cell_]");
  // Drawing again would undo a selection.
  if (!cell || (!getSelection().isCollapsed && viewport.contains(getSelection().anchorNode))) return;
  moveTo(...cell.id.split("_").slice(1).map(Number));
  activate(cursor);
});

// A click must not draw again as it focuses: the cell would be gone before the click arrived.
viewport.addEventListener("keyup", () => cursor || moveTo(-1, 0));
viewport.addEventListener("scroll", drawGrid, { passive: true });
addEventListener("resize", drawGrid);
