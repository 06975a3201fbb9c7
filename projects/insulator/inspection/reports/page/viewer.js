// One finding at a time: the photo with its boxes, the defect enlarged, and a key for each verdict.

let viewed = 0; // an index into `listed`, which stays as it is while the viewer is open

function openViewer(index) {
  show(index);
  $("viewer").showModal();
  $("viewer").focus();
}

function show(index) {
  viewed = Math.max(0, Math.min(index, listed.length - 1));
  const finding = listed[viewed];
  $("viewer-title").textContent = `${capital(finding.label)} ${finding.score.toFixed(2)}`;
  $("viewer-place").textContent = `${number(viewed + 1)} of ${number(listed.length)}`;
  $("viewer-photo").replaceChildren(photoFigure(finding));
  $("viewer-zoom").replaceChildren(element("div", { class: finding.verdict ?? "" }, cropFigure(finding), badge(finding)));
  $("confirm").setAttribute("aria-pressed", finding.verdict === "confirmed");
  $("reject").setAttribute("aria-pressed", finding.verdict === "rejected");
  const known = facts(finding).filter(([, value]) => value);
  $("viewer-facts").replaceChildren(...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  $("sharpen").hidden = finding.shot.seconds !== null;
  $("sharpen").replaceChildren("Full resolution ", element("kbd", {}, "F"));
}

// On request only: the next card in the same slot would hold another photo under the same name.
function sharpen() {
  const { shot } = listed[viewed];
  const original = picture(shot.original, wholeOf(shot));
  original.onerror = () => {
    original.remove();
    $("sharpen").textContent = "Original not found";
  };
  $("viewer-zoom").querySelector("rect").before(original);
  $("sharpen").textContent = "From the original file";
}

function facts({ shot, string, sightings }) {
  const angles = ["yaw", "pitch", "roll"].flatMap((name, i) => (shot.gimbal[i] === null ? [] : `${name} ${shot.gimbal[i]}°`));
  const whose = shot.of === "target" ? "of the target, by rangefinder" : "of the drone";
  return [
    ["Tower", shot.tower ?? (report.towers.length ? `none within ${report.towerDistance} m` : null)],
    [shot.seconds === null ? "Photo" : "Video", element("a", { href: shot.original, target: "_blank" }, shotName(shot))],
    ["Seen in", shot.seconds !== null && count(sightings, "frame")],
    ["String", string ? `${string} of ${shot.strings.length}` : "none found around it"],
    ["Taken", shot.time && clock(shot.time)],
    ["Position", shot.at ? `${degrees(shot.at)} (${whose})` : "none recorded"],
    ["Height", shot.height !== null && `${shot.height} m above take-off`],
    ["Gimbal", angles.join(", ")],
  ];
}

function judge(verdict) {
  setVerdict(listed[viewed], verdict);
  renderProgress();
  show(viewed + (verdict ? 1 : 0));
}

const viewerActions = {
  confirm: () => judge("confirmed"),
  reject: () => judge("rejected"),
  clear: () => judge(null),
  previous: () => show(viewed - 1),
  next: () => show(viewed + 1),
  sharpen: () => $("sharpen").hidden || sharpen(),
  close: () => $("viewer").close(),
  "viewer-save": () => save(),
};
const KEYS = { c: "confirm", x: "reject", u: "clear", f: "sharpen", arrowleft: "previous", arrowright: "next", s: "viewer-save" };

for (const [id, action] of Object.entries(viewerActions)) $(id).onclick = action;

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!$("viewer").open || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key held down must not judge findings that nobody has seen.
  if (!event.repeat || action === "previous" || action === "next") viewerActions[action]();
});

$("viewer").onclose = () => {
  const last = listed[viewed];
  render();
  $("cards").children[listed.indexOf(last)]?.focus();
};
