// The start page. The address says what it shows: nothing for a new inspection, #KEY for a flight, #KEY/again for its form.

/** @typedef {{photos: string, towers: string, tower_id: string[], tower_position: string[], tower_crs: string, tower_distance: number, previous: string, out: string}} Choices */
/** @typedef {{key: string, name: string, folder: string, used: string, headline: string, there: boolean, unfinished: boolean, choices: Choices | null}} Flight */
/** @typedef {{key: string, phase: string, done: number, total: number, seconds: number, message: string}} Run */
/** @typedef {{name: string, path: string, kind?: string}} Item */

const POLL = 700; // milliseconds
/** @type {Choices} */
const BLANK = { photos: "", towers: "", tower_id: [], tower_position: [], tower_crs: "", tower_distance: 50, previous: "", out: "" };
const COLUMNS = ["name", "second-name", "north", "east"];

/** @type {{flights: Flight[], run: Run | null}} */
let state = { flights: [], run: null };
let suggestedOut = ""; // the report's folder follows the photos until she changes it
let previews = 0;

const $ = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const shownKey = () => location.hash.slice(1).split("/")[0];
const going = () => (state.run && ["starting", "examining", "writing"].includes(state.run.phase) ? state.run : null);
const sentence = (/** @type {string} */ text) => text.replace(/^\p{Ll}(?=\p{Ll}* )/u, (first) => first.toUpperCase()).replace(/[^.?…]$/, "$&.");

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** @type {(tone: string, ...texts: (string | undefined)[]) => HTMLElement[]} */
const lines = (tone, ...texts) => texts.flatMap((text) => (text ? element("p", { className: tone }, sentence(text)) : []));

/**
 * Columns that are empty throughout are left out.
 * @type {(headings: string[], content: {rows: string[][], unshown: number}) => HTMLElement}
 */
function table(headings, { rows, unshown }) {
  const used = [...headings.keys()].filter((column) => rows.some((row) => row[column]));
  const line = (/** @type {string} */ tag, /** @type {string[]} */ cells) => element("tr", {}, ...used.map((column) => element(tag, { dir: "auto" }, cells[column])));
  const body = element("table", {}, line("th", headings), ...rows.map((row) => line("td", row)));
  return element("div", { className: "scroll", tabIndex: 0 }, body, ...lines("quiet", unshown ? `and ${unshown.toLocaleString("en")} more` : ""));
}

/** @type {(path: string, body?: unknown) => Promise<any>} */
async function ask(path, body) {
  const json = { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, body instanceof FormData ? { method: "POST", body } : body === undefined ? {} : json);
  if (!response.ok) throw new Error(response.status === 409 ? await response.text() : `that did not work: ${response.statusText}`);
  return response.json();
}

addEventListener("unhandledrejection", ({ reason }) => {
  Object.assign($("trouble"), { hidden: false, textContent: sentence(reason.message) }).scrollIntoView({ block: "nearest" });
});

// Choosing a file or a folder

/**
 * Nothing comes back if she cancels.
 * @type {(title: string, wanted: "folder" | "list" | "report", start: string) => Promise<string>}
 */
async function pick(title, wanted, start) {
  const picker = /** @type {HTMLDialogElement} */ (document.getElementById("picker"));
  /** @type {(item: Item, className: string) => HTMLElement} */
  const button = ({ name, path, kind }, className) =>
    element("button", { className, onclick: () => (kind === wanted && kind !== "folder" ? picker.close(path) : enter(path)) }, name);

  /** @param {string} path */
  async function enter(path) {
    /** @type {{path: string, trail: Item[], places: Item[], entries: Item[], remark: string}} */
    const folder = await ask(wanted === "list" ? "lists" : "folders", path);
    $("places").replaceChildren(...folder.places.map((each) => button(each, "")));
    $("trail").replaceChildren(...folder.trail.map((each) => button(each, "link")));
    $("contents").replaceChildren(...folder.entries.map((each) => element("li", {}, button(each, each.kind ?? ""))));
    $("contents").scrollTop = 0;
    $("contents").querySelector("button")?.focus();
    $("remark").textContent = wanted === "report" ? "Reports are the blue folders." : folder.remark;
    $("take").onclick = () => picker.close(folder.path);
  }

  $("picker-title").textContent = title;
  $("take").hidden = wanted !== "folder";
  $("cancel").onclick = () => picker.close("");
  await enter(start);
  picker.returnValue = "";
  picker.showModal();
  return new Promise((resolve) => (picker.onclose = () => resolve(picker.returnValue)));
}

/** @type {Record<string, () => Promise<string>>} */
const PICKERS = {
  photos: () => pick("Choose the folder with the photos", "folder", $("photos").value),
  towers: () => pick("Choose the tower list", "list", $("towers").value || state.flights.find((each) => each.choices?.towers)?.choices?.towers || $("photos").value),
  previous: () => pick("Choose the earlier flight's report", "report", `${$("previous").value || $("out").value}/..`),
  async out() {
    const folder = await pick("Choose the folder in which to make the report's own", "folder", `${$("out").value}/..`);
    return folder && `${folder.replace(/[\\/]$/, "")}${$("out").value.match(/[\\/][^\\/]+$/)?.[0] ?? "/report"}`;
  },
};

// The form

/** @returns {Choices} */
function choices() {
  const values = (/** @type {string[]} */ ...ids) => ids.map((id) => $(id).value).filter(Boolean);
  return {
    photos: $("photos").value.trim(),
    towers: $("towers").value.trim(),
    tower_id: values("name", "second-name"),
    tower_position: $("north").value && $("east").value ? values("north", "east") : [],
    tower_crs: $("crs").value,
    tower_distance: $("distance").valueAsNumber || BLANK.tower_distance,
    previous: $("previous").value,
    out: $("out").value.trim(),
  };
}

/** @type {(id: string, blank: string, options: [string, string][], chosen?: string) => void} */
function offer(id, blank, options, chosen = $(id).value) {
  if (chosen && !options.some(([, value]) => value === chosen)) options = [...options, [chosen, chosen]];
  $(id).replaceChildren(new Option(blank, ""), ...options.map(([text, value]) => new Option(text, value)));
  $(id).value = chosen;
}

/** @type {(columns: string[], chosen?: string[]) => void} */
function offerColumns(columns, chosen) {
  COLUMNS.forEach((id, place) => offer(id, id === "second-name" ? "nothing" : "by its heading", columns.map((each) => [each, each]), chosen && (chosen[place] ?? "")));
}

/** @param {string} chosen */
function offerFlights(chosen) {
  const finished = state.flights.filter((each) => each.there && each.headline && each.key !== shownKey());
  offer("previous", "None", finished.map((each) => [`${each.name}: ${each.headline}`, each.folder]), chosen);
}

/** @param {Choices} given */
function fill(given) {
  for (const id of /** @type {const} */ (["photos", "towers", "out"])) $(id).value = given[id];
  [$("crs").value, $("distance").valueAsNumber] = [given.tower_crs, given.tower_distance];
  offerColumns([], [given.tower_id[0], given.tower_id[1], ...given.tower_position]);
  offerFlights(given.previous);
  suggestedOut = "";
  return showPreview();
}

async function showPreview() {
  const [asked, turn] = [choices(), ++previews];
  $("start").disabled = true;
  for (const id of /** @type {const} */ (["photos", "towers"])) $(`of-${id}`).replaceChildren(...lines("quiet", asked[id] && "Reading…"));
  const { photos, towers, out } = await ask("preview", asked);
  if (turn !== previews) return;
  if ($("out").value === suggestedOut) $("out").value = suggestedOut = out;
  const said = (/** @type {Record<string, string> | null} */ of) => [...lines("done", of?.summary), ...lines("problem", of?.problem), ...lines("warning", of?.warning)];
  $("of-photos").replaceChildren(...said(photos));
  $("of-towers").replaceChildren(...said(towers), ...lines("warning", ...(towers.notes ?? [])));
  if (towers.rows) $("of-towers").append(table(["Tower", "Has photos", "Latitude, longitude", "Strings", "Other columns"], towers));
  const without = location.hash.endsWith("/again") ? "The report keeps any list that it had" : "With no list, photos are grouped into numbered sites by where they were taken";
  if (photos?.summary && !towers) $("of-towers").append(...lines("quiet", without));
  offerColumns(towers.columns ?? []);
  $("reading").hidden = !towers.columns?.length;
  if (towers.problem) $("reading").setAttribute("open", "");
  for (const label of document.querySelectorAll(".of-table")) label.toggleAttribute("hidden", !!towers.has_shapes);
  $("start").disabled = !photos?.summary || !!towers.problem;
}

/** @param {string} id */
function changed(id) {
  $("trouble").hidden = true;
  if (id === "towers") {
    offerColumns([], []);
    $("crs").value = "";
  }
  if (id !== "out" && id !== "previous") showPreview();
}

/** @param {Choices} chosen */
async function start(chosen) {
  const { key } = await ask(`start?of=${shownKey()}`, chosen);
  await poll();
  if (location.hash === `#${key}`) route();
  location.hash = key;
}

// A flight

async function showFlight() {
  const key = shownKey();
  const flight = await ask(`flights/${key}`);
  if (location.hash !== `#${key}`) return;
  const { about } = flight;
  const run = state.run?.key === key ? state.run : null;
  const running = run === going() && !!run;
  const unfinished = !running && flight.unfinished;
  const resume = element("button", { className: "primary", onclick: () => start(flight.choices) }, run?.phase === "failed" ? "Try again" : "Resume");
  let outcome = lines("problem", about?.problem);
  if (run?.phase === "failed") outcome = lines("problem", `The inspection failed: ${run.message}`);
  else if (unfinished) outcome.push(...lines("warning", `The inspection was stopped. It keeps the photos that it has examined.${about?.tiles ? " Below are the results of the run before it." : ""}`));
  else if (!running && !flight.there) outcome = lines("warning", "There is no report in this folder. If it was moved, use “Open another report…”.");
  $("outcome").replaceChildren(...outcome, ...(unfinished && flight.choices ? [resume] : []));

  document.title = `${flight.name}: Insulator`;
  [$("flight-name").textContent, $("flight-folder").textContent] = [flight.name, flight.folder];
  Object.assign($("again"), { hidden: running || !flight.choices, textContent: unfinished ? "Change the choices…" : "Inspect again…" });
  $("forget").hidden = running;
  $("flight").hidden = false;
  $("results").hidden = !about?.tiles;
  if (!about?.tiles) return;
  $("tiles").replaceChildren(...about.tiles.map((/** @type {string[]} */ [n, what]) => element("div", { className: "tile" }, element("b", {}, n), what)));
  $("notes").replaceChildren(...lines("warning", ...about.notes));
  $("order").textContent = about.order;
  $("entries").replaceChildren(...(about.rows.length ? [table(["Tower", "Defect", "Urgency", "Where", "State", "Note", "Id"], about)] : lines("quiet", "No defect is open")));
  for (const [id, name] of Object.entries({ review: "review", pdf: "work_order.pdf", xlsx: "work_order.xlsx" })) $(id).setAttribute("href", `flights/${key}/${name}`);
}

async function merge() {
  const files = new FormData();
  for (const file of $("verdicts").files ?? []) files.append("verdicts", file);
  $("verdicts").value = ""; // so that the same file can be chosen again
  $("merged").replaceChildren(...lines("quiet", "Merging…"));
  const said = await ask(`flights/${shownKey()}/merge`, files).then(
    ({ merged }) => lines("done", ...merged),
    (error) => lines("problem", `Nothing was merged. ${error.message}`),
  );
  await showFlight();
  $("merged").replaceChildren(...said);
}

function showRun() {
  const run = going();
  $("run").hidden = run?.key !== shownKey();
  if (!run) return;
  const left = run.seconds > 90 ? `about ${Math.round(run.seconds / 60)} minutes left` : run.seconds && `about ${run.seconds} s left`;
  const examining = [`Examined ${run.done.toLocaleString("en")} of ${run.total.toLocaleString("en")} files`, run.message, left].filter(Boolean).join(", ");
  $("phase").textContent = { starting: "Finding the photos, and loading the model…", writing: "Writing the reports…" }[run.phase] ?? examining;
  if (run.phase === "examining") $("progress").setAttribute("value", String(run.done / run.total));
  else $("progress").removeAttribute("value");
}

// The whole page

function showList() {
  const run = going();
  const items = state.flights.map(({ key, name, used, headline, there, unfinished }) => {
    const how = run?.key === key ? "Running" : unfinished ? "Unfinished" : there ? headline : "No report there";
    const properties = { href: `#${key}`, ariaCurrent: key === shownKey() ? "page" : null };
    return element("li", {}, element("a", properties, element("b", {}, name), element("small", {}, how), element("small", {}, used)));
  });
  // Replacing a link between the press and the release would lose the click.
  if (items.map((item) => item.outerHTML).join("") !== $("flights").innerHTML) $("flights").replaceChildren(...items);
  $("no-flights").hidden = items.length > 0;
}

async function poll() {
  const before = going()?.key;
  const answer = await ask("state").catch(() => null);
  $("gone").hidden = !!answer;
  $("columns").inert = $("quit").disabled = !answer;
  if (!answer) return;
  state = answer;
  showList();
  showRun();
  if (before !== going()?.key && isFlightShown()) await showFlight();
}

const isFlightShown = () => state.flights.some(({ key }) => location.hash === `#${key}`);

async function route() {
  const flight = state.flights.find(({ key }) => key === shownKey());
  $("trouble").hidden = $("flight").hidden = true;
  $("form").hidden = isFlightShown();
  $("merged").replaceChildren();
  showList();
  showRun();
  if (isFlightShown()) return showFlight();
  document.title = "Insulator";
  $("form-title").textContent = flight ? `Inspect ${flight.name} again` : "New inspection";
  $("sample").hidden = !!flight;
  await fill(flight?.choices ?? BLANK);
  if (location.hash !== "#sample") return;
  $("of-photos").replaceChildren(...lines("quiet", "Drawing the sample's photos…"));
  const sample = await ask("sample", {});
  if (location.hash === "#sample") await fill(sample);
}

$("form").onchange = ({ target }) => changed(/** @type {HTMLElement} */ (target).id);
$("form").onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
  event.preventDefault(); // she should see what was understood before it runs
  event.target.blur();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  start(choices());
};
for (const [id, picker] of Object.entries(PICKERS)) {
  document.querySelector(`[data-for=${id}]`)?.addEventListener("click", async () => {
    const path = await picker();
    if (!path) return;
    if (id === "previous") offerFlights(path);
    $(id).value = path;
    changed(id);
  });
}
$("sample").onclick = () => (location.hash === "#sample" ? route() : (location.hash = "sample"));
$("new").onclick = () => void (location.hash || route());
$("again").onclick = () => (location.hash += "/again");
$("stop").onclick = () => ask("stop", {}).then(poll);
$("merge").onclick = () => $("verdicts").click();
$("verdicts").onchange = merge;
$("forget").onclick = async () => {
  await ask(`flights/${shownKey()}/forget`, {});
  await poll();
  location.hash = "";
};
$("add").onclick = async () => {
  const path = await pick("Choose a report", "report", `${state.flights[0]?.folder ?? $("out").value}/..`);
  if (!path) return;
  const { key } = await ask("flights", path);
  await poll();
  location.hash = key;
};
$("quit").onclick = () => (!going() || confirm("An inspection is running. Stop it and quit? You can resume it later.")) && ask("quit", {});
addEventListener("hashchange", route);
addEventListener("focus", () => isFlightShown() && $("gone").hidden && showFlight()); // as when she comes back from the review

await poll();
route();
setInterval(poll, POLL);

export {};
