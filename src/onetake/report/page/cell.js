// The dialog with an item's attempts, for two participants side by side.

const STATUSES = {
  gone: "gone (runner died)", abandoned: "abandoned (crash)", elsewhere: "running in another clone",
};
const KINDS = { first: "first", trials: "mean over trials", latest: "latest", best: "best" };

let tables, details; // parsed when the first cell opens

function attemptsOf(participant, item) {
  const { count, origin, reasons, fields } = tables[participant];
  const at = (values, index) => values[values.length > 1 ? index : 0];
  const found = [];
  for (let index = 0; index < count; index++) {
    if (at(fields.row, index) !== item) continue;
    const own = Object.fromEntries(Object.entries(fields).map(([name, all]) => [name, at(all, index)]));
    const started = own.started === null ? null : Date.parse(origin) + own.started;
    const ended = own.took === null ? null : (started ?? Date.parse(origin)) + own.took;
    found.push({ ...own, started, ended, reason: reasons[own.reason] });
  }
  return found.sort((a, b) => a.number - b.number);
}

const moment = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const statusOf = (status) => [element("i", { className: `swatch ${status}` }), STATUSES[status] ?? status];

// Labelled values. A long one has the whole width, and keeps its lines.
function facts(pairs) {
  const fact = ([label, value]) => {
    const className = /\n|.{40}/.test(value) ? "long" : "";
    const text = element("dd", { dir: "auto" }, `${value}`);
    return element("div", { className }, element("dt", {}, element("bdi", {}, label)), text);
  };
  return element("dl", {}, ...pairs.filter(([, value]) => value !== null).map(fact));
}

function roleOf({ status, trial, contested }, item) {
  if (contested) return "contested, does not count";
  if (trial === null) return "replay";
  return `trial ${trial}${trial === 1 && status === "completed" && item < data.ids.length ? ", counts" : ""}`;
}

function attemptCard(participant, item, attempt) {
  const { number, status, started, ended, reason, tries, imported } = attempt;
  const more = (...path) => details?.[item]?.[[participant, number, ...path].join("/")] ?? [];
  const values = attempt.values ?? boards.map(({ columns }) => columns[participant].first[item]);
  const judgement = ([scorer, tryNumber, status, score, reason], n) =>
    element(
      "div", { className: "judgement" },
      element("h4", {}, named(scorer), `, try ${tryNumber} `, ...statusOf(status)),
      facts([["score", score], ["reason", reason || null], ...more(n)]),
    );
  return element(
    "article", {},
    element(
      "h4", {}, `Attempt ${number} `, element("span", {}, ...statusOf(status)), " ",
      element("span", { className: "tag" }, roleOf(attempt, item)), " ",
      imported && element("span", { className: "tag" }, "imported"),
    ),
    facts([
      ["reason", reason || null],
      ...boards.map(({ metric }, n) => [metric, values[n]]),
      ["started", started === null ? null : moment(started)],
      ["ended", ended === null ? null : moment(ended)],
      ...more(),
    ]),
    ...tries.map(judgement),
  );
}

function drawSide(side, participant, item) {
  if (!byId(side).length) byId(side).append(...names.map(option));
  byId(side).value = names[participant];
  const attempts = attemptsOf(participant, item);
  const kinds = Object.entries(KINDS).map(([kind, label]) => {
    const score = scoreOf(participant, item, kind);
    return [label, kind === "trials" && score !== null ? brief(score) : score];
  });
  byId(`${side}-attempts`).replaceChildren(
    element("h3", {}, named(names[participant])),
    data.columns[participant].completed[item] > 1 ? facts(kinds) : "",
    ...attempts.map((attempt) => attemptCard(participant, item, attempt)),
    attempts.length ? "" : element("p", { className: "about" }, "No attempts."),
  );
}

function drawCell(item) {
  const dialog = byId("cell");
  if (item < 0) return dialog.close();
  tables ??= dataOf("attempt-data");
  details ??= dataOf("detail-data");
  const retired = item >= data.ids.length && element("span", { className: "tag warn" }, "retired");
  byId("cell-id").replaceChildren(element("bdi", {}, ids[item]), retired || "");
  let lacking = "";
  if (!details) lacking = "With --details, the report also holds the item, results, hosts and output.";
  else if (!details[item]) lacking = "This item’s details are over the page’s limit. `onetake show` has them.";
  byId("cell-item").replaceChildren(
    lacking ? element("p", { className: "footnote" }, lacking) : facts(details[item].item ?? []),
  );
  const left = Math.max(names.indexOf(state.left), 0);
  const others = [names.indexOf(state.right), baseline(), names.indexOf(state.of), 0, 1];
  drawSide("left", left, item);
  if (names.length > 1) drawSide("right", others.find((each) => each >= 0 && each !== left), item);
  if (!dialog.open) dialog.showModal();
}
