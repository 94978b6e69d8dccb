// From a list of fields, as details.py gives them, to something to read. It all stays text.

const QUESTION = /^(data|result)\.(question|prompt|input|problem(_statement)?|instruction|query)$/i;
const EXPECTED = /^(data\.(answer|label|solution)|(data|result)\.(expected|target|gold|reference|ideal)(_answer|_output)?)$/i;
const ANSWER = /^(reason|result(\.(answer|completion|output|response|explanation|reasoning))?)$/i;
const FENCE = /^[ \t]*(`{3,}|~{3,})([^`\n]*)\n([^]*?)(?:^[ \t]*\1[`~]*[ \t]*$|(?![^]))/gm;
const PARTS = { thinking: "thinking", call: "calls", result: "result", data: "" };

const prose = (text) => element("p", { className: "prose", dir: "auto" }, text);

const captioned = (className, caption, content) =>
  element("figure", { className }, caption && element("figcaption", {}, caption), content);

// Prose, and the code between its fences. A fence that is never closed runs to the end.
function textView(text) {
  const blocks = [];
  let done = 0;
  const proseUpTo = (end) => {
    const between = text.slice(done, end);
    if (between.trim()) blocks.push(prose(between.replace(/^\n+/, "").trimEnd()));
  };
  for (const { 0: all, 2: language, 3: code, index } of text.matchAll(FENCE)) {
    proseUpTo(index);
    blocks.push(captioned("code", language.trim(), element("pre", {}, code)));
    done = index + all.length;
  }
  proseUpTo(text.length);
  return blocks;
}

function partView([kind, title, text]) {
  if (kind === "text") return textView(text);
  const caption = [PARTS[kind], title].filter(Boolean).join(kind === "result" ? " of " : " ");
  return captioned(kind, caption, kind === "thinking" ? prose(text) : element("pre", {}, text));
}

function turnView([role, parts], index, turns) {
  const place = turns.length > 1 && element("span", {}, `${index + 1} of ${turns.length}`);
  const speaker = element("div", { className: "speaker" }, element("bdi", {}, role), " ", place);
  const turn = element("div", { className: "turn" }, speaker, ...parts.flatMap(partView));
  turn.dataset.role = role;
  return turn;
}

function valueView(label, value) {
  if (Array.isArray(value)) return value.map(turnView);
  if (typeof value === "number") return [prose(`${tidy(value)}`)];
  return label === "stdout" || label === "stderr" ? [element("pre", {}, value)] : textView(value);
}

// What was asked, expected and answered comes first. Figures come last, several to a line.
function fieldsView(fields) {
  const rank = ([label, value]) => {
    const main = [QUESTION, EXPECTED, ANSWER].findIndex((names) => names.test(label));
    if (main >= 0) return main;
    return typeof value === "number" || /^(started|ended|host)$/.test(label) ? 4 : 3;
  };
  const row = (field) => {
    const [label, value] = field;
    const isLong = Array.isArray(value) || /\n|.{80}/.test(value);
    const name = element("dt", { title: label }, element("bdi", {}, label.replace(/^(data|result)\./, "")));
    const className = isLong ? "long" : rank(field) === 4 ? "figure" : "";
    return element("div", { className }, name, element("dd", {}, ...valueView(label, value)));
  };
  const given = fields.filter(([, value]) => value !== null);
  return element("dl", { className: "fields" }, ...given.sort((a, b) => rank(a) - rank(b)).map(row));
}
