// What the review shows around the photo: the tower's heading and sheet, the strip of photos, and the chosen box.

/** @param {Corners} [region] of the photo, to bring into view */
function renderWorkspace(region) {
  const { shot, mark, walk, sheet } = now;
  const { place } = shot;
  const [places, index] = [placesWithPhotos(), place.shots.indexOf(shot)];
  viewer.classList.toggle("on-sheet", sheet);
  $("place-name").textContent = place.id;
  $("place-facts").textContent = [
    place.at && degrees(place.at),
    place.shots.length > 0 && `${number(places.indexOf(place) + 1)} of ${number(places.length)}`,
    isChecked(place) && `checked by ${[...new Set(place.shots.flatMap((each) => each.checkedBy ?? []))].join(", ")}`,
  ].filter(Boolean).join(" · ");
  $("viewer-place").textContent = walk
    ? `Defect ${number(now.step + 1)} of ${number(walk.length)}`
    : sheet ? count(place.shots.length, "photo") : shot.kept ? "An earlier photo" : `Photo ${number(index + 1)} of ${number(place.shots.length)}`;
  const pressed = { check: isChecked(place), "show-sheet": sheet, "show-boxes": stage.state.boxes, draw: stage.state.drawing };
  const state = mark && stateOf(mark);
  const verdicts = { confirm: state === "confirmed", reject: state === "rejected", repaired: state === "repaired", merge: !!now.merging };
  for (const [id, on] of Object.entries({ ...pressed, ...verdicts })) $(id).setAttribute("aria-pressed", String(on));
  $("check-word").textContent = isChecked(place) ? "Checked" : "Mark as checked";
  field("undo").disabled = !undoable.length;
  $("all-strings").hidden = !sheet || place.evidence !== "partly-inspected";
  $("all-strings").textContent = `I count all ${place.strings} strings in these photos`;
  renderMark(sheet ? undefined : mark);
  if (sheet) renderSheet();
  else stage.show(shot, mark?.shot === shot ? mark : undefined, region);
  renderFilm(index);
  const known = (sheet ? placeFacts(place) : shotFacts(shot, mark)).filter(([, value]) => value);
  $("viewer-facts").replaceChildren(...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const upcoming = walk?.[now.step + 1]?.shot ?? place.shots[index + 1];
  if (upcoming) new Image().src = pictureOf(upcoming);
}

/** Every string of the tower, turned to lie level, and every photo in which none was found. */
function renderSheet() {
  const entries = now.shot.place.shots.flatMap((shot) => {
    const strings = shot.boxes.filter((mark) => isString(mark) && stands(mark));
    return (strings.length ? strings : [undefined]).map((mark) => ({ shot, mark }));
  });
  const tiles = entries.slice(0, now.tiles).map(({ shot, mark }) => {
    const region = mark ? regionOf(mark) : wholeOf(shot);
    const [width, height] = [region[2] - region[0], region[3] - region[1]];
    const turned = !!mark && height > width;
    const defects = stage.state.boxes ? shot.boxes.filter((each) => isDefect(each) && stands(each)) : [];
    const pictures = [picture(pictureOf(shot), wholeOf(shot)), mark && cropOf(mark)];
    const figure = drawing(region, shotName(shot), turned, ...pictures, ...defects.flatMap((each) => outline(each.box, `defect ${stateOf(each)}`)));
    const warning = mark ? mark.opinion.verdict !== "confirmed" && mark.why : "no string found";
    const caption = element("figcaption", {}, shotName(shot).split("/").at(-1), warning && element("b", {}, ` ${warning}`));
    const tile = element("figure", { style: `--aspect: ${turned ? height / width : width / height}` }, figure, caption);
    return pressable(tile, (event) => {
      const inverse = figure.querySelector("g")?.getScreenCTM()?.inverse();
      const { x, y } = event instanceof MouseEvent ? new DOMPoint(event.clientX, event.clientY).matrixTransform(inverse) : { x: NaN, y: NaN };
      go(shot, defects.find((each) => holds(each.box, [x, y])) ?? mark, region);
    });
  });
  $("tiles-of-strings").replaceChildren(...tiles);
  const left = entries.length - tiles.length;
  Object.assign($("more-tiles"), { hidden: !left, textContent: `Show more (${number(left)} left)` });
}

/** @param {number} index of the photo that is shown */
function renderFilm(index) {
  const { place } = now.shot;
  const first = Math.max(0, index - FILM);
  const frames = place.shots.slice(first, first + 2 * FILM + 1).map((shot) => {
    const classes = [shot === now.shot && !now.sheet && "current", shot.boxes.some((mark) => isDefect(mark) && stands(mark)) && "flagged"];
    const frame = element("img", { src: pictureOf(shot), alt: shotName(shot), title: shotName(shot), class: classes.filter(Boolean).join(" ") });
    frame.onclick = () => openPlace(place, shot);
    return frame;
  });
  $("film").replaceChildren(...frames);
  $("film").scrollLeft = (frames[index - first]?.offsetLeft ?? 0) - $("film").clientWidth / 2;
}

/** @param {Mark | undefined} mark */
function renderMark(mark) {
  const defect = mark?.defect ? defectOf(mark) : undefined;
  $("mark").hidden = !mark;
  $("no-mark").hidden = !!mark;
  viewer.classList.toggle("on-defect", !!defect);
  if (!mark) return;
  const [marks, label] = [targets(), defect?.label ?? mark.label];
  $("viewer-title").replaceChildren(capital(label), element("small", {}, defect ? idText(defect) : scoreText(mark)));
  $("viewer-zoom").replaceChildren(cropFigure(mark), (defect && badge(defect)) ?? "");
  $("reject-word").textContent = mark.missed || !defect ? "Delete" : "Reject";
  offerClasses($("classes"), 0, report.classes);
  field("label").value = label;
  field("note").placeholder = defect ? "" : "Set an urgency too, to put this string on the work order";
  field("priority").value = (defect ?? mark.opinion).priority ?? "";
  if (!now.noteOver) {
    field("note").value = noteOf(mark);
    $("note").dataset.over = marks.flatMap(({ edits = [] }) => edits.map(({ id }) => id)).join("\n");
  }
  if (defect) renderDefect(defect, mark);
  const clashes = new Set(marks.flatMap(({ edits = [] }) => clashing(edits)).map(stepOf));
  const steps = new Map(marks.flatMap(({ edits = [] }) => inForce(edits)).sort(inOrder).map((edit) => [stepOf(edit), edit]));
  const history = [...steps].reverse().map(([step, edit]) => {
    const when = edit.time && `, ${new Date(edit.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
    return element("li", { class: clashes.has(step) ? "clash" : "" }, element("b", {}, edit.author), ` ${deeds(edit)}`, element("small", {}, when));
  });
  $("history").replaceChildren(...history);
}

/** @type {(defect: Defect, chosen: Mark) => void} */
function renderDefect(defect, chosen) {
  const counts = { disc: defect.disc?.[0], discs: defect.disc?.[1], lost: defect.kind && defect.lost };
  const isCounting = document.activeElement?.matches("#counts input");
  for (const [id, value] of isCounting ? [] : Object.entries(counts)) field(id).value = String(value ?? "");
  /** @type {(title: string, figures: Child[]) => Child} */
  const section = (title, figures) => figures.some(Boolean) && element("section", {}, element("h3", {}, title), element("div", {}, ...figures));
  /** @type {(picture: Child, caption: Child[], action: () => void, kind?: string) => HTMLElement} */
  const figure = (picture, caption, action, kind = "") => pressable(element("figure", { class: kind }, picture, element("figcaption", {}, ...caption)), action);
  /** @param {Shot} shot */
  const nameOf = (shot) => [shotName(shot).split("/").at(-1), shot.flight].filter(Boolean).join(" of ");

  /** @param {Mark} mark */
  function sighting(mark) {
    const button = defect.marks.length > 1 && element("button", { class: "split", title: "This sighting shows something else" }, "Split off");
    if (button) button.onclick = (event) => (event.stopPropagation(), event.detail > 1 || splitOff(mark));
    const kind = `sighting ${mark === findingOf(chosen) ? "current" : ""} ${stands(mark) ? "" : "rejected"}`;
    return figure(cropFigure(mark), [`${nameOf(mark.shot)}, ${scoreText(mark)}`, button], () => show(mark), kind);
  }

  /** @param {[string, Corners | undefined]} look */
  function newPhoto([key, region]) {
    const shot = shotByKey.get(key);
    const part = shot && drawing(region ?? wholeOf(shot), shotName(shot), false, picture(pictureOf(shot), wholeOf(shot)));
    return shot && figure(part, [nameOf(shot)], () => go(shot, now.mark, region ?? wholeOf(shot)), `look ${shot === now.shot ? "current" : ""}`);
  }

  /** @param {Defect} other */
  function candidate(other) {
    const caption = [idText(other), other.state !== "suspected" && other.state, whereText(other)].filter(Boolean).join(", ");
    return figure(cropFigure(other.counted[0]), [caption], () => (merge(defect, other), (now.merging = false), redraw()), "candidate");
  }

  const level = now.mark?.level ? now.mark : defect.counted.find((mark) => mark.level);
  const missed = defect.change === "not seen again";
  /** @type {[string, Corners | undefined][]} */
  const looks = defect.where?.looks ?? (missed ? defect.place.shots.slice(0, 2 * FILM).map(({ key }) => [key, undefined]) : []);
  const others = now.merging ? allDefects().filter((other) => other !== defect && other.place === defect.place && other.state !== "rejected") : [];
  const sections = now.merging
    ? [section("Choose the defect that is the same as this one", others.slice(0, TILES).map(candidate)) || section("Merge", [`This ${report.place} has no other defect.`])]
    : [
        section("The whole string", [level?.level && pressable(element("img", { src: level.level, alt: "The whole string, level" }), () => go(level.shot, level, regionOf(stringOf(level) ?? level)))]),
        missed && section(defect.where?.looks ? "This flight's photos of the place" : `This flight's photos of the ${report.place}`, looks.map(newPhoto)),
        section(count(defect.marks.length, "sighting"), defect.marks.slice(0, TILES).map(sighting)),
      ];
  $("evidence").replaceChildren(...sections.flatMap((each) => each || []));
}

/** One step makes an edit of each sighting. @param {Edit} edit */
const stepOf = (edit) => `${edit.time} ${edit.author} ${deeds(edit)}`;

/** @param {Edit} edit */
function deeds(edit) {
  const { set = {} } = edit;
  if (isDrawn(edit) && set.verdict === "confirmed" && !edit.replaces?.length) return "drew it";
  return [
    set.verdict !== undefined && (set.verdict === "repaired" ? "marked it as repaired" : `${set.verdict ?? "cleared"} it`),
    set.label && `called it ${set.label}`,
    set.box && "moved it",
    set.note !== undefined && "wrote the note",
    set.priority !== undefined && (set.priority ? `made it ${set.priority}` : "left its urgency to the table"),
    set.disc !== undefined && (set.disc ? `counted it as disc ${set.disc.join(" of ")}` : "withdrew the count"),
    set.lost !== undefined && (set.lost === null ? "withdrew the count" : `counted ${count(set.lost, "missing disc")}`),
    set.defect && Object.keys(set).length === 1 && "merged or split it",
  ].filter(Boolean).join(" and ");
}

/** @type {(place: Place) => [string, Child][]} */
function placeFacts(place) {
  const defects = new Set(place.shots.flatMap((shot) => shot.boxes).filter((mark) => mark.defect).map(defectOf).filter(isOpen));
  return [
    ["Open defects in these photos", defects.size ? number(defects.size) : "none"],
    ["Strings seen", place.at && seenText(place)],
    ["Since last flight", changeOf(place)],
    ["Left out", reasonOf(place)],
    ["From the list", place.details?.map((each) => each.join(": ")).join(", ")],
  ];
}

/** @type {(defect: Defect) => [string, Child][]} */
function defectFacts(defect) {
  const { lost, urgency } = severityOf(defect);
  const why = defect.priority ? "as a reviewer set it" : `for ${count(lost, "disc")} lost in its string`;
  return [
    ["Urgency", `${urgency}, ${why}`],
    ["Damage", defect.kind === "missing" ? `${count(defect.lost, "disc")} missing` : defect.kind],
    ["Where", whereText(defect)],
    ["Since last flight", defect.change],
    ["Model", !defect.change && !defect.counted.some(isCurrent) && "an earlier run found this, and the last one did not"],
    ["At the place of", defect.where?.after && `${defect.where.after}, which was marked as repaired`],
  ];
}

/** @type {(shot: Shot, mark?: Mark) => [string, Child][]} */
function shotFacts(shot, mark) {
  const angles = [shot.heading !== undefined && `heading ${shot.heading.toFixed(0)}°`, shot.pitch !== undefined && `pitch ${Math.round(shot.pitch)}°`];
  const whose = shot.aimed ? "of the target, by rangefinder" : "of the drone";
  return [
    ...(mark?.defect ? defectFacts(defectOf(mark)) : []),
    [shot.seconds === undefined ? "Photo" : "Video", shotName(shot)],
    ["From", shot.kept && (shot.flight ?? "an earlier run")],
    ["Same shot as", shot.twin],
    ["May show", shot.rival !== undefined && `${report.towers[shot.rival].id}, as the rangefinder and the drone disagree`],
    ["Seen in", mark?.group && count(trackOf(mark).length, shot.seconds === undefined ? "file" : "frame")],
    ["Strings", !shot.kept && unexamined([shot])],
    ["Taken", shot.time && clock(shot.time)],
    ["Position", shot.at ? `${degrees(shot.at)} (${whose})` : "none recorded"],
    ["Drone", shot.height !== undefined && `${shot.height} m above take-off`],
    ["Camera", angles.filter(Boolean).join(", ")],
  ];
}
