// The dialog in which an item and its attempts are read, for one participant or two.

const STATUSES = {
  gone: "gone (runner died)", abandoned: "abandoned (crash)", elsewhere: "running in another clone",
};
const KINDS = { first: "first", trials: "mean over trials", latest: "latest", best: "best" };

let tables, details; // parsed when the first cell opens

function attemptsOf(participant, item) {
  const fieldsOf = (...path) => details?.[item]?.[[participant, ...path].join("/")] ?? [];
  const { count, origin, reasons, fields } = tables[participant];
  const at = (values, index) => values[values.length > 1 ? index : 0];
  const found = [];
  for (let index = 0; index < count; index++) {
    if (at(fields.row, index) !== item) continue;
    const own = Object.fromEntries(Object.entries(fields).map(([name, all]) => [name, at(all, index)]));
    const started = own.started === null ? null : Date.parse(origin) + own.started;
    const ended = own.took === null ? null : (started ?? Date.parse(origin)) + own.took;
    const tries = own.tries.map(([scorer, number, status, score, reason], n) => (
      { scorer, number, status, score, reason, fields: fieldsOf(own.number, n) }
    ));
    found.push({ ...own, started, ended, reason: reasons[own.reason], fields: fieldsOf(own.number), tries });
  }
  return found.sort((a, b) => a.number - b.number);
}

// All that the dialog knows of an item beyond the grid. `lacking` says why there are no fields.
function storedContentOf(item) {
  tables ??= dataOf("attempt-data");
  details ??= dataOf("detail-data");
  let lacking = "";
  if (!details) lacking = "With --details, the report also holds the item, results, hosts and output.";
  else if (!details[item]) lacking = "This item’s details are over the page’s limit. `onetake show` has them.";
  const attempts = names.map((_, participant) => attemptsOf(participant, item));
  return { fields: details?.[item]?.item ?? [], attempts, lacking };
}

const moment = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const statusOf = (status) => [element("i", { className: `swatch ${status}` }), STATUSES[status] ?? status];

function roleOf({ status, trial, contested }, item) {
  if (contested) return "contested, does not count";
  if (trial === null) return "replay";
  return `trial ${trial}${trial === 1 && status === "completed" && item < data.ids.length ? ", counts" : ""}`;
}

const scoreView = ([name, value]) =>
  value !== null && element("span", { className: "score" }, name, " ", element("b", {}, `${tidy(value)}`));

function judgementView({ scorer, number, status, score, reason, fields, files }) {
  const isPlain = number === 1 && status === "completed";
  const heading = element("h4", {}, named(scorer), ...(isPlain ? [] : [`, try ${number} `, ...statusOf(status)]));
  return element(
    "div", { className: "judgement" },
    element("header", {}, heading, " ", scoreView(["score", score])),
    fieldsView([["reason", reason || null], ...fields]), files?.(),
  );
}

// The verdicts come before the answer, which may be many screens long. `above` is shown already.
function attemptView(participant, item, attempt, above, lacking) {
  const { number, status, started, ended, reason, tries, imported, fields, files } = attempt;
  const values = attempt.values ?? boards.map(({ columns }) => columns[participant].first[item]);
  const metrics = (attempt.metrics ?? boards.map(({ metric }, n) => [metric, values[n] ?? null]))
    .filter(([metric]) => !tries.some(({ scorer }) => scorer === metric));
  // An imported row has its own id, number and score, which the heading gives.
  const isRepeat = ([metric, value]) =>
    imported && (/^(trial|epoch|attempt)$|(^|_)id$/.test(metric) || (metric === "reward" && value === score));
  const score = Object.fromEntries(metrics).score;
  const isMain = ([metric]) => metric === "score" || metric === state.metric;
  const taken = [...above, ...metrics.filter((each) => isMain(each) && each[1] !== null).map(([name]) => `result.${name}`)];
  const heading = element(
    "h4", {}, `Attempt ${number} `, element("span", {}, ...statusOf(status)), " ",
    element("span", { className: "tag" }, roleOf(attempt, item)), " ",
    imported && element("span", { className: "tag" }, "imported"),
  );
  return element(
    "article", {},
    element("header", {}, heading, " ", ...metrics.filter(isMain).map(scoreView)),
    ...tries.map(judgementView),
    fieldsView([
      ["reason", reason || null],
      ...metrics.filter((each) => !isMain(each) && !isRepeat(each) && (lacking || each[0] === "duration")),
      ...fields.filter(([label]) => !taken.includes(label)),
      ["started", started === null ? null : moment(started)],
      ["ended", ended === null ? null : moment(ended)],
    ]),
    files?.(),
  );
}

function drawSide(side, participant, item, { attempts, lacking, isFailure }, above) {
  offer(byId(side), names);
  setValue(side, names[participant]);
  patch(byId(`${side}-name`), [named(names[participant])]);
  const kinds = Object.entries(KINDS).map(([kind, label]) => [label, scoreOf(participant, item, kind)]);
  patch(byId(`${side}-attempts`), [
    completed(participant, item) > 1 ? fieldsView(kinds) : "",
    ...attempts[participant].map((attempt) => attemptView(participant, item, attempt, above, lacking)),
    attempts[participant].length || isFailure ? "" : element("p", { className: "about" }, "No attempts."),
  ]);
}

// Imported results each carry the question and the expected answer, which belong with the item.
function sharedFields({ fields, attempts }) {
  const asked = attempts.flat().flatMap((attempt) => attempt.fields)
    .filter(([label]) => QUESTION.test(label) || EXPECTED.test(label));
  const isShared = ([label, value]) =>
    asked.every(([other, its]) => other !== label || JSON.stringify(its) === JSON.stringify(value));
  return fields.length ? [] : [...new Map(asked)].filter(isShared);
}

let drawnItem; // the reader keeps their place while it stays the same
let drawings = 0; // only the latest may finish

async function drawCell(item) {
  const [dialog, drawing] = [byId("cell"), ++drawings];
  if (item < 0) {
    drawnItem = null;
    return dialog.close();
  }
  const left = Math.max(names.indexOf(state.left), 0);
  const rival = [baseline(), names.indexOf(state.of), 0, 1].find((each) => each >= 0 && each !== left);
  const sides = { left };
  if (names.length > 1 && state.layout === "two") sides.right = state.right ? names.indexOf(state.right) : rival;
  const content = await source.contentOf(item, Object.values(sides));
  if (drawing !== drawings) return;
  const retired = item >= data.ids.length && element("span", { className: "tag warn" }, "retired");
  patch(byId("cell-id"), [element("bdi", {}, ids[item]), retired]);
  const shared = sharedFields(content);
  patch(byId("cell-fields"), [fieldsView([...content.fields, ...shared])]);
  byId("cell-item").hidden = !content.fields.length && !shared.length;
  byId("cell-note").textContent = content.lacking;
  byId("right-side").hidden = !("right" in sides);
  for (const [side, participant] of Object.entries(sides)) {
    drawSide(side, participant, item, content, shared.map(([label]) => label));
  }
  if (!dialog.open) dialog.showModal();
  if (item !== drawnItem) dialog.scrollTop = 0;
  drawnItem = item;
}
