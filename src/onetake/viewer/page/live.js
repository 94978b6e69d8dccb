// What the served page does that the file cannot: it loads items, searches answers and keeps up.

const jsonFrom = async (...request) => (await ask(...request)).json();

// Draws the grid again after `change`, with the same item at its top and under its cursor.
function inPlace(change = () => {}) {
  const [first, { scrollTop }] = [Math.floor(viewport.scrollTop / ROW_PX), viewport];
  const [top, marked] = [first, cursor?.row].map((row) => data.keys[shown[row]]);
  const name = cursor && nameAt(cursor.column);
  change();
  filterGrid(() => {
    const rowOfKey = (key, otherwise) => {
      const row = shown.indexOf(data.keys.indexOf(key));
      return row < 0 ? Math.min(otherwise, shown.length - 1) : row;
    };
    // A new score would send a sorted row far away, and the reader with it.
    const moved = scrollTop && !state.sort ? rowOfKey(top, first) - first : 0;
    if (moved) viewport.scrollTop = scrollTop + moved * ROW_PX;
    if (cursor) cursor = { row: rowOfKey(marked, cursor.row), column: across.indexOf(names.indexOf(name)) + 1 };
  });
}

// Items and their files

let loaded = {}; // the open item, and its outputs by id

function filesView(query, { files, more }) {
  const line = ([name, size]) => {
    const href = `r/file?${new URLSearchParams({ ...query, name })}`;
    const read = element("a", { href, target: "_blank" }, element("bdi", {}, name));
    const save = element("a", { href: `${href}&download=1`, download: "", ariaLabel: `Download ${name}` }, "download");
    return element("li", {}, read, element("small", {}, ` ${thousands(size)} bytes · `, save));
  };
  const rest = more && element("li", {}, `and ${thousands(more)} more, which \`onetake fetch\` gives`);
  const count = `${thousands(files.length + more)} ${files[1] ? "files" : "file"}`;
  return element("details", { className: "files" }, element("summary", {}, count), element("ul", {}, ...files.map(line), rest));
}

// Outputs may be large or far away, so the answer does not wait for them.
function withOutput(record, query) {
  if (!record.hasOutput) return record;
  const { outputs } = loaded;
  const known = (outputs[record.id] ??= {});
  const stage = record.status === "running" ? loaded.content : record.status;
  if (known.stage !== stage) {
    known.stage = stage;
    jsonFrom("r/output", query)
      .catch((error) => ({ fields: [["output", error.message]] }))
      .then((found) => Object.assign(known, found) && drawCell(openItem()));
  }
  const files = known.files?.length ? () => filesView(query, known) : null;
  return { ...record, fields: [...record.fields, ...(known.fields ?? [])], files };
}

source.contentOf = async (item, participants) => {
  const [key, whose] = [data.keys[item], participants.map((each) => names[each])];
  const query = [["key", key], ...whose.map((name) => ["of", name])];
  if (loaded.key !== key) loaded = { key, outputs: Object.create(null) };
  if (loaded.data !== data || loaded.query !== JSON.stringify(query)) {
    Object.assign(loaded, { data, query: JSON.stringify(query), content: jsonFrom("r/item", query) });
  }
  const attempts = names.map(() => []);
  try {
    const content = await loaded.content;
    content.attempts.forEach((own, n) => {
      const whole = (record) => withOutput(record, { key, of: whose[n], id: record.id });
      attempts[participants[n]] = own.map((each) => ({ ...whole(each), tries: each.tries.map(whole) }));
    });
    return { fields: content.fields, attempts, lacking: "" };
  } catch (error) {
    loaded = {};
    return { fields: [], attempts, lacking: `The item could not be loaded: ${error.message}`, isFailure: true };
  }
};

// Searching the answers

let found = { keys: new Set() };

source.isInAnswers = (item) => found.text === state.search.trim() && found.of === state.of && found.keys.has(data.keys[item]);

async function searchAnswers() {
  const [text, of] = [state.search.trim(), state.of];
  if (found.text !== text || found.of !== of) found = { text, of, after: "", keys: new Set() };
  const own = found;
  if (!text || own.isBusy || own.data === data) return;
  own.isBusy = true;
  byId("count").ariaBusy = !own.after;
  try {
    for (let isDone = false; own === found && !(isDone && own.data === data); ) {
      own.data = data;
      const more = await jsonFrom("r/answers", { text, of, after: own.after });
      if (more.isFresh) own.keys.clear();
      for (const key of more.keys) own.keys.add(key);
      [own.after, isDone] = [more.after, more.isDone];
      if (own === found && more.keys.length) inPlace(), drawOpenItem();
    }
  } catch (error) {
    own.data = null;
    byId("stale").textContent = `The answers could not be searched: ${error.message}`;
  }
  own.isBusy = false;
  if (!found.isBusy) byId("count").ariaBusy = false;
}

// Keeping up

source.onChoice = () => (askAgain(), searchAnswers());

updates.query = () => ({
  ...(state.metric !== DEFAULTS.metric && { metric: state.metric }),
  ...(state.baseline && { baseline: state.baseline }),
});
updates.spared = "#items, #baseline, #pairing, .missing";
updates.around = (fresh, takeIn) => {
  for (const part of fresh.querySelectorAll(".scripted")) part.hidden = false;
  for (const id of ["kind", "layout"]) byId(id).hidden = fresh.getElementById(id).hidden;
  // The sides of an open cell stay, whoever leads now.
  for (const side of byId("cell").open ? ["left", "right"] : []) {
    if (!byId(`${side}-side`).hidden) state[side] ||= byId(side).value;
  }
  takeIn();
  inPlace(() => {
    useData(JSON.parse(fresh.getElementById("grid-data").textContent));
    settle({});
    drawControls();
    drawPairs();
  });
  drawOpenItem();
  searchAnswers();
};
