// The review itself: one tower's sheet of strings, or one photo, with a key for everything.

const viewer = /** @type {HTMLDialogElement} */ ($("viewer"));
const TILES = 120; // of the sheet, at a time
const FILM = 12; // thumbnails on each side of the photo
const DOUBLE_TAP = 400; // milliseconds

/**
 * `walk` holds a sighting of each defect that the arrows go through, as they stood when it began. Without it they go
 * through photos. `muted` keeps letters that were meant as a note from running as commands.
 * @type {{shot: Shot, mark?: Mark, walk?: Mark[], step: number, sheet: boolean, tiles: number, since: number, label: string, merging?: boolean, muted?: boolean, fromSheet?: boolean, noteOver?: Set<string>}}
 */
const now = { shot: report.shots[0], step: 0, sheet: false, tiles: TILES, since: 0, label: report.grades[0]?.[0] ?? report.stringClass };
const typedIn = new Set(); // the fields of counts that are not saved yet
let depth = history.state?.depth ?? 0; // of this page's entries in the browser's history

const placesWithPhotos = () => ranked.filter((place) => place.shots.length);
/** @param {Shot} shot */
const marksOf = (shot) => shot.boxes.filter((mark) => !mark.gone);

/** @type {(shot: Shot, mark?: Mark, region?: Corners, sheet?: boolean) => void} */
function go(shot, mark, region, sheet = false) {
  saveNote();
  saveCounts();
  if (!viewer.open) {
    now.fromSheet = false;
    viewer.showModal();
  }
  now.fromSheet ||= sheet;
  if (shot.place !== now.shot.place) now.tiles = TILES;
  Object.assign(now, { shot, mark, sheet, since: performance.now(), merging: false, muted: false });
  stage.abandon();
  // The browser's Back needs an entry for each step that it is to take.
  while (depth < (now.fromSheet && !sheet ? 2 : 1)) history.pushState({ depth: ++depth }, "");
  $("hint").textContent = "";
  renderWorkspace(region);
  $("sheet").scrollTop = 0;
  viewer.focus();
}

/** @type {(place: Place, shot?: Shot) => void} */
function openPlace(place, shot) {
  if (!shot && !place.shots.length) return hint(`This flight has no photo of this ${report.place}.`);
  now.walk = undefined;
  go(shot ?? place.shots[0], undefined, wholeOf(shot ?? place.shots[0]), !shot);
}

/** @type {(defect: Defect, among?: Defect[]) => void} */
function openDefects(defect, among = listed) {
  Object.assign(now, { walk: among.map(({ counted }) => counted[0]), step: among.indexOf(defect) });
  show(defect.counted[0]);
}

/** @param {Mark} mark */
function show(mark) {
  go(mark.shot, mark.gone ? undefined : mark, wholeOf(mark.shot));
}

/** The boxes that a verdict is for: all of the chosen defect, unless the chosen box was rejected on its own. */
function targets() {
  const { mark } = now;
  const counted = mark?.defect ? defectOf(mark).counted : [];
  if (!mark || now.sheet) return [];
  return counted.includes(findingOf(mark)) ? [mark, ...counted.filter((each) => each !== findingOf(mark))] : [mark];
}

/** Through the chosen defect's sightings. */
function stepSighting() {
  if (now.mark?.defect) show(after(defectOf(now.mark).marks, findingOf(now.mark)));
}

/** @param {Mark | undefined} mark */
function choose(mark) {
  go(now.shot, mark);
}

/** @param {string} text */
function hint(text) {
  $("hint").textContent = text;
}

/** @param {number} by */
function stepPlace(by) {
  const places = placesWithPhotos();
  const next = places[places.indexOf(now.shot.place) + by];
  if (next) openPlace(next);
  else hint(`This is the ${by > 0 ? "last" : "first"} ${report.place}.`);
}

/** @param {number} by */
function step(by) {
  const { walk, shot, sheet } = now;
  const { shots } = shot.place;
  if (walk) {
    let next = now.step + by;
    while (walk[next]?.defect && walk[next].defect === walk[now.step].defect) next += by; // merged since
    if (walk[next]) show(walk[(now.step = next)]);
    else hint(`This is the ${by > 0 ? "last" : "first"} defect of the list.`);
  } else if (shot.kept) openPlace(shot.place);
  else if (sheet && by > 0) openPlace(shot.place, shots[0]);
  else if (!sheet && shots[shots.indexOf(shot) + by]) openPlace(shot.place, shots[shots.indexOf(shot) + by]);
  else if (!sheet && by < 0) openPlace(shot.place);
  else if (by < 0 || isChecked(shot.place)) stepPlace(by);
  else hint("That was its last photo. K marks it as checked and goes on; ] goes on without.");
}

/**
 * Through every string and defect of the tower, each one enlarged. A photo with no box is shown whole.
 * @param {number} by
 */
function stepBox(by) {
  const [marks, { shots }] = [marksOf(now.shot), now.shot.place];
  const at = now.mark ? marks.indexOf(now.mark) : by > 0 ? -1 : 0;
  const shot = marks[at + by] ? now.shot : shots[shots.indexOf(now.shot) + by];
  if (!shot) return hint(`That was the ${by > 0 ? "last" : "first"} box of this ${report.place}.`);
  const mark = marks[at + by] ?? marksOf(shot).at(by > 0 ? 0 : -1);
  now.walk = undefined;
  go(shot, mark, mark ? regionOf(mark) : wholeOf(shot));
}

/** @type {(set: Changes, marks?: Mark[]) => boolean} */
function edit(set, marks = targets()) {
  if (!marks.length) return false;
  change(marks, set);
  if (set.box || set.label) now.mark = joinFinding(marks[0]);
  redraw();
  return true;
}

/** @param {string} verdict */
function judge(verdict) {
  const { mark, walk } = now;
  if (!mark || !stage.state.shown || (verdict === "repaired" && !mark.defect)) return;
  saveNote();
  const isNext = walk?.[now.step] === mark || (mark.defect && walk?.[now.step].defect === mark.defect);
  // Settling a disagreement also settles the class, as it is shown.
  const label = mark.defect ? defectOf(mark).label : mark.label;
  if (!edit(stateOf(mark) === "disputed" ? { verdict, label } : { verdict })) return;
  if (stateOf(mark) === "disputed") hint("Someone else drew this, so it is now disputed. Delete it again to overrule them.");
  else if (isNext) step(1);
}

/** @param {Mark} mark */
function splitOff(mark) {
  const rest = mark.defect ? defectOf(mark).marks.filter((each) => each !== findingOf(mark)) : [];
  if (!rest.length) return;
  saveNote();
  split(mark);
  now.walk?.splice(now.step, 1, rest[0], mark);
  show(rest[0]);
  redraw();
  hint("That sighting is now a defect of its own.");
}

/** @type {(box: Corners, isNew: boolean) => void} */
function boxDragged(box, isNew) {
  if (isNew) choose(addBox(now.shot, now.label, box));
  else edit({ box }, targets().slice(0, 1));
  redraw();
}

/** @param {string} label */
function relabel(label) {
  if (edit({ label, verdict: "confirmed" }) && label !== report.stringClass) now.label = label;
}

/** A note overrules only what was there when its first letter was typed. */
function saveNote() {
  const [{ value }, { mark, noteOver }] = [field("note"), now];
  now.noteOver = undefined;
  if (mark && noteOver && value !== noteOf(mark)) change(targets(), { note: value }, noteOver);
}

/** @param {Mark} mark */
const noteOf = (mark) => (mark.defect ? defectOf(mark).note : (mark.opinion.note ?? ""));

function saveCounts() {
  const [disc, discs, lost] = ["disc", "discs", "lost"].map(field);
  if (typedIn.delete(lost) && lost.reportValidity()) edit({ lost: lost.value ? lost.valueAsNumber : null });
  if (![typedIn.delete(disc), typedIn.delete(discs)].includes(true)) return;
  const valid = disc.checkValidity() && discs.checkValidity();
  hint("");
  if (valid && !disc.value && !discs.value) edit({ disc: null });
  else if (valid && disc.valueAsNumber <= discs.valueAsNumber) edit({ disc: [disc.valueAsNumber, discs.valueAsNumber] });
  else hint(disc.value && discs.value ? "Not saved: count from 1, up to the number of discs in the string." : "Not saved until both numbers are there.");
}

/** @param {boolean} checked */
function check(checked) {
  const { place } = now.shot;
  if (checked !== isChecked(place) && place.shots.length) changePlace(place, { checked });
  redraw();
  if (checked && !now.walk) stepPlace(1);
}

/** Leave a field, or stop drawing or merging. Return whether there was anything to leave. */
function leaveMode() {
  const wasBusy = stage.abandon() || now.muted || now.merging || isTyping();
  hint("");
  saveCounts();
  viewer.focus();
  now.muted = now.merging = false;
  renderWorkspace();
  return wasBusy;
}

/** From a photo to the sheet that led to it, and from there to the overview. */
function goBack() {
  if (now.fromSheet && !now.sheet) openPlace(now.shot.place);
  else viewer.close();
}

const isTyping = () => !!document.activeElement?.matches("#viewer :is(textarea, select, input)");

/** A key that writes no Latin letter or sign, as in Russian, stands for what a US keyboard has there. @param {KeyboardEvent} event */
function keyOf({ key, code }) {
  const signs = /** @type {Record<string, string>} */ ({ BracketLeft: "[", BracketRight: "]", Digit0: "0", Minus: "-", Equal: "=" });
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  if (key !== "Dead" && /^[A-Z]\w+$/.test(key)) return key; // a name, such as ArrowLeft
  return signs[code] ?? (code.startsWith("Key") && !/\p{Script=Latin}/u.test(key) ? code.slice(3).toLowerCase() : key);
}

/** @param {KeyboardEvent} event */
function keyPressed(event) {
  const key = keyOf(event);
  const withAlt = /^[[\]]$/.test(event.key) && !event.metaKey; // many layouts need AltGr or Option for these
  if (!viewer.open || event.defaultPrevented || event.isComposing) return;
  if (!withAlt && (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z"))) return;
  if (key === "Escape") {
    event.preventDefault();
    return leaveMode() || viewer.close();
  }
  if (isTyping()) return;
  if (now.muted && (key.length === 1 || key === "Enter")) return event.preventDefault();
  if (now.sheet && ["ArrowUp", "ArrowDown"].includes(key) && $("sheet").scrollHeight > $("sheet").clientHeight) {
    event.preventDefault();
    return $("sheet").scrollBy(0, PANS[key][1] * $("sheet").clientHeight);
  }
  const pan = event.shiftKey && PANS[key] && (() => stage.pan(...PANS[key]));
  const action = pan || FIELD_KEYS[key] || Object.values(ACTIONS).find(([keys]) => keys.includes(key))?.[1];
  if (!action) return;
  event.preventDefault();
  // A key held down must not judge findings that nobody has seen.
  if (!event.repeat || PANS[key] || "+=-".includes(key)) action();
}

/** @type {<T>(items: T[], item: T) => T} */
const after = (items, item) => items[(items.indexOf(item) + 1) % items.length];

/** Each button's id, with its keys and its action. @type {Record<string, [string[], () => unknown]>} */
const ACTIONS = {
  confirm: [["c"], () => judge("confirmed")],
  reject: [["x"], () => judge("rejected")],
  repaired: [["r"], () => judge("repaired")],
  merge: [["m"], () => {
    now.merging = !now.merging;
    renderWorkspace();
  }],
  "all-strings": [[], () => {
    changePlace(now.shot.place, { strings: now.shot.place.strings ?? 0 });
    rankPlaces(allDefects());
    redraw();
  }],
  clear: [["u"], () => edit({ verdict: null })],
  check: [[], () => check(!isChecked(now.shot.place))],
  undo: [["z"], () => {
    saveNote();
    const undone = undo();
    const shot = shotByKey.get(undone?.photo ?? "");
    const mark = shot && marksOf(shot).find((each) => each.edits?.includes(/** @type {Edit} */ (undone)));
    const place = now.walk?.findIndex((each) => each === mark || (each.defect && each.defect === mark?.defect)) ?? -1;
    if (place >= 0) now.step = place;
    if (shot) go(shot, mark, undefined, !undone?.origin);
    redraw();
    hint(undone ? "Undone." : "There is nothing of yours to undo on this page.");
  }],
  previous: [["ArrowLeft"], () => step(-1)],
  next: [["ArrowRight"], () => step(1)],
  "previous-box": [["ArrowUp"], () => stepBox(-1)],
  "next-box": [["ArrowDown"], () => stepBox(1)],
  "previous-place": [["[", "PageUp"], () => stepPlace(-1)],
  "next-place": [["]", "PageDown"], () => stepPlace(1)],
  "show-sheet": [["g"], () => openPlace(now.shot.place, now.sheet ? now.shot : undefined)],
  "show-boxes": [["b"], () => {
    stage.state.boxes = !stage.state.boxes;
    renderWorkspace();
  }],
  draw: [["d"], () => {
    stage.state.drawing = !stage.state.drawing && !now.sheet;
    stage.state.boxes = true;
    renderWorkspace();
    hint(stage.state.drawing ? "Drag around the defect." : "");
  }],
  closer: [["+", "="], () => stage.zoom(1.6)],
  further: [["-"], () => stage.zoom(1 / 1.6)],
  whole: [["0"], () => stage.fit(wholeOf(now.shot))],
  actual: [["f"], () => stage.actualSize()],
  "viewer-save": [["s"], () => download()],
  close: [[], () => viewer.close()],
};
/** The keys that stand for no button. @type {Record<string, () => unknown>} */
const FIELD_KEYS = {
  l: () => now.mark && relabel(after(report.classes.filter((label) => label !== report.stringClass), now.mark.label)),
  p: () => edit({ priority: after([null, "high", "urgent", "normal", "low"], field("priority").value || null) }),
  n: () => {
    now.muted = !targets().length;
    if (now.muted) hint("A note belongs to a box, so choose one first. Letters do nothing until you do, or press Esc.");
    else field("note").focus();
  },
  k: () => check(true),
  v: stepSighting,
};
const EDITING = ["confirm", "reject", "repaired", "clear", "check"];
/** @type {Record<string, Point>} */
const PANS = { ArrowLeft: [-0.3, 0], ArrowRight: [0.3, 0], ArrowUp: [0, -0.3], ArrowDown: [0, 0.3] };

function startWorkspace() {
  for (const [id, [, action]] of Object.entries(ACTIONS)) {
    $(id).onclick = (event) => {
      // The second click of a double-click falls on whatever the first one brought up, which nobody has seen.
      const touched = event instanceof PointerEvent && event.pointerType === "touch";
      const hasty = event.detail > 1 || (touched && performance.now() - now.since < DOUBLE_TAP);
      if (!(hasty && EDITING.includes(id))) action();
    };
  }
  document.addEventListener("keydown", keyPressed);
  addEventListener("popstate", ({ state }) => {
    const isBack = (state?.depth ?? 0) < depth;
    depth = state?.depth ?? 0;
    if (!isBack) return;
    if (!viewer.open) history.back(); // the entry was left over
    else if (stage.state.drawing || now.merging) go(now.shot, now.mark);
    else goBack();
  });
  viewer.oncancel = (event) => (event.preventDefault(), leaveMode() || goBack()); // a phone's Back
  $("label").onchange = () => {
    const typed = field("label").value || prompt("What kind of defect is it? For example rust, or nest")?.trim().slice(0, 60);
    if (typed) relabel(report.classes.find((label) => label.toLowerCase() === typed.toLowerCase()) ?? typed);
    else renderWorkspace();
    viewer.focus();
  };
  $("counts").oninput = ({ target }) => typedIn.add(target);
  $("counts").onchange = saveCounts;
  $("priority").onchange = () => (edit({ priority: field("priority").value || null }), viewer.focus());
  $("note").oninput = () => (now.noteOver ??= new Set($("note").dataset.over?.split("\n")));
  $("note").onblur = () => (saveNote(), showSaving());
  addEventListener("pagehide", saveNote);
  $("evidence").onwheel = ({ deltaY }) => $("evidence").scrollBy(deltaY, 0);
  $("more-tiles").onclick = () => {
    now.tiles += TILES;
    renderSheet();
  };
  viewer.onclose = () => {
    saveNote();
    renderOverview();
    const [list, index] = now.walk ? ["cards", listed.findIndex(({ id }) => id === now.walk?.[now.step].defect)] : ["towers", ranked.indexOf(now.shot.place)];
    /** @type {HTMLElement | undefined} */ ($(list).children[index])?.focus();
  };
}
