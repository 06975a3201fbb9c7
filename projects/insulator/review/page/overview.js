// The summary and the three lists. Each list holds only its first rows, which keeps a large report quick.

/** @typedef {{cards: number, towers: number, gaps: number}} Limits */
/** @type {Limits} */
const STEPS = { cards: 60, towers: 100, gaps: 20 };
/** @type {Limits} */
const PRINTED = { cards: 500, towers: Infinity, gaps: 1000 };
let limits = { ...STEPS };
/** @type {Defect[]} */
let listed = []; // the defects that pass the filters
/** @type {Place[]} */
let ranked = [];
/** @type {{scores: Map<string, number>, after: number, note: string}} */
const learned = { scores: new Map(), after: -1, note: "" }; // by the server, from its edits up to the number `after`

/** @param {string} name */
const filter = (name) => /** @type {HTMLInputElement} */ (document.querySelector(`#filters [name=${name}]`));

/** @param {Defect[]} defects */
function applyFilters(defects) {
  const [label, tower, verdict] = ["label", "tower", "verdict"].map((name) => filter(name).value);
  const [score, text] = [filter("score").valueAsNumber, filter("text").value.trim().toLowerCase()];
  filter("least").value = `≥ ${score.toFixed(2)}`;
  const named = [label, tower && (report.towers[+tower] ?? batches[0]).id, verdict, score && `score ${filter("least").value}`, text && `“${text}”`];
  $("filtered").textContent = named.some(Boolean) ? `Only: ${named.filter(Boolean).join(", ")}` : "";
  return defects.filter(
    (defect) =>
      (!label || defect.label === label) &&
      (!tower || (defect.place.at ? defect.place === report.towers[+tower] : tower === "undefined")) &&
      (!verdict || [defect.state, defect.change].includes(verdict)) &&
      (limits.cards !== PRINTED.cards || verdict || isOpen(defect)) &&
      +defect.score.toFixed(2) >= score &&
      (!text || [defect.id, ...defect.marks.map(({ shot }) => shot.file)].some((name) => name.toLowerCase().includes(text))),
  );
}

/** Ask again only when the server has more edits. */
async function learnScores() {
  if (learned.after === link.number) return;
  const after = (learned.after = link.number);
  learned.note = ", learning…";
  const scores = await fetch(`scores?run=${report.run}`)
    .then((response) => (response.ok ? response.json() : undefined))
    .catch(() => undefined);
  if (after !== learned.after) return; // a later question is under way
  learned.scores = new Map(Object.entries(scores ?? {}));
  learned.note = learned.scores.size ? " by the verdicts so far" : " by the model's scores alone";
  if (!viewer.open) renderCards(allDefects());
  if (!scores) learned.after = -1;
}

/** The server has taken more edits, which may change the order. */
function followVerdicts() {
  if (filter("order").value && !viewer.open) renderCards(allDefects());
}

/** @type {(defects: Defect[]) => Defect[]} */
function likeliestFirst(defects) {
  /** @param {Defect} defect */
  const likelihood = (defect) => (isSettled(defect) ? -1 : (learned.scores.get(defect.id) ?? defect.score));
  learnScores();
  return defects.toSorted((a, b) => likelihood(b) - likelihood(a));
}

/** @type {(select: HTMLElement, kept: number, labels: string[]) => void} */
function offerClasses(select, kept, labels) {
  const offered = [...select.querySelectorAll("option")].slice(kept).map(({ value }) => value);
  for (const label of labels) if (!offered.includes(label)) select.append(new Option(capital(label), label));
}

/**
 * @template T
 * @param {keyof Limits} name
 * @param {T[]} items
 * @param {(item: T, index: number) => Node} toNode
 */
function fill(name, items, toNode) {
  $(name).replaceChildren(...items.slice(0, limits[name]).map(toNode));
  const left = items.length - limits[name];
  Object.assign($(`more-${name}`), { hidden: left <= 0, textContent: `Show more (${number(Math.max(0, left))} left)` });
}

/** @type {(standing: Defect[], blank: number) => void} */
function renderTiles(standing, blank) {
  /** @type {(value: number, name: string, detail: string, tone?: string) => HTMLElement} */
  const tile = (value, name, detail, tone = "") =>
    element("div", { class: "tile" }, element("b", { class: value ? tone : "" }, number(value)), name, element("small", {}, detail));
  /** @param {string} status */
  const having = (status) => report.towers.filter((tower) => tower.status === status).length;
  const byLabel = report.classes.flatMap((label) => {
    const n = standing.filter((defect) => defect.label === label).length;
    return n ? `${number(n)} ${label}` : [];
  });
  const [places, frames] = [`${capital(report.place)}s`, flown.filter((shot) => shot.seconds !== undefined).length];
  const towerTiles = [
    tile(having("defects"), `${places} to visit`, `of ${number(report.towers.length)}`, "defects"),
    tile(having("not-inspected"), `${places} not inspected`, "no photo, or no string examined", "not-inspected"),
    ...(having("partly-inspected") ? [tile(having("partly-inspected"), `${places} partly inspected`, "fewer strings seen than listed", "not-inspected")] : []),
    tile(having("no-findings"), `${places} with no findings`, "in the photos taken", "no-findings"),
  ];
  const skipped = report.skipped.filter(({ kind }) => kind === "unreadable").length;
  const gapTile = tile(blank + skipped, "Files not inspected", `${number(blank)} with no string examined, ${number(skipped)} skipped`, "not-inspected");
  $("tiles").replaceChildren(
    ...(report.towers.length ? towerTiles : []),
    tile(standing.length, "Open defects", byLabel.join(", "), "defects"),
    tile(flown.length - frames, "Photos examined", frames ? `and ${count(frames, "video frame")}` : ""),
    blank + skipped ? pressable(gapTile, () => $("gaps-panel").scrollIntoView({ block: "center" })) : gapTile,
  );
}

/** @type {(place: Place, index: number) => HTMLElement} */
function towerRow(place, index) {
  const [worst] = place.defects;
  const result = capital(worst ? worst.label : place.status.replace("-", " "));
  const urgency = worst && severityOf(worst).urgency;
  const details = worst ? [urgency === "urgent" ? urgency : `${urgency} urgency`, worst.state, place.leftOut] : [reasonOf(place)];
  const status = element("span", { class: place.status }, element("i", { class: `mark ${place.status}` }), result);
  const row = element(
    "tr",
    {},
    element("td", {}, worst && place.at && String(index + 1)),
    element("td", {}, element("span", { class: "name" }, place.id), element("small", { class: "at" }, place.at && degrees(place.at))),
    element("td", {}, status, " ", element("small", {}, [changeOf(place), ...details].filter(Boolean).join(", "))),
    element("td", { class: "n wide" }, place.defects.length > 0 && number(place.defects.length)),
    element("td", { class: "n wide" }, number(place.photos)),
    element("td", { class: "n wide" }, place.at && place.shots.length > 0 && seenText(place)),
    element("td", { class: "checked no-findings" }, isChecked(place) && "✓"),
  );
  if (place.shots.length) return pressable(row, () => openPlace(place));
  return worst ? pressable(row, () => openDefects(worst, place.defects)) : row;
}

/** @param {Place} place */
function seenText(place) {
  const seen = stringsSeen(place);
  return place.strings && seen <= place.strings ? `${seen} of ${place.strings}` : `≥ ${seen}`;
}

/** @param {Defect} defect */
function card(defect) {
  const { place, counted, label, score, change, note, state } = defect;
  const [mark] = counted;
  const evidence = counted.length > 1 ? `${counted.length} sightings` : shotName(mark.shot);
  const at = place.at ?? mark.shot.at;
  const title = `${capital(label)} ${counted.every((each) => each.origin.score === null) ? "(drawn)" : score.toFixed(2)}`;
  const text = element(
    "div",
    {},
    element("p", {}, element("b", {}, title), element("b", {}, place.at && place.id)),
    element("p", {}, capital([defect.kind, whereText(defect)].filter(Boolean).join(", "))),
    element("p", { class: "quiet" }, [idText(defect), evidence, change ?? (!counted.some(isCurrent) && "from an earlier run")].filter(Boolean).join(" · ")),
    note && element("p", { class: "remark", dir: "auto" }, note),
    at && element("p", { class: "quiet paper" }, degrees(at)),
  );
  return pressable(element("article", { class: `card ${state}` }, cropFigure(mark), badge(defect), text), () => openDefects(defect));
}

/** @param {{what: string, why: () => string, shot?: Shot}} gap */
function gapRow({ what, why, shot }) {
  const row = element(
    "tr",
    {},
    element("td", {}, shot && element("img", { src: pictureOf(shot), alt: "" })),
    element("td", { class: "name" }, what),
    element("td", {}, capital(why())),
    element("td", { class: "with-towers" }, shot?.place.at && shot.place.id),
  );
  return shot ? pressable(row, () => openPlace(shot.place, shot)) : row;
}

/** A photo that cannot clear a tower, or one frame of a video of which no frame can. */
function blankShots() {
  const inspected = new Set(flown.filter(clears).map(({ file }) => file));
  return [...new Map(flown.filter(({ file }) => !inspected.has(file)).map((shot) => [shot.file, shot])).values()];
}

function renderOverview() {
  const defects = allDefects();
  const blank = blankShots();
  ranked = rankPlaces(defects);
  renderTiles(defects.filter(isOpen), blank.length);
  fill("towers", ranked, towerRow);
  plot(ranked.filter((place) => place.at), defects.filter(isOpen).flatMap(({ counted }) => counted));
  offerClasses(filter("label"), 1, report.classes.filter((label) => label !== report.stringClass));
  renderCards(defects);
  const gaps = [
    ...report.skipped.filter(({ kind }) => kind === "unreadable").map(({ file, cause }) => ({ what: file, why: () => `Skipped: ${cause}` })),
    ...blank.map((shot) => ({ what: shot.file, why: () => unexamined([shot]), shot })),
    ...ranked.filter((each) => each.at && each.evidence !== "no-findings").map((each) => ({ what: each.id, why: () => reasonOf(each) })),
    ...report.skipped.filter(({ kind }) => kind !== "unreadable").map(({ file, cause }) => ({ what: file, why: () => `Set aside: ${cause}` })),
  ];
  fill("gaps", gaps, gapRow);
  $("gaps-panel").hidden = !gaps.length;
  renderProgress(defects);
}

/** @param {Defect[]} defects the worst first */
function renderCards(defects) {
  const isLearning = !!filter("order").value && limits.cards !== PRINTED.cards;
  listed = applyFilters(isLearning ? likeliestFirst(defects) : defects);
  fill("cards", listed, card);
  const all = listed.length === defects.length;
  const closed = listed.filter((defect) => !isOpen(defect)).length;
  const total = all || limits.cards === PRINTED.cards ? number(listed.length) : `${number(listed.length)} of ${number(defects.length)}`;
  $("shown").textContent = `${total}${closed ? ` with ${number(closed)} closed` : ""}, ${isLearning ? `likeliest first${learned.note}` : "worst first"}`;
  $("print-limit").textContent = listed.length > limits.cards ? `The worst ${limits.cards} are printed; defects.csv has all.` : "";
  Object.assign($("empty"), { hidden: listed.length > 0, textContent: all ? "The model found no defect." : "No defect passes the filters." });
  field("start").disabled = !listed.length;
}

/** @param {Defect[]} defects */
function renderProgress(defects) {
  const places = ranked.filter((place) => place.shots.length);
  const [settled, checked] = [defects.filter(isSettled).length, places.filter(isChecked).length];
  const disputed = defects.filter(({ state }) => state === "disputed").length;
  const waiting = rerun.finished ? "Inspected again" : rerun.underWay ? "Being inspected again" : "";
  const complete = settled === defects.length && checked === places.length && places.length > 0 && !waiting;
  const noun = batches.length ? "group" : report.place;
  const parts = [
    `${number(settled)} of ${count(defects.length, "defect")} reviewed`,
    `${number(checked)} of ${count(places.length, noun)} checked`,
  ];
  const stale = rerun.finished && viewer.open && "Inspected again: close this to see the new results";
  const textContent = complete ? "The review is complete" : stale || [waiting, ...parts].filter(Boolean).join(" · ");
  for (const node of document.querySelectorAll(".progress")) {
    Object.assign(node, { textContent, className: `progress ${complete ? "complete" : waiting && "waiting"}` });
  }
  $("rerun").hidden = !waiting;
  $("rerun").textContent = rerun.finished
    ? "This flight was inspected again. Reload the page to see the new results. Your edits are kept."
    : "An inspection of this folder is under way, or was interrupted. Its new photos will show here once it has finished.";
  $("disputes").hidden = !disputed;
  $("dispute-count").textContent = `Reviewers disagree on ${count(disputed, "defect")}. Each stays on the list until someone settles it.`;
  $("other-runs").hidden = !fromOtherRuns;
  showSaving();
}
