// A served page waits for its next version, and takes that in around the reader.

const RETRY_MS = 2000;

// What the page asks for, what it draws itself, and how it takes in newer data.
const updates = { query: () => ({}), spared: null, around: (fresh, takeIn) => takeIn() };
let waiting, askedLast = "{}";

async function ask(path, query, signal) {
  const answer = await fetch(`${path}?${new URLSearchParams(query)}`, { signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("`onetake view` does not answer.");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

function tick() {
  for (const time of document.querySelectorAll("time")) {
    patch(time, [clock(Math.max(Date.now() - Date.parse(time.dateTime), 0) / 1000)]);
  }
}

const clock = (seconds) => (seconds < 120 ? `${Math.floor(seconds)} s` : `${Math.floor(seconds / 60)} min`);

function takeIn(fresh) {
  const policyOf = (page) => page.querySelector("meta[http-equiv]").content;
  if (policyOf(fresh) !== policyOf(document)) return location.reload(); // it has other scripts
  updates.around(fresh, () => {
    for (const part of ["header", "main"]) {
      patch(document.querySelector(part), fresh.querySelector(part).childNodes, updates.spared);
    }
  });
  document.documentElement.dataset.version = fresh.documentElement.dataset.version;
  tick();
}

// Another metric or baseline is not waited for.
function askAgain() {
  if (JSON.stringify(updates.query()) !== askedLast) waiting?.abort();
}

async function keepUp() {
  const { dataset } = document.documentElement;
  for (;;) {
    // A tab that nobody sees costs nothing, and leaves its connection to the others.
    while (document.hidden) await new Promise((seen) => document.addEventListener("visibilitychange", seen, { once: true }));
    const query = updates.query();
    const isSame = JSON.stringify(query) === askedLast;
    const { signal } = (waiting = new AbortController());
    askedLast = JSON.stringify(query);
    if (!isSame) dataset.version = "";
    document.body.ariaBusy = !isSame;
    try {
      const answer = await ask("./", { ...query, ...(isSame ? { after: dataset.version } : { now: 1 }) }, signal);
      if (answer.status !== 204) takeIn(new DOMParser().parseFromString(await answer.text(), "text/html"));
      byId("stale").textContent = "";
    } catch (error) {
      if (signal.aborted) continue;
      byId("stale").textContent = `This page is not up to date: ${error.message}`;
      dataset.version = "";
      await new Promise((later) => setTimeout(later, RETRY_MS));
    }
  }
}

tick();
setInterval(tick, 1000);
setTimeout(keepUp); // once the scripts after this one have run
