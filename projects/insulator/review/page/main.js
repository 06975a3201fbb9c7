// What is set once, and the overview's buttons.

let counting = 0;

/** After an edit, whoever made it. The overview waits while the review covers it. */
function redraw() {
  if (!viewer.open) return renderOverview();
  if (now.mark?.gone) now.mark = undefined;
  renderWorkspace();
  showSaving();
  clearTimeout(counting); // it goes over the whole flight, so it waits for a pause
  counting = setTimeout(() => renderProgress(unranked()), report.shots.length > 1000 ? 500 : 0);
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
  $("subtitle").textContent = [report.folder, period && `flown ${period}`, report.order].filter(Boolean).join(" · ");
  $("method").textContent = `Insulator ${report.version} with ${report.model}. Least scores: ${thresholds}. A score is the model's confidence, from 0 to 1.`;
  $("folder").textContent = report.folder;
  const orders = servedTo ? ["work_order.pdf", "work_order.xlsx"] : report.orders;
  $("orders").append(...orders.map((href) => element("a", { href, target: "_blank" }, href.split(".").at(-1)?.toUpperCase())));
  if (!orders.length) $("orders").append(element("span", { class: "quiet" }, "written by ", element("code", {}, "insulator review")));
  $("notes").append(...report.notes.map((note) => element("p", { class: "note" }, note)));
  for (const node of document.querySelectorAll(".place-word")) node.textContent = capital(report.place);
}

function startOverview() {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const pictured = new Set(report.shots.flatMap(({ tower }) => tower ?? []));
  for (const number of [...pictured].sort((a, b) => byName(report.towers[a].id, report.towers[b].id))) {
    filter("tower").append(new Option(report.towers[number].id, String(number)));
  }
  if (batches.length) filter("tower").append(new Option(`No ${report.place}`, "undefined"));
  $("filters").oninput = () => {
    limits.cards = STEPS.cards;
    renderCards(allDefects());
  };
  $("filters").onsubmit = (event) => event.preventDefault();
  for (const name of /** @type {(keyof Limits)[]} */ (Object.keys(STEPS))) {
    $(`more-${name}`).onclick = () => setLimits({ ...limits, [name]: 2 * limits[name] });
  }
  $("start").onclick = () => openDefects(listed.find((defect) => !isSettled(defect)) ?? listed[0]);
  $("tour").onclick = () => openPlace(placesWithPhotos().find((place) => !isChecked(place)) ?? placesWithPhotos()[0]);
  $("tour").hidden = !flown.length;
  $("settle").onclick = () => {
    /** @type {HTMLFormElement} */ ($("filters")).reset();
    filter("verdict").value = "disputed";
    renderOverview();
    openDefects(listed[0]);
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
