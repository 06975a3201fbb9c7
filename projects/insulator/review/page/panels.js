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
    `${number(places.indexOf(place) + 1)} of ${number(places.length)}`,
    isChecked(place) && `checked by ${[...new Set(place.shots.flatMap((each) => each.checkedBy ?? []))].join(", ")}`,
  ].filter(Boolean).join(" · ");
  $("viewer-place").textContent = walk
    ? `Finding ${number(now.step + 1)} of ${number(walk.length)}`
    : sheet ? count(place.shots.length, "photo") : `Photo ${number(index + 1)} of ${number(place.shots.length)}`;
  const pressed = { check: isChecked(place), "show-sheet": sheet, "show-boxes": stage.state.boxes, draw: stage.state.drawing };
  const verdicts = { confirm: mark?.verdict === "confirmed", reject: mark?.verdict === "rejected" };
  for (const [id, on] of Object.entries({ ...pressed, ...verdicts })) $(id).setAttribute("aria-pressed", String(on));
  $("check-word").textContent = isChecked(place) ? "Checked" : "Mark as checked";
  field("undo").disabled = !undoable.length;
  if (sheet) renderSheet();
  else stage.show(shot, mark, region);
  renderFilm(index);
  renderMark(sheet ? undefined : mark);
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
    const figure = drawing(region, shotName(shot), turned, ...pictures, ...defects.flatMap((each) => outline(each.box, `defect ${each.verdict ?? ""}`)));
    const warning = mark ? mark.verdict !== "confirmed" && mark.why : "no string found";
    const caption = element("figcaption", {}, shotName(shot).split("/").at(-1), warning && element("b", {}, ` ${warning}`));
    const tile = element("figure", { style: `--aspect: ${turned ? height / width : width / height}` }, figure, caption);
    return pressable(tile, () => go(shot, mark, region));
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
  $("film").scrollLeft = frames[index - first].offsetLeft - $("film").clientWidth / 2;
}

/** @param {Mark | undefined} mark */
function renderMark(mark) {
  $("mark").hidden = !mark;
  $("no-mark").hidden = !!mark;
  if (!mark) return;
  $("viewer-title").textContent = markTitle(mark);
  $("viewer-zoom").replaceChildren(cropFigure(mark), badge(mark) ?? "");
  $("reject-word").textContent = mark.missed || isString(mark) ? "Delete" : "Reject";
  field("label").value = mark.label;
  field("priority").value = mark.priority ?? "";
  if (!field("note").dataset.dirty) field("note").value = mark.note ?? "";
  const standing = new Set([...latest(mark.edits ?? [], "verdict"), ...latest(mark.edits ?? [], "label")]);
  const history = inForce(mark.edits ?? []).reverse().map((edit) => {
    const when = edit.time && `, ${new Date(edit.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
    const clashes = mark.verdict === "disputed" && standing.has(edit);
    return element("li", { class: clashes ? "clash" : "" }, element("b", {}, edit.author), ` ${deeds(edit)}`, element("small", {}, when));
  });
  $("history").replaceChildren(...history);
}

/** @param {Edit} edit */
function deeds({ set = {} }) {
  return [
    set.verdict !== undefined && `${set.verdict ?? "cleared"} it`,
    set.label && `called it ${set.label}`,
    set.box && "moved it",
    set.note !== undefined && "wrote the note",
    set.priority !== undefined && `made it ${set.priority ?? "normal"}`,
  ].filter(Boolean).join(" and ");
}

/** @type {(place: Place) => [string, Child][]} */
function placeFacts(place) {
  const findings = new Set(place.shots.flatMap((shot) => shot.boxes).filter((mark) => isDefect(mark) && stands(mark)).map((mark) => mark.group ?? mark));
  return [
    ["Findings", findings.size ? number(findings.size) : "none"],
    ["Since last flight", changeOf(place)],
    ["Left out", reasonOf(place)],
  ];
}

/** @type {(shot: Shot, mark?: Mark) => [string, Child][]} */
function shotFacts(shot, mark) {
  const angles = ["yaw", "pitch", "roll"].flatMap((name, i) => (typeof shot.gimbal?.[i] === "number" ? `${name} ${shot.gimbal[i]}°` : []));
  const whose = shot.aimed ? "of the target, by rangefinder" : "of the drone";
  return [
    [shot.seconds === undefined ? "Photo" : "Video", shotName(shot)],
    ["Same shot as", shot.twin],
    ["May show", shot.rival !== undefined && `${report.towers[shot.rival].id}, as the rangefinder and the drone disagree`],
    ["Seen in", mark?.group && count(sightingsOf(mark).length, shot.seconds === undefined ? "file" : "frame")],
    ["Model", mark?.missed && mark.origin.score !== null && "an earlier run found this, and the last one did not"],
    ["Strings", unexamined([shot])],
    ["Taken", shot.time && clock(shot.time)],
    ["Position", shot.at ? `${degrees(shot.at)} (${whose})` : "none recorded"],
    ["Height", shot.height !== undefined && `${shot.height} m above take-off`],
    ["Gimbal", angles.join(", ")],
  ];
}
