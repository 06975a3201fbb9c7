// The review itself: one tower's sheet of strings, or one photo, with a key for everything.

const viewer = /** @type {HTMLDialogElement} */ ($("viewer"));
const TILES = 120; // of the sheet, at a time
const FILM = 12; // thumbnails on each side of the photo
const DOUBLE_TAP = 400; // milliseconds

/**
 * `walk` holds the findings that the arrows go through, as they stood when it began. Without it they go through photos.
 * @type {{shot: Shot, mark?: Mark, walk?: Mark[], step: number, sheet: boolean, tiles: number, since: number, label: string}}
 */
const now = { shot: report.shots[0], step: 0, sheet: false, tiles: TILES, since: 0, label: report.grades[0]?.[0] ?? report.stringClass };

const placesWithPhotos = () => ranked.filter((place) => place.shots.length);
/** @param {Shot} shot */
const marksOf = (shot) => shot.boxes.filter((mark) => !mark.gone);

/** @type {(shot: Shot, mark?: Mark, region?: Corners, sheet?: boolean) => void} */
function go(shot, mark, region, sheet = false) {
  saveNote();
  if (!viewer.open) viewer.showModal();
  if (shot.place !== now.shot.place) now.tiles = TILES;
  Object.assign(now, { shot, mark, sheet, since: performance.now() });
  stage.state.drawing = false;
  $("hint").textContent = "";
  renderWorkspace(region);
  $("sheet").scrollTop = 0;
  viewer.focus();
}

/** @type {(place: Place, shot?: Shot) => void} */
function openPlace(place, shot) {
  now.walk = undefined;
  go(shot ?? place.shots[0], undefined, wholeOf(shot ?? place.shots[0]), !shot);
}

/** @param {Mark} mark one of those listed */
function openFindings(mark) {
  Object.assign(now, { walk: listed, step: listed.indexOf(mark) });
  go(mark.shot, mark, wholeOf(mark.shot));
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
  if (walk?.[now.step + by]) {
    const mark = walk[(now.step += by)];
    go(mark.shot, mark, wholeOf(mark.shot));
  } else if (walk) hint(`This is the ${by > 0 ? "last" : "first"} finding of the list.`);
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

/** @param {Changes} set */
function edit(set) {
  if (!now.mark || now.sheet) return false;
  change(now.mark, set);
  if (now.mark.gone) now.mark = undefined;
  redraw();
  return true;
}

/** @param {string} verdict */
function judge(verdict) {
  const { mark, walk } = now;
  saveNote();
  // Settling a disagreement also settles the class, as it is shown.
  if (!stage.state.shown || !edit(mark?.verdict === "disputed" ? { verdict, label: mark.label } : { verdict })) return;
  if (walk?.[now.step] === mark) step(1);
}

/** @type {(box: Corners, isNew: boolean) => void} */
function boxDragged(box, isNew) {
  if (isNew) choose(addBox(now.shot, now.label, box));
  else edit({ box });
  redraw();
}

/** @param {string} label */
function relabel(label) {
  if (edit({ label, verdict: "confirmed" }) && label !== report.stringClass) now.label = label;
}

function saveNote() {
  const { value } = field("note");
  if (now.mark && field("note").dataset.dirty && value !== (now.mark.note ?? "")) change(now.mark, { note: value });
  delete field("note").dataset.dirty;
}

/** @type {<T>(items: T[], item: T) => T} */
const after = (items, item) => items[(items.indexOf(item) + 1) % items.length];

/** Each button's id, with its keys and its action. @type {Record<string, [string[], () => unknown]>} */
const ACTIONS = {
  confirm: [["c"], () => judge("confirmed")],
  reject: [["x", "Delete", "Backspace"], () => judge("rejected")],
  clear: [["u"], () => edit({ verdict: null })],
  check: [["k"], () => {
    const { place } = now.shot;
    const wanted = !isChecked(place);
    check(place, wanted);
    redraw();
    if (wanted && !now.walk) stepPlace(1);
  }],
  undo: [["z"], () => {
    saveNote();
    const undone = undo();
    const shot = shotByKey.get(undone?.photo ?? "");
    const mark = shot && marksOf(shot).find((each) => each.edits?.includes(/** @type {Edit} */ (undone)));
    if (mark && now.walk?.includes(mark)) now.step = now.walk.indexOf(mark);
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
/** The keys that stand for a field. @type {Record<string, () => unknown>} */
const FIELD_KEYS = {
  l: () => now.mark && relabel(after(report.classes.filter((label) => label !== report.stringClass), now.mark.label)),
  p: () => edit({ priority: after([null, "high", "urgent", "low"], now.mark?.priority ?? null) }),
  n: () => field("note").focus(),
};
const EDITING = ["confirm", "reject", "clear", "check"];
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
  document.addEventListener("keydown", (event) => {
    if (!viewer.open || event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "z")) return;
    if (event.target === $("note") || event.target instanceof HTMLSelectElement) {
      if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey || event.target !== $("note"))) return;
      event.preventDefault();
      return viewer.focus();
    }
    if (now.sheet && ["ArrowUp", "ArrowDown"].includes(event.key) && $("sheet").scrollHeight > $("sheet").clientHeight) {
      event.preventDefault();
      return $("sheet").scrollBy(0, PANS[event.key][1] * $("sheet").clientHeight);
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const pan = event.shiftKey && PANS[key] && (() => stage.pan(...PANS[key]));
    const action = pan || FIELD_KEYS[key] || Object.values(ACTIONS).find(([keys]) => keys.includes(key))?.[1];
    if (!action) return;
    event.preventDefault();
    // A key held down must not judge findings that nobody has seen.
    if (!event.repeat || PANS[key] || "+=-".includes(key)) action();
  });
  for (const label of report.classes) $("label").append(new Option(capital(label), label));
  $("label").onchange = () => (relabel(field("label").value), viewer.focus());
  $("priority").onchange = () => (edit({ priority: field("priority").value || null }), viewer.focus());
  $("note").oninput = () => ($("note").dataset.dirty = "yes");
  $("note").onblur = () => (saveNote(), showSaving());
  addEventListener("pagehide", saveNote);
  $("more-tiles").onclick = () => {
    now.tiles += TILES;
    renderSheet();
  };
  viewer.onclose = () => {
    saveNote();
    renderOverview();
    const [list, index] = now.walk ? ["cards", listed.indexOf(now.walk[now.step])] : ["towers", ranked.indexOf(now.shot.place)];
    /** @type {HTMLElement | undefined} */ ($(list).children[index])?.focus();
  };
}
