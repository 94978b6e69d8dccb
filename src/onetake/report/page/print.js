// Paper does not scroll, so the grid is printed as plain tables, a few participants in each.

const PRINTED_ROWS = 2000;
const PRINTED_COLUMNS = 6;

function drawPrinted() {
  const rows = shown.slice(0, PRINTED_ROWS).map((item) => [ids[item], ...scoreTexts(item)]);
  const headings = ["Item", ...across.map((participant) => names[participant])];
  const tables = [];
  for (let from = 1; from < headings.length; from += PRINTED_COLUMNS) {
    const line = (tag, texts) =>
      element("tr", {}, ...[texts[0], ...texts.slice(from, from + PRINTED_COLUMNS)].map((text) => element(tag, {}, text)));
    const lines = rows.map((texts) => line("td", texts));
    tables.push(element("table", {}, element("thead", {}, line("th", headings)), element("tbody", {}, ...lines)));
  }
  const filters = [state.which !== "all" && byId("which").selectedOptions[0].text, state.group, state.search];
  const notes = [
    filters.some(Boolean) && `Filter: ${filters.filter(Boolean).join(", ")}. `,
    rows.length < shown.length && `Only the first ${thousands(rows.length)} are printed.`,
  ];
  byId("printed").replaceChildren(element("p", { className: "about" }, ...notes), ...tables);
}

addEventListener("beforeprint", drawPrinted);
matchMedia("print").addEventListener("change", ({ matches }) => matches && drawPrinted());
