// The table of paired differences for the chosen baseline, as pairs.html writes it for the top two.
// Every figure, word and place comes from pairs.py.

const plot = (tone, drawing) => element("td", { className: `plot ${tone}`, ariaHidden: true }, drawing);

function axis(ticks) {
  const label = ([, text]) => element("span", {}, text);
  const all = ticks.flatMap((tick, n) => [n > 1 && n < ticks.length - 1 && element("i"), label(tick)]);
  const between = element("div", { className: "between" }, element("div", {}, ...all));
  return plot("", element("div", { className: "axis" }, label(ticks[0]), label(ticks.at(-1)), between));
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

function figure(label, className, ...children) {
  const cell = element("td", { className: `n ${className}` }, ...children);
  cell.dataset.label = label;
  return cell;
}

function pairRow(row, trouble) {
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
  return element(
    "tr", {},
    element(
      "th", { scope: "row" },
      named(names[participant]), " ", element("span", { className: `tag verdict ${tone}` }, verdict), trouble,
      ...notes.map(small),
    ),
    figure("Difference", "", mean),
    figure("95% interval", "soft", interval),
    plot(tone, estimate(centre, range)),
    figure("Won · tied · lost", "", won, " · ", tied, " · ", lost),
    figure("Sign test p", "", p, unconfirmed && small("does not confirm")),
  );
}

function drawPairs() {
  if (!byId("baseline")) return;
  if (!byId("baseline").length) byId("baseline").append(...pairings().map(([each]) => option(names[each])));
  byId("baseline").value = names[baseline()];
  const troubles = document.querySelectorAll("#leaderboard .trouble"); // in the order of `scored`
  const troubleOf = (participant) => troubles[board().scored.indexOf(participant)].cloneNode(true);
  const [, ticks, , others] = pairing();
  const heading = (text) => element("th", { className: "n" }, text);
  const basis = state.on === "first" ? "first attempts" : "each item’s mean over its trials";
  const headings = [
    element("th", {}, "Participant"), heading("Difference"), heading("95% interval"), axis(ticks),
    heading("Won · tied · lost"), heading("Sign test p"),
  ];
  const rows = others.map((row) => pairRow(row, troubleOf(row[0])));
  byId("pairing").replaceChildren(
    element(
      "p", { className: "about" },
      "Each participant minus ", named(names[baseline()]), `, item by item, on ${basis}. `,
      !data.isCut && "A count opens its items.", troubleOf(baseline()),
    ),
    element(
      "table", { className: "chart" },
      element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows),
    ),
  );
}
