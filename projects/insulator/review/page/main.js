// What is set once, and the overview's buttons.

let counting = 0;

/** After an edit, whoever made it. The overview waits while the review covers it. */
function redraw() {
  if (!viewer.open) return renderOverview();
  if (now.mark?.gone) now.mark = undefined;
  renderWorkspace();
  showSaving();
  clearTimeout(counting); // it goes over the whole flight, so it waits for a pause
  counting = setTimeout(() => renderProgress(allFindings()), report.shots.length > 1000 ? 500 : 0);
}

/** @param {Limits} wanted */
function setLimits(wanted) {
  limits = { ...wanted };
  renderOverview();
}

function describeFlight() {
  const period = [...new Set(report.period.map(clock))].join(" to ");
  const thresholds = report.thresholds.map(([label, least]) => `${label} ${+least.toFixed(3)}`).join(", ");
  document.title = `${report.folder}: insulator inspection`;
  document.body.classList.toggle("no-towers", !report.towers.length);
  document.body.classList.toggle("served", !!servedTo);
  $("subtitle").textContent = [report.folder, period && `flown ${period}`].filter(Boolean).join(" · ");
  $("method").textContent = `Insulator ${report.version} with ${report.model}. Least scores: ${thresholds}. A score is the model's confidence, from 0 to 1.`;
  $("folder").textContent = report.folder;
  $("notes").append(...report.notes.map((note) => element("p", { class: "note" }, note)));
  for (const node of document.querySelectorAll(".place-word")) node.textContent = capital(report.place);
}

function startOverview() {
  for (const label of report.classes) if (label !== report.stringClass) filter("label").append(new Option(capital(label), label));
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  for (const place of report.towers.filter(({ shots }) => shots.length).sort((a, b) => byName(a.id, b.id))) {
    filter("tower").append(new Option(place.id, String(place.shots[0].tower)));
  }
  if (batches.length) filter("tower").append(new Option(`No ${report.place}`, "undefined"));
  $("filters").oninput = () => {
    limits.cards = STEPS.cards;
    renderCards(allFindings().sort(worseFirst));
  };
  $("filters").onsubmit = (event) => event.preventDefault();
  for (const name of /** @type {(keyof Limits)[]} */ (Object.keys(STEPS))) {
    $(`more-${name}`).onclick = () => setLimits({ ...limits, [name]: 2 * limits[name] });
  }
  $("start").onclick = () => openFindings(listed.find((mark) => !isSettled(mark)) ?? listed[0]);
  $("tour").onclick = () => openPlace(placesWithPhotos().find((place) => !isChecked(place)) ?? placesWithPhotos()[0]);
  $("tour").hidden = !report.shots.length;
  $("settle").onclick = () => {
    /** @type {HTMLFormElement} */ ($("filters")).reset();
    filter("verdict").value = "disputed";
    renderOverview();
    openFindings(listed[0]);
  };
  $("save").onclick = download;
  $("print").onclick = async () => {
    setLimits(PRINTED);
    await Promise.allSettled([...document.querySelectorAll("main image, main img")].map((image) => /** @type {HTMLImageElement} */ (image).decode()));
    print();
  };
  addEventListener("beforeprint", () => limits.cards === PRINTED.cards || setLimits(PRINTED));
  addEventListener("afterprint", () => setLimits(STEPS));
}

describeFlight();
startStore();
startOverview();
startWorkspace();
renderOverview();
