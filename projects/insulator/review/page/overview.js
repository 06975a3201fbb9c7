// The summary and the three lists. Each list holds only its first rows, which keeps a large report quick.

/** @typedef {{cards: number, towers: number, gaps: number}} Limits */
/** @type {Limits} */
const STEPS = { cards: 60, towers: 100, gaps: 20 };
/** @type {Limits} */
const PRINTED = { cards: 500, towers: Infinity, gaps: 1000 };
let limits = { ...STEPS };
/** @type {Mark[]} */
let listed = []; // the findings that pass the filters
/** @type {Place[]} */
let ranked = [];

/** @param {string} name */
const filter = (name) => /** @type {HTMLInputElement} */ (document.querySelector(`#filters [name=${name}]`));

/** @param {Mark[]} findings */
function applyFilters(findings) {
  const [label, tower, verdict] = ["label", "tower", "verdict"].map((name) => filter(name).value);
  const [score, text] = [filter("score").valueAsNumber, filter("text").value.trim().toLowerCase()];
  filter("least").value = `≥ ${score.toFixed(2)}`;
  return findings.filter(
    (mark) =>
      (!label || mark.label === label) &&
      (!tower || String(mark.shot.tower) === tower) &&
      (!verdict || (mark.verdict ?? "unreviewed") === verdict) &&
      (limits.cards !== PRINTED.cards || stands(mark)) &&
      scoreOf(mark) >= score &&
      (!text || mark.shot.file.toLowerCase().includes(text)),
  );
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

/** @type {(standing: Mark[], blank: number) => void} */
function renderTiles(standing, blank) {
  /** @type {(value: number, name: string, detail: string, tone?: string) => HTMLElement} */
  const tile = (value, name, detail, tone = "") =>
    element("div", { class: "tile" }, element("b", { class: value ? tone : "" }, number(value)), name, element("small", {}, detail));
  /** @param {string} status */
  const having = (status) => report.towers.filter((tower) => tower.status === status).length;
  const byLabel = report.classes.flatMap((label) => {
    const n = standing.filter((mark) => mark.label === label).length;
    return n ? `${number(n)} ${label}` : [];
  });
  const [places, frames] = [`${capital(report.place)}s`, report.shots.filter((shot) => shot.seconds !== undefined).length];
  const towerTiles = [
    tile(having("defects"), `${places} to visit`, `of ${number(report.towers.length)}`, "defects"),
    tile(having("not-inspected"), `${places} not inspected`, "no photo, or no string examined", "not-inspected"),
    tile(having("no-findings"), `${places} with no findings`, "in the photos taken", "no-findings"),
  ];
  const skipped = report.skipped.filter(({ kind }) => kind === "unreadable").length;
  const gapTile = tile(blank + skipped, "Files not inspected", `${number(blank)} with no string examined, ${number(skipped)} skipped`, "not-inspected");
  $("tiles").replaceChildren(
    ...(report.towers.length ? towerTiles : []),
    tile(standing.length, "Findings", byLabel.join(", "), "defects"),
    tile(report.shots.length - frames, "Photos examined", frames ? `and ${count(frames, "video frame")}` : ""),
    blank + skipped ? pressable(gapTile, () => $("gaps-panel").scrollIntoView({ block: "center" })) : gapTile,
  );
}

/** @type {(place: Place, index: number) => HTMLElement} */
function towerRow(place, index) {
  const [worst] = place.findings;
  const result = worst ? capital(worst.label) : place.status === "no-findings" ? "No findings" : "Not inspected";
  const details = worst ? [worst.origin.score?.toFixed(2), worst.verdict, worst.priority, place.leftOut] : [reasonOf(place)];
  const status = element("span", { class: place.status }, element("i", { class: `mark ${place.status}` }), result);
  const row = element(
    "tr",
    {},
    element("td", {}, worst && place.at && String(index + 1)),
    element("td", {}, element("span", { class: "name" }, place.id), element("small", { class: "at" }, place.at && degrees(place.at))),
    element("td", {}, status, " ", element("small", {}, [changeOf(place), ...details].filter(Boolean).join(", "))),
    element("td", { class: "n wide" }, place.findings.length > 0 && number(place.findings.length)),
    element("td", { class: "n wide" }, number(place.photos)),
    element("td", { class: "checked no-findings" }, isChecked(place) && "✓"),
  );
  return place.shots.length ? pressable(row, () => openPlace(place)) : row;
}

/** @param {Mark} mark */
function card(mark) {
  const { shot } = mark;
  const text = element(
    "div",
    {},
    element("p", {}, element("b", {}, markTitle(mark)), element("b", {}, shot.place.at && shot.place.id)),
    element("p", { class: "quiet" }, shotName(shot)),
    mark.note && element("p", { class: "remark" }, mark.note),
    shot.at && element("p", { class: "quiet paper" }, degrees(shot.at)),
  );
  return pressable(element("article", { class: `card ${mark.verdict ?? ""}` }, cropFigure(mark), badge(mark), text), () => openFindings(mark));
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
  const inspected = new Set(report.shots.filter(clears).map(({ file }) => file));
  return [...new Map(report.shots.filter(({ file }) => !inspected.has(file)).map((shot) => [shot.file, shot])).values()];
}

function renderOverview() {
  const findings = allFindings().sort(worseFirst);
  const blank = blankShots();
  ranked = rankPlaces(findings);
  renderTiles(findings.filter(stands), blank.length);
  fill("towers", ranked, towerRow);
  plot(ranked.filter((place) => place.at), findings.filter(stands));
  renderCards(findings);
  const gaps = [
    ...report.skipped.filter(({ kind }) => kind === "unreadable").map(({ file, cause }) => ({ what: file, why: () => `Skipped: ${cause}` })),
    ...blank.map((shot) => ({ what: shot.file, why: () => unexamined([shot]), shot })),
    ...ranked.filter((each) => each.at && each.status === "not-inspected").map((each) => ({ what: each.id, why: () => reasonOf(each) })),
    ...report.skipped.filter(({ kind }) => kind !== "unreadable").map(({ file, cause }) => ({ what: file, why: () => `Set aside: ${cause}` })),
  ];
  fill("gaps", gaps, gapRow);
  $("gaps-panel").hidden = !gaps.length;
  renderProgress(findings);
}

/** @param {Mark[]} findings the worst first */
function renderCards(findings) {
  listed = applyFilters(findings);
  fill("cards", listed, card);
  const all = listed.length === findings.length;
  const rejected = listed.filter((mark) => !stands(mark)).length;
  const total = `${all || limits.cards === PRINTED.cards ? "" : `${number(listed.length)} of `}${number(limits.cards === PRINTED.cards ? listed.length : findings.length)}`;
  $("shown").textContent = `${total}${rejected ? ` with ${number(rejected)} rejected` : ""}, worst first`;
  $("print-limit").textContent = listed.length > limits.cards ? `The worst ${limits.cards} are printed; findings.csv has all.` : "";
  Object.assign($("empty"), { hidden: listed.length > 0, textContent: all ? "The model found no defect." : "No finding passes the filters." });
  field("start").disabled = !listed.length;
}

/** @param {Mark[]} findings */
function renderProgress(findings) {
  const places = ranked.filter((place) => place.shots.length);
  const [settled, checked] = [findings.filter(isSettled).length, places.filter(isChecked).length];
  const disputed = findings.filter((mark) => mark.verdict === "disputed").length;
  const complete = settled === findings.length && checked === places.length && places.length > 0;
  const noun = batches.length ? "group" : report.place;
  const parts = [
    `${number(settled)} of ${count(findings.length, "finding")} reviewed`,
    `${number(checked)} of ${count(places.length, noun)} checked`,
  ];
  for (const node of document.querySelectorAll(".progress")) {
    Object.assign(node, { textContent: complete ? "The review is complete" : parts.join(" · "), className: `progress ${complete ? "complete" : ""}` });
  }
  $("disputes").hidden = !disputed;
  $("dispute-count").textContent = `Reviewers disagree on ${count(disputed, "finding")}. Each stays on the list until someone settles it.`;
  $("other-runs").hidden = !fromOtherRuns;
  showSaving();
}
