// The table of paired differences for the chosen baseline, as pairs.html writes it for the top two.

// From one round tick to another, with 0 among them. A smoke test's vast interval is left out.
function scaleOf(comparisons) {
  const most = greatest(comparisons.map(({ pairs }) => pairs));
  const ends = comparisons.flatMap((c) => [c.difference, ...((2 * c.pairs >= most && c.interval) || [])]);
  const [low, high] = [least([0, ...ends]), greatest([0, ...ends])];
  const fifth = Math.max(high / 5 - low / 5 || 0.2, 1e-300);
  const steps = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(fifth)));
  const step = steps.find((each) => each >= fifth) ?? fifth;
  const first = Math.floor(low / step);
  const count = Math.ceil(high / step) - first || 1;
  const share = (value) => (value / step - first) / count;
  const ticks = Array.from({ length: count + 1 }, (_, n) => [
    `${(100 * n) / count}%`,
    `${+((first + n) * step).toPrecision(6)}`.replace(/^-/, "−"),
  ]);
  return {
    ticks,
    covers: (value) => share(value) >= 0 && share(value) <= 1,
    at: (value) => `${100 * Math.min(Math.max(share(value), 0), 1)}%`,
  };
}

const plot = (tone, drawing) => element("td", { className: `plot ${tone}`, ariaHidden: true }, drawing);

function axis({ ticks }) {
  const label = ([, text]) => element("span", {}, text);
  const all = ticks.flatMap((tick, n) => [n > 1 && n < ticks.length - 1 && element("i"), label(tick)]);
  const between = element("div", { className: "between" }, element("div", {}, ...all));
  return plot("", element("div", { className: "axis" }, label(ticks[0]), label(ticks.at(-1)), between));
}

function estimate({ ticks, covers, at }, { difference, interval }, tone) {
  const upright = (kind, x) => shape("line", { class: kind, x1: x, x2: x, y2: "100%" });
  const [x1, x2] = interval?.map(at) ?? [];
  const range = interval?.every(covers) ? "range" : "range cut";
  return plot(
    tone, shape("svg", { height: 40 }, ...ticks.map(([x]) => upright("tick", x)), upright("zero", at(0)),
    interval && shape("line", { class: range, x1, x2, y1: "50%", y2: "50%" }),
    difference !== null && shape("circle", { class: "first", cx: at(difference), cy: "50%", r: 5 })),
  );
}

function figure(label, className, ...children) {
  const cell = element("td", { className: `n ${className}` }, ...children);
  cell.dataset.label = label;
  return cell;
}

// The tone and the words. boards.py says when a lead is fair.
function verdictOf({ leader, interval, pairs, won, lost }, restarts) {
  if (!leader) return ["faint", interval ? "no clear difference" : "cannot tell"];
  const side = leader > 0 ? "ahead" : "behind";
  if (pairs < data.ids.length) return ["faint", `${side} on part of the pool`];
  if (restarts[leader > 0 ? 0 : 1] >= Math.max(Math.abs(won.length - lost.length), 1)) {
    return ["faint", `${side}, with restarts`];
  }
  return leader > 0 ? ["better", "better"] : ["worse", "worse"];
}

function pairRow(participant, found, scale, trouble) {
  const { digits, columns } = board();
  const restarts = [participant, baseline()].map((each) => columns[each].restarted);
  const [tone, words] = verdictOf(found, restarts);
  const small = (text) => element("small", {}, ` ${text}`);
  const centre = element("b", {}, difference(found.difference, digits));
  centre.dataset.n = thousands(found.pairs);
  const count = (which) => {
    const { metric, on } = state;
    const choices = { metric, baseline: names[baseline()], on, which, of: names[participant], kind: on };
    const made = link(choices, thousands(found[which].length));
    made.ariaLabel = `${counted(found[which].length, "item")} ${which}`;
    made.className = `count ${which}`;
    return made;
  };
  const agrees = found.p < 0.05 && (found.won.length > found.lost.length ? 1 : -1) === found.leader;
  return element(
    "tr", {},
    element(
      "th", { scope: "row" },
      named(names[participant]), " ", element("span", { className: `tag verdict ${tone}` }, words), trouble,
      found.pairs < data.ids.length &&
        small(`on ${counted(found.pairs, "shared item")} of ${thousands(data.ids.length)}`),
      restarts.some(Boolean) &&
        small(`restarted ${counted(restarts[0], "item")}, the baseline ${thousands(restarts[1])}`),
    ),
    figure("Difference", "", centre),
    figure("95% interval", "soft", found.interval?.map((end) => difference(end, digits)).join(" to ") ?? "–"),
    estimate(scale, found, tone),
    figure("Won · tied · lost", "", count("won"), " · ", count("tied"), " · ", count("lost")),
    figure("Sign test p", "", pValue(found.p), found.leader && !agrees && small("does not confirm")),
  );
}

function drawPairs() {
  if (!byId("baseline")) return;
  const { scored } = board();
  if (!byId("baseline").length) byId("baseline").append(...scored.map((each) => option(names[each])));
  byId("baseline").value = names[baseline()];
  const troubles = document.querySelectorAll("#leaderboard .trouble"); // in the order of `scored`
  const troubleOf = (participant) => troubles[scored.indexOf(participant)].cloneNode(true);
  const others = scored.filter((each) => each !== baseline());
  const found = others.map(againstBaseline);
  const scale = scaleOf(found);
  const heading = (text) => element("th", { className: "n" }, text);
  const basis = state.on === "first" ? "first attempts" : "each item’s mean over its trials";
  const headings = [
    element("th", {}, "Participant"), heading("Difference"), heading("95% interval"), axis(scale),
    heading("Won · tied · lost"), heading("Sign test p"),
  ];
  const rows = others.map((each, n) => pairRow(each, found[n], scale, troubleOf(each)));
  byId("pairing").replaceChildren(
    element(
      "p", { className: "about" },
      "Each participant minus ", named(names[baseline()]), `, item by item, on ${basis}. `,
      "A count opens its items.", troubleOf(baseline()),
    ),
    element(
      "table", { className: "chart" },
      element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows),
    ),
  );
}
