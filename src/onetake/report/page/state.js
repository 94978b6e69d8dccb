// The page's data, and the reader's choices. Those live in the address, so that they survive a
// reload and can be sent as a link.

const dataOf = (id) => JSON.parse(byId(id).textContent);
const data = dataOf("grid-data");
const boards = [data, ...data.others];
const names = data.columns.map(({ name }) => name);
const ids = [...data.ids, ...data.retired];

const FILTER = { search: "", which: "all", of: "", group: "" };
const CELL = { item: "", left: "", right: "" };
const DEFAULTS = {
  metric: data.metric, baseline: "", on: "first", ...FILTER, kind: "first", sort: "", ...CELL,
};
const state = {};

function choicesIn(hash) {
  const given = [...new URLSearchParams(hash.slice(1))];
  return Object.fromEntries(given.filter(([name]) => Object.hasOwn(DEFAULTS, name)));
}

// A link may be of an older report, whose choices this one does not have.
function settle(choices) {
  Object.assign(state, choices);
  const offered = (id) => Array.from(byId(id).options, ({ value }) => value);
  const allowed = {
    metric: boards.map(({ metric }) => metric), on: ["first", "trials"],
    which: offered("which"), kind: offered("kind"), group: data.groups,
    baseline: names, of: names, left: names, right: names,
  };
  for (const [name, values] of Object.entries(allowed)) {
    if (!values.includes(state[name])) state[name] = DEFAULTS[name];
  }
  const isAgainstItself = state.which in OUTCOMES && state.of === names[baseline()];
  if (isAgainstItself) Object.assign(state, { which: "all", of: "" });
}

function address() {
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(changed)}`;
}

const link = (choices, ...children) =>
  element("a", { href: `#${new URLSearchParams(choices)}` }, ...children);

const board = () => boards.find(({ metric }) => metric === state.metric);

const pairings = () => board().pairings[state.on] ?? board().pairings.first;

// Participants go by their index in `names`.
const pairing = () => pairings().find(([each]) => names[each] === state.baseline) ?? pairings()[0];
const baseline = () => pairing()?.[0] ?? 0;
