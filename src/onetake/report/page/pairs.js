// Fills the table that pairs.html wrote with the chosen baseline's rows, from pairs.py.

function axis(ticks) {
  const label = ([, text]) => element("span", {}, text);
  const all = ticks.flatMap((tick, n) => [n > 1 && n < ticks.length - 1 && element("i"), label(tick)]);
  const between = element("div", { className: "between" }, element("div", {}, ...all));
  return [label(ticks[0]), label(ticks.at(-1)), between];
}

function estimate(centre, range) {
  const [, ticks, zero] = pairing();
  const upright = (kind, x) => shape("line", { class: kind, x1: x, x2: x, y2: "100%" });
  return shape(
    "svg", { height: 40 }, ...ticks.map(([x]) => upright("tick", x)), upright("zero", zero),
    range && shape("line", { x1: range[0], x2: range[1], class: range[2], y1: "50%", y2: "50%" }),
    centre && shape("circle", { class: "first", cx: centre, cy: "50%", r: 5 }),
  );
}

function pairRow(pattern, row, trouble) {
  const [participant, tone, verdict, notes, difference, pairs, interval, centre, range, counts, p, unconfirmed] = row;
  const small = (text) => element("small", {}, ` ${text}`);
  const mean = element("b", {}, difference);
  mean.dataset.n = pairs;
  const [won, tied, lost] = Object.keys(OUTCOMES).map((which, n) => {
    if (data.isCut) return counts[n];
    const { metric, on } = state;
    const choices = { metric, baseline: names[baseline()], on, which, of: names[participant], kind: on };
    const made = link(choices, counts[n]);
    made.ariaLabel = `${counts[n]} ${which}`;
    made.className = `count ${which}`;
    return made;
  });
  const tag = element("span", { className: `tag verdict ${tone}` }, verdict);
  const cells = [
    [named(names[participant]), " ", tag, trouble, ...notes.map(small)],
    [mean],
    [interval],
    [estimate(centre, range)],
    [won, " · ", tied, " · ", lost],
    [p, unconfirmed ? small("does not confirm") : ""],
  ].map((content, n) => {
    const cell = pattern.cells[n].cloneNode();
    cell.append(...content);
    return cell;
  });
  cells[3].className = `plot ${tone}`;
  return element("tr", {}, ...cells);
}

function drawPairs() {
  if (!byId("baseline")) return;
  offer(byId("baseline"), baselines());
  setValue("baseline", baselines().includes(state.baseline) ? state.baseline : names[baseline()]);
  const troubles = document.querySelectorAll("#leaderboard .trouble"); // in the order of `scored`
  const troubleOf = (participant) => troubles[board().scored.indexOf(participant)].cloneNode(true);
  const [, ticks, , others] = pairing();
  const table = byId("pairing").querySelector("table");
  patch(table.querySelector(".axis"), axis(ticks));
  patch(table.tBodies[0], others.map((row) => pairRow(table.rows[1], row, troubleOf(row[0]))));
  const basis = state.on === "first" ? "first attempts" : "each item’s mean over its trials";
  const about = element(
    "p", { className: "about" },
    "Each participant minus ", named(names[baseline()]), `, item by item, on ${basis}. `,
    !data.isCut && "A count opens its items.", troubleOf(baseline()),
  );
  patch(byId("pairing"), [about, table]);
}
