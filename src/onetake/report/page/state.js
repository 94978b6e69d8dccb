// The page's data, and the reader's choices. Those live in the address, so that they survive a
// reload and can be sent as a link.

const dataOf = (id) => JSON.parse(byId(id).textContent);
let data, boards, names, ids;

const FILTER = { search: "", which: "all", of: "", group: "" };
const CELL = { item: "", left: "", right: "" };
const DEFAULTS = {
  metric: "", baseline: "", on: "first", ...FILTER, kind: "first", sort: "", layout: "two", ...CELL,
};
const state = {};

// What a file does, and a served page does otherwise.
const source = { contentOf: (item) => storedContentOf(item), isInAnswers: () => false, onChoice() {} };

// Whatever is derived from the data is derived here, so that newer data can take its place.
function useData(given) {
  data = given;
  boards = [data, ...data.others];
  names = data.columns.map(({ name }) => name);
  ids = [...data.ids, ...data.retired];
  data.metrics ??= boards.map(({ metric }) => metric);
  DEFAULTS.metric = data.metrics[0];
  prepareGrid();
}

function choicesIn(hash) {
  const given = [...new URLSearchParams(hash.slice(1))];
  return Object.fromEntries(given.filter(([name]) => Object.hasOwn(DEFAULTS, name)));
}

// A link may be of another report. This gives those of its choices that had to be dropped.
function settle(choices) {
  Object.assign(state, choices);
  const offered = (id) => Array.from(byId(id).options, ({ value }) => value);
  const missing = [];
  const allow = (name, values, what = name) => {
    if (state[name] === DEFAULTS[name] || values.includes(state[name])) return;
    if (name in choices) missing.push(`the ${what} “${state[name]}”`);
    state[name] = DEFAULTS[name];
  };
  allow("metric", data.metrics);
  allow("on", ["trials"], "basis");
  allow("which", offered("which"), "filter");
  allow("kind", offered("kind"), "kind of score");
  allow("layout", offered("layout"));
  allow("group", data.groups);
  allow("item", ids);
  allow("sort", ["", ...names].flatMap((name) => [`+${name}`, `-${name}`]), "order");
  allow("baseline", "baseline" in choices ? baselines() : names);
  for (const name of ["of", "left", "right"]) allow(name, names, "participant");
  const isAgainstItself = state.which in OUTCOMES && state.of === names[baseline()];
  if (isAgainstItself) Object.assign(state, { which: "all", of: "" });
  if (state.which in OUTCOMES) state.kind = state.on; // the scores by which they won or lost
  return missing;
}

function address() {
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(changed)}`;
}

const link = (choices, ...children) =>
  element("a", { href: `#${new URLSearchParams(choices)}` }, ...children);

// A served page has one board and one baseline, which stay until the chosen ones arrive.
const board = () => boards.find(({ metric }) => metric === state.metric) ?? data;

const pairings = () => board().pairings[state.on] ?? board().pairings.first;

const baselines = () => (data.keys ? data.scored : pairings().map(([each]) => each)).map((each) => names[each]);

// Participants go by their index in `names`.
const pairing = () => pairings().find(([each]) => names[each] === state.baseline) ?? pairings()[0];
const baseline = () => pairing()?.[0] ?? 0;
