// What is set once, and the page's buttons.

function save() {
  saveVerdicts();
  $("saved").hidden = false;
  renderProgress();
}

function setLimits(wanted) {
  limits = { ...wanted };
  render();
}

const period = report.period && [...new Set(report.period.map(clock))].join(" to ");
const thresholds = report.thresholds.map(([label, least]) => `${label} ${+least.toFixed(3)}`).join(", ");
document.title = `${report.folder}: insulator inspection`;
document.body.classList.toggle("no-towers", !report.towers.length);
$("subtitle").textContent = [report.folder, period && `flown ${period}`].filter(Boolean).join(" · ");
$("method").textContent = `Insulator ${report.version} with ${report.model}. Least scores: ${thresholds}. A score is the model's confidence, from 0 to 1.`;
$("folder").textContent = report.folder;
$("notes").append(...report.notes.map((note) => element("p", { class: "note" }, note)));
$("towers-panel").hidden = !report.towers.length;
$("overview").hidden = $("towers-panel").hidden && $("plot-panel").hidden;

for (const label of new Set(findings.map((finding) => finding.label))) filters.label.add(new Option(capital(label), label));
const byName = new Intl.Collator("en", { numeric: true }).compare;
for (const id of [...new Set(findings.map((finding) => finding.shot.tower))].sort(byName)) {
  filters.tower.add(new Option(id ?? "No tower", towerKey(id)));
}

$("filters").oninput = () => setLimits({ ...limits, cards: STEPS.cards });
$("filters").onsubmit = (event) => event.preventDefault();
for (const name in STEPS) $(`more-${name}`).onclick = () => setLimits({ ...limits, [name]: 2 * limits[name] });
$("start").onclick = () => openViewer(Math.max(0, listed.findIndex((finding) => !finding.verdict)));
$("save").onclick = save;

$("print").onclick = async () => {
  setLimits(PRINTED);
  await Promise.allSettled([...document.querySelectorAll("image, img")].map((image) => image.decode()));
  print();
};
addEventListener("beforeprint", () => limits.cards === PRINTED.cards || setLimits(PRINTED));
addEventListener("afterprint", () => setLimits(STEPS));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

render();
