// Keeping edits safe. Each goes into the browser's storage at once, under a key of its own so that tabs cannot
// overwrite each other, and stays there until the server has it or a later report holds it.

const servedTo = document.querySelector("meta[name=served]")?.getAttribute("content") ?? ""; // the server's user
const PREFIX = "insulator edit ";
const AUTHOR = `insulator author ${servedTo}`.trim(); // a name that she types outlasts a reload, but not another --author
const POLL = 2000; // milliseconds

/** @type {Map<string, Edit>} */
const outbox = new Map(); // not yet on the server, or in a saved file
const link = { number: report.editNumber, busy: false, lost: "", behind: false, problem: "" };
const rerun = { underWay: false, finished: false };
let storageWorks = true;

/**
 * @template T
 * @param {(storage: Storage) => T} action
 */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    storageWorks = false; // it is switched off or full
    return undefined;
  }
}

function author() {
  if (!field("author").value.trim()) {
    field("author").value = prompt("Your name, which goes with each verdict:")?.trim() || "unnamed";
    rememberAuthor();
  }
  return field("author").value.trim().slice(0, 100);
}

function rememberAuthor() {
  withStorage((storage) => storage.setItem(AUTHOR, field("author").value));
}

/** @type {(edit: Edit, saved: boolean) => void} */
const stash = (edit, saved) => withStorage((storage) => storage.setItem(PREFIX + edit.id, JSON.stringify({ edit, saved })));

/** @param {Edit[]} edits */
function keep(edits) {
  for (const edit of edits) {
    outbox.set(edit.id, edit);
    stash(edit, false);
  }
  if (servedTo) exchange();
}

/**
 * Take in what an earlier visit or another tab has left. Return whether any of it was new.
 * @param {boolean} opening the log then holds only what the report does, which the browser can forget
 */
function recall(opening) {
  /** @type {{edit: Edit, saved: boolean}[]} */
  const left = withStorage((all) => Object.keys(all).flatMap((key) => (key.startsWith(PREFIX) ? JSON.parse(all[key]) : []))) ?? [];
  let news = false;
  for (const { edit, saved } of left.sort((a, b) => a.edit.time.localeCompare(b.edit.time))) {
    if (opening && log.has(edit.id)) withStorage((storage) => storage.removeItem(PREFIX + edit.id));
    const isNew = absorb(edit);
    if (saved && !servedTo) outbox.delete(edit.id);
    else if (isNew) outbox.set(edit.id, edit);
    news ||= isNew;
  }
  return news;
}

/** @param {Edit[]} edits */
function asFile(edits) {
  const halfCharacters = /\p{Surrogate}/gu; // of an emoji that a length limit has cut
  return JSON.stringify({ version: report.editsVersion, flight: report.flight, edits }, (_, value) => value?.replace?.(halfCharacters, "") ?? value);
}

/** Hand the server what it lacks, and take in what others have added. */
async function exchange() {
  if (link.busy) return;
  link.busy = true;
  const sent = [...outbox.values()].slice(0, 2000);
  let news = false;
  try {
    const request = sent.length ? { method: "POST", body: asFile(sent), headers: { "Content-Type": "application/json" } } : {};
    const response = await fetch(`edits?after=${link.number}`, { ...request, signal: AbortSignal.timeout(30000) });
    if (!response.ok) throw new Error(response.status === 409 ? await response.text() : "");
    /** @type {{edits: Edit[], number: number, reports: {behind: boolean, problem: string}}} */
    const answer = await response.json();
    for (const { id } of sent) {
      outbox.delete(id);
      withStorage((storage) => storage.removeItem(PREFIX + id));
    }
    news = answer.edits.filter(absorb).length > 0;
    Object.assign(link, { number: answer.number, lost: "" }, answer.reports);
  } catch (error) {
    link.lost = (error instanceof Error && error.name === "Error" && error.message) || "the server has stopped. Start `insulator review` again";
  }
  link.busy = false;
  if (news) redraw();
  else if (sent.length && !link.lost) followVerdicts();
  showSaving();
  if (outbox.size && !link.lost) exchange();
}

/** The whole log, so that the file can be merged anywhere, in any order, any number of times. */
function download() {
  if (recall(false)) redraw();
  const href = URL.createObjectURL(new Blob([asFile([...log.values()])], { type: "application/json" }));
  element("a", { href, download: "verdicts.json" }).click();
  if (!servedTo) {
    for (const edit of outbox.values()) stash(edit, true);
    outbox.clear();
    $("saved").hidden = false;
  }
  showSaving();
}

function showSaving() {
  const waiting = count(new Set([...outbox.values()].map(({ time }) => time)).size, "edit");
  let [text, tone] = [outbox.size ? `${waiting} not yet in a file` : "", outbox.size && !storageWorks ? "alarm" : ""];
  if (servedTo && link.lost) [text, tone] = [`${outbox.size ? `${waiting} NOT saved` : "Not connected"}: ${link.lost}`, "alarm"];
  else if (servedTo && link.problem) [text, tone] = [`Saved, but the reports are behind: ${link.problem}`, "alarm"];
  else if (servedTo) text = outbox.size ? "Saving…" : link.behind ? "Saved; writing the reports" : "Saved";
  for (const node of document.querySelectorAll(".saving")) Object.assign(node, { textContent: text, title: text, className: `saving ${tone}` });
  for (const id of ["save", "viewer-save"]) $(id).classList.toggle("primary", outbox.size > 0 && (!servedTo || !!link.lost));
  if (outbox.size) $("saved").hidden = true;
}

/** The picture's width is the number of the last run, and its height is 2 while another is unfinished. */
function watchRuns() {
  const signal = new Image();
  signal.onload = () => {
    const news = { underWay: signal.naturalHeight > 1, finished: signal.naturalWidth > report.run };
    const changed = news.underWay !== rerun.underWay || news.finished !== rerun.finished;
    // Once only, in case this page is a copy that no run writes.
    const isDue = news.finished && !viewer.open && (storageWorks || !outbox.size) && history.state?.reloadedFor !== signal.naturalWidth;
    Object.assign(rerun, news);
    if (changed) renderProgress(unranked());
    if (!isDue) return;
    history.replaceState({ ...history.state, reloadedFor: signal.naturalWidth }, "");
    outbox.clear(); // they are in the browser's storage
    location.reload();
  };
  signal.src = `report_files/run.svg?${Date.now()}`;
}

function startStore() {
  field("author").value = withStorage((storage) => storage.getItem(AUTHOR)) || servedTo;
  field("author").oninput = rememberAuthor;
  recall(true);
  addEventListener("storage", () => (recall(false) ? redraw() : showSaving()));
  addEventListener("beforeunload", (event) => outbox.size && event.preventDefault());
  watchRuns();
  setInterval(watchRuns, POLL);
  if (!servedTo) return;
  exchange();
  setInterval(exchange, POLL);
}
