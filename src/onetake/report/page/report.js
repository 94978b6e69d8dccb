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
  settle(choices);
  const changed = (...which) => which.some((name) => state[name] !== before[name]);
  if (changed("metric")) {
    const next = boardElements[boards.indexOf(board())];
    if (!next.isConnected) byId("board").replaceWith(next);
    for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
  }
  for (const name of ["metric", "on", "search", "which", "group", "kind"]) {
    if (byId(name) && byId(name).value !== state[name]) byId(name).value = state[name];
  }
  if (changed("metric", "baseline", "on")) drawPairs();
  if (changed("metric", "baseline", "on", "kind", "sort", ...Object.keys(FILTER))) filterGrid();
  const item = openItem();
  byId("previous").disabled = shown.indexOf(item) < 1;
  byId("next").disabled = [-1, shown.length - 1].includes(shown.indexOf(item));
  drawCell(item);
}

// A link is a step that the browser's Back undoes. Typing is not.
function choose(choices, record = "replaceState") {
  show(choices);
  history[record](null, "", address());
}

function follow() {
  const choices = choicesIn(location.hash);
  show({ ...DEFAULTS, ...choices });
  return choices;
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
  byId(id).addEventListener("click", () => {
    moveTo(shown.indexOf(openItem()) + step, cursor?.column ?? 0);
    choose({ item: ids[shown[cursor.row]] });
  });
}
byId("close").addEventListener("click", () => choose(CELL));
byId("cell").addEventListener("cancel", () => choose(CELL));
byId("cell").addEventListener("close", ({ target }) => target.open || !state.item || choose(CELL));
addEventListener("hashchange", follow);

if (Object.keys(follow()).some((name) => name in FILTER)) byId("items").scrollIntoView();
