// Scoring answers one at a time. The server holds the answer and the label: see labelling.py.

const visit = crypto.randomUUID();
// It is stored only between two visits, or a duplicated tab would share this one's answer.
const tab = sessionStorage.getItem("label-tab") ?? visit;
sessionStorage.removeItem("label-tab");

let shown = {}, score = null, isMoving = false, sent = 0, sending = Promise.resolve();

const complain = (error) => {
  const isCutOff = error instanceof TypeError;
  byId("trouble").textContent = isCutOff ? "The viewer does not answer. What you give now is not saved." : error.message;
};

async function ask(path, options) {
  const response = await fetch(`label/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function post(action) {
  const body = JSON.stringify({ action, tab, visit, turn: shown.turn, score, note: byId("note").value });
  return ask("tab", { method: "POST", headers: { "content-type": "application/json" }, body, keepalive: true });
}

// In order. While the next answer is on its way no key counts: it has not been seen yet.
function send(action) {
  const moves = action !== "give", { turn } = shown, own = ++sent;
  isMoving ||= moves;
  sending = sending.then(async () => {
    if (turn !== shown.turn || (!moves && own !== sent)) return; // a later one says it all
    const reply = await post(action);
    byId("trouble").textContent = reply.was_late ? "That answer was recorded or passed on while this tab was idle." : "";
    if ("turn" in reply) draw(reply);
  }).catch(complain).finally(() => { isMoving &&= !moves; });
}

const card = (title, ...content) => element("section", {}, element("h2", { dir: "auto" }, title), ...content);

// An imported result brings its own question and expected answer.
function answerView({ id, item, fields }) {
  const isAsked = ([label]) => QUESTION.test(label) || EXPECTED.test(label);
  const said = fields.filter((field) => !isAsked(field));
  const nothing = element("p", { className: "about" }, "This attempt recorded no answer to read.");
  const asked = fields.filter((field) => isAsked(field) && !item.some(([, value]) => value === field[1]));
  return [card(id, fieldsView([...item, ...asked])), card("Answer", said.length ? fieldsView(said) : nothing)];
}

function draw(reply) {
  const { answer, label, labelled, left } = (shown = reply);
  byId("count").textContent = `${thousands(labelled)} labelled, ${thousands(left)} left`;
  byId("reading").replaceChildren(...(answer ? answerView(answer) : []));
  byId("note").value = label.note ?? "";
  byId("end").hidden = !!answer;
  const again = element("button", { onclick: () => send("show") }, "Look again");
  const why = left ? "The rest were skipped, or someone else has them. " : "Every answer has its label. ";
  byId("end").replaceChildren(why, again);
  mark(label.score ?? null);
  showAgreement(!answer);
  document.activeElement.blur();
  scrollTo(0, 0);
}

function mark(given) {
  score = given;
  [...byId("scores").children].forEach((button, n) => button.setAttribute("aria-pressed", n === score));
  byId("next").disabled = byId("undo").disabled = score === null;
}

function disagreementView([id, item, ours, theirs], other) {
  const values = element("span", { className: "soft" }, ` labelled ${ours}, `, named(other), ` ${tidy(theirs)}`);
  const box = element("details", {}, element("summary", {}, named(item), values));
  const verdictView = ([scorer, value, fields]) => card(`${scorer}: ${value ?? "no score"}`, fieldsView(fields));
  const add = (given) => box.append(...given.verdicts.map(verdictView), ...answerView(given));
  box.addEventListener("toggle", () => ask(`given/${id}`).then(add, complain), { once: true });
  return box;
}

function agreementView({ other, figures, disagreements }) {
  const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  const block = (each) => (Array.isArray(each) ? element("table", {}, ...each.map(row)) : prose(each));
  return card(`Against ${other}`, ...figures.map(block), ...disagreements.map((each) => disagreementView(each, other)));
}

function showAgreement(isOn) {
  byId("agree").setAttribute("aria-pressed", isOn);
  byId("agreement").hidden = !isOn;
  byId("reading").hidden = byId("keys").hidden = isOn || !shown.answer;
  const none = card("Nothing to compare yet", "It takes a recorded label, and another scorer or a score.");
  const fill = (found) => byId("agreement").replaceChildren(...(found.length ? found.map(agreementView) : [none]));
  if (isOn) ask("agreement").then(fill, complain);
}

// Whether the key means anything here.
function press(key) {
  const given = { y: 1, n: 0, Backspace: null }[key] ?? (/^\d$/.test(key) ? +key : null);
  if (key === "a") showAgreement(byId("agreement").hidden);
  else if (isMoving || byId("keys").hidden) return false;
  else if (given !== null || key === "Backspace") mark(given), send("give");
  else if (key === "Enter" && score !== null) send("next");
  else if (key === "s") send("skip");
  else if (key === "c") byId("note").focus();
  else return false;
  return true;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target === byId("note") && (key === "Enter" || key === "Escape")) target.blur();
  else if (target === byId("note") || (key === "Enter" && target.matches("a, button, summary"))) return;
  if (!event.repeat && press(key.length > 1 ? key : key.toLowerCase())) event.preventDefault();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onmousedown = (event) => event.preventDefault(); // or it would take the focus, and Enter
  button.onclick = () => press(button.dataset.key);
}
byId("note").oninput = () => send("give");
addEventListener("pagehide", () => {
  sessionStorage.setItem("label-tab", tab);
  post("leave").catch(() => {});
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
send("show");
