// The summary and the three lists. Each list holds only its first rows, which keeps a large report quick.

const filters = $("filters").elements;
const STEPS = { cards: 60, towers: 200, gaps: 20 };
const PRINTED = { cards: 500, towers: Infinity, gaps: 1000 };
let limits = { ...STEPS };
let listed = []; // the findings that pass the filters

function applyFilters() {
  const [label, tower, verdict] = [filters.label.value, filters.tower.value, filters.verdict.value];
  const [score, text] = [filters.score.valueAsNumber, filters.text.value.trim().toLowerCase()];
  filters.least.value = `≥ ${score.toFixed(2)}`;
  listed = findings.filter(
    (finding) =>
      (!label || finding.label === label) &&
      (!tower || towerKey(finding.shot.tower) === tower) &&
      (!verdict || (finding.verdict ?? "unreviewed") === verdict) &&
      finding.score >= score &&
      finding.shot.file.toLowerCase().includes(text),
  );
}

const towerKey = (id) => (id === null ? "none" : `=${id}`);

function chooseTower(tower) {
  if (![...filters.tower.options].some((option) => option.value === towerKey(tower.id))) return;
  filters.tower.value = filters.tower.value === towerKey(tower.id) ? "" : towerKey(tower.id);
  render();
  if (filters.tower.value) $("findings-section").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function pressable(node, action) {
  node.tabIndex = 0;
  node.onclick = action;
  node.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    action();
  };
  return node;
}

function fill(name, body, items, toNode) {
  body.replaceChildren(...items.slice(0, limits[name]).map(toNode));
  const left = items.length - limits[name];
  Object.assign($(`more-${name}`), { hidden: left <= 0, textContent: `Show more (${number(Math.max(0, left))} left)` });
}

function renderTiles(towers) {
  const tile = (value, name, detail, tone = "") =>
    element("div", { class: "tile" }, element("b", { class: value ? tone : "" }, number(value)), name, element("small", {}, detail));
  const having = (status) => towers.filter((tower) => tower.status === status).length;
  const standing = findings.filter((finding) => finding.verdict !== "rejected");
  const byLabel = report.thresholds.map(([label]) => [standing.filter((finding) => finding.label === label).length, label]);
  const [blank, skipped] = [report.notInspected.length, report.skipped.length];
  const towerTiles = [
    tile(having("defects"), "Towers to visit", `of ${number(towers.length)} listed`, "defects"),
    tile(having("not-inspected"), "Towers not inspected", "no photo, or no string examined", "not-inspected"),
    tile(having("no-findings"), "Towers with no findings", "in the photos taken", "no-findings"),
  ];
  const gapTile = tile(blank + skipped, "Files not inspected", `${number(blank)} with no string examined, ${number(skipped)} skipped`, "not-inspected");
  $("tiles").replaceChildren(
    ...(towers.length ? towerTiles : []),
    tile(standing.length, "Findings", byLabel.filter(([n]) => n).map(([n, label]) => `${number(n)} ${label}`).join(", "), "defects"),
    tile(report.photoCount, "Photos examined", report.frameCount ? `and ${count(report.frameCount, "video frame")}` : ""),
    blank + skipped ? pressable(gapTile, () => $("gaps").scrollIntoView({ block: "center" })) : gapTile,
  );
}

function towerRow(tower, index) {
  const { worst, status } = tower;
  const [result, detail] = worst
    ? [capital(worst.label), `${worst.score.toFixed(2)}${worst.verdict ? ", confirmed" : ""}`]
    : [status === "no-findings" ? "No findings" : "Not inspected", tower.why ?? ""];
  const row = element(
    "tr",
    { class: filters.tower.value === towerKey(tower.id) ? "chosen" : "" },
    element("td", {}, worst ? String(index + 1) : ""),
    element("td", { class: "name" }, tower.id),
    element("td", {}, element("span", { class: status }, element("i", { class: `mark ${status}` }), result), " ", element("small", {}, detail)),
    element("td", { class: "paper" }, degrees(tower.at)),
    element("td", { class: "n" }, tower.count ? number(tower.count) : ""),
    element("td", { class: "n" }, number(tower.photos)),
  );
  return worst ? pressable(row, () => chooseTower(tower)) : row;
}

function card(finding, index) {
  const { shot } = finding;
  const title = element("span", {}, element("b", {}, capital(finding.label)), ` ${finding.score.toFixed(2)}`);
  const text = element(
    "div",
    {},
    element("p", {}, title, element("b", {}, shot.tower ?? "")),
    element("p", { class: "quiet", title: shot.file }, element("span", {}, shotName(shot).split("/").slice(-2).join("/"))),
    shot.at && element("p", { class: "quiet paper" }, `${degrees(shot.at)} (${shot.of})`),
  );
  const node = element("article", { class: `card ${finding.verdict ?? ""}` }, cropFigure(finding), badge(finding), text);
  return pressable(node, () => openViewer(index));
}

function gapRow({ what, why, tower = null, shot }) {
  const thumbnail = shot?.seconds === null ? element("img", { src: `${shot.picture}.jpg`, alt: "" }) : null;
  return element(
    "tr",
    {},
    element("td", {}, thumbnail),
    element("td", { class: "name" }, shot ? element("a", { href: shot.original, target: "_blank" }, what) : what),
    element("td", {}, why),
    element("td", { class: "with-towers" }, tower),
  );
}

function render() {
  const towers = rankTowers();
  applyFilters();
  renderTiles(towers);
  fill("towers", $("towers"), towers, towerRow);
  plot(towers, filters.tower.value.slice(1));

  fill("cards", $("cards"), listed, card);
  const all = listed.length === findings.length;
  const rejected = listed.filter((finding) => finding.verdict === "rejected").length;
  const total = `${all ? "" : `${number(listed.length)} of `}${number(findings.length)}`;
  $("shown").textContent = `${total}${rejected ? ` with ${number(rejected)} rejected` : ""}, worst first`;
  $("print-limit").textContent = listed.length > limits.cards ? `The worst ${limits.cards} are printed; findings.csv has all.` : "";
  Object.assign($("empty"), { hidden: listed.length > 0, textContent: all ? "The model found no defect." : "No finding passes the filters." });
  $("start").disabled = !listed.length;

  const gaps = [
    ...report.skipped.map(({ file, cause }) => ({ what: file, why: `Skipped: ${cause}` })),
    ...report.notInspected.map((n) => report.shots[n]).map((shot) => ({ what: shot.file, why: capital(shot.why), tower: shot.tower, shot })),
    ...towers.filter((each) => each.status === "not-inspected").map((each) => ({ what: `Tower ${each.id}`, why: capital(each.why) })),
  ];
  fill("gaps", $("gap-rows"), gaps, gapRow);
  $("gaps").hidden = !gaps.length;
  renderProgress();
}

function renderProgress() {
  const judged = findings.filter((finding) => finding.verdict).length;
  $("progress").textContent = findings.length ? `${number(judged)} of ${number(findings.length)} reviewed` : "";
  $("save").disabled = !judged && !unsaved;
  for (const id of ["save", "viewer-save"]) $(id).classList.toggle("primary", unsaved);
}
