// From the reader's choices to the page, and back.

const boardElements = [
  byId("board"),
  ...Array.from(document.querySelectorAll("template.board"), ({ content }) =>
    element("div", { id: "board" }, content),
  ),
];

// Draws again only the parts whose choices have changed.
function show(choices) {
  const before = { ...state };
  const missing = [...new Set(settle(choices))].join(", ");
  for (const note of document.querySelectorAll(".missing")) {
    note.textContent = missing && `The link names what this page does not have: ${missing}.`;
  }
  const changed = (...which) => which.some((name) => state[name] !== before[name]);
  if (changed("metric")) {
    const next = boardElements[boards.indexOf(board())];
    if (!next.isConnected) byId("board").replaceWith(next);
    for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
  }
  drawControls();
  if (changed("metric", "baseline", "on")) drawPairs();
  if (changed("metric", "baseline", "on", "kind", "sort", ...Object.keys(FILTER))) filterGrid();
  drawOpenItem();
  source.onChoice();
}

function drawControls() {
  for (const name of ["metric", "on", "search", "which", "group", "kind", "layout"]) setValue(name, state[name]);
  byId("kind").disabled = state.which in OUTCOMES;
}

function drawOpenItem() {
  const item = openItem();
  const row = shown.indexOf(item);
  if (row >= 0 && row !== cursor?.row) moveTo(row, cursor?.column ?? across.indexOf(names.indexOf(state.left)) + 1);
  byId("previous").disabled = row < 1;
  byId("next").disabled = row < 0 || row === shown.length - 1;
  drawCell(item);
}

let isGoingBack = false; // the browser takes its time, and the reader's next choice must outlast it

// A link or a cell is a step that the browser's Back undoes. Typing is not.
function choose(choices, record = "replaceState") {
  show(choices);
  const isCellsStep = state.item !== "" && (record === "pushState" || history.state);
  if (!isGoingBack) history[record](isCellsStep, "", address());
}

function closeCell() {
  if (!state.item) return;
  if (history.state && !isGoingBack) {
    isGoingBack = true;
    history.back();
  }
  choose(CELL);
}

function follow() {
  if (!isGoingBack) return show({ ...DEFAULTS, ...choicesIn(location.hash) });
  isGoingBack = false;
  choose({}, state.item ? "pushState" : "replaceState");
}

document.addEventListener("input", ({ target: { id, value } }) => {
  if (Object.hasOwn(DEFAULTS, id)) choose({ ...(id === "which" && { of: "" }), [id]: value });
});

document.addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  if (!hash || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!hash.includes("=")) return byId(hash.slice(1)).scrollIntoView();
  const choices = choicesIn(hash);
  if (choices.item) return choose({ ...CELL, ...choices }, "pushState");
  choose({ ...FILTER, ...choices }, "pushState");
  byId("items").scrollIntoView();
  viewport.focus({ preventScroll: true });
});

for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => choose({ item: ids[shown[shown.indexOf(openItem()) + step]] }));
}
byId("cell").addEventListener("keydown", ({ key, target, altKey, shiftKey, metaKey }) => {
  const id = { ArrowLeft: "previous", ArrowRight: "next" }[key];
  if (id && !altKey && !shiftKey && !metaKey && target.tagName !== "SELECT") byId(id).click();
});
byId("close").addEventListener("click", closeCell);
byId("cell").addEventListener("cancel", closeCell);
byId("cell").addEventListener("close", ({ target }) => target.open || drawnItem === null || closeCell());
addEventListener("popstate", follow);

useData(dataOf("grid-data"));
follow();
// A link leads to its items, but never past a warning.
const isNarrowed = Object.keys(choicesIn(location.hash)).some((name) => name in FILTER || name === "item");
if (isNarrowed && !document.querySelector("#damage, .missing:not(:empty)")) {
  byId("items").scrollIntoView();
  if (state.item) viewport.focus({ preventScroll: true });
}
