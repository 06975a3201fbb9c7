// The log of edits, and what it comes to for each box, by the same rules as review/folding.py.

/** @typedef {{label: string, box: Corners, score: number | null}} FirstBox */
/** @typedef {{verdict?: string | null, label?: string, note?: string, priority?: string | null, defect?: string, disc?: number[] | null, lost?: number | null}} Opinion */
/** @typedef {Opinion & {box?: Corners, checked?: boolean, strings?: number}} Changes */
/**
 * @typedef {object} Edit
 * @property {string} id
 * @property {string} author
 * @property {string} time
 * @property {string} photo
 * @property {string} file
 * @property {FirstBox} [origin]
 * @property {Changes} [set]
 * @property {string[]} [replaces]
 * @property {string} [undoes]
 */

const log = new Map(report.spareEdits.map((edit) => [edit.id, edit]));
/** @type {Edit[][]} */
const undoable = [];
let fromOtherRuns = 0; // edits of boxes that this page does not have, which only `insulator review` can place

/** @param {Edit[]} edits */
function inForce(edits) {
  const undone = new Set(edits.map((edit) => edit.undoes));
  return edits.filter((edit) => !edit.undoes && !undone.has(edit.id));
}

/**
 * The edits that set a field, and that nobody who had seen them has changed.
 * @param {Edit[]} edits
 * @param {keyof Changes} name
 */
function latest(edits, name) {
  const setting = inForce(edits).filter((edit) => edit.set?.[name] !== undefined);
  const replaced = new Set(setting.flatMap((edit) => edit.replaces ?? []));
  return setting.filter((edit) => !replaced.has(edit.id));
}

/** @type {(a: Edit, b: Edit) => number} */
const inOrder = (a, b) => byText(a.time, b.time) || byText(a.id, b.id);
/** @type {(a: Edit, b: Edit) => boolean} */
const hadSeen = (a, b) => !!a.replaces?.includes(b.id);
/** @param {Edit} edit */
const isDrawn = ({ origin }) => !!origin && (origin.score ?? null) === null;

/**
 * The edits of a box that contradict each other.
 * @param {Edit[]} edits
 */
function clashing(edits) {
  const judging = latest(edits, "verdict").filter((edit) => edit.set?.verdict);
  const verdicts = new Set(judging.map((edit) => edit.set?.verdict));
  const naming = latest(edits, "label");
  /** @type {(a: Edit, b: Edit) => boolean} */
  const apart = (a, b) => a.author !== b.author && !hadSeen(a, b) && !hadSeen(b, a);
  let against;
  if (verdicts.size === 1 && verdicts.has("rejected")) {
    const pressing = latest(edits, "priority").filter((edit) => ["urgent", "high"].includes(edit.set?.priority ?? ""));
    const claims = [...pressing, ...naming, ...latest(edits, "box"), ...latest(edits, "disc"), ...latest(edits, "lost")];
    const settled = edits.some((edit) => edit.set?.verdict === "rejected" && judging.some((each) => hadSeen(each, edit)));
    const drawings = inForce(edits).filter((edit) => !settled && isDrawn(edit) && edit.set?.verdict === "confirmed" && !edit.replaces?.length);
    against = [...claims.filter((edit) => judging.every((each) => apart(each, edit))), ...drawings];
    against = against.filter((edit) => judging.every(({ author }) => author !== edit.author));
  } else if (new Set(naming.map((edit) => edit.set?.label)).size > 1) against = naming;
  else against = naming.filter((edit) => judging.some((each) => apart(each, edit) && edit.set?.label !== (each.set?.label ?? each.origin?.label)));
  return against.length || verdicts.size > 1 ? [...judging, ...against] : [];
}

/** @param {Mark} mark */
function fold(mark) {
  const edits = (mark.edits ?? []).sort(inOrder);
  /** @param {keyof Changes} name */
  const last = (name) => latest(edits, name).at(-1)?.set ?? {};
  const [verdict] = latest(edits, "verdict").flatMap((edit) => edit.set?.verdict ?? []);
  const priorities = latest(edits, "priority").map((edit) => edit.set?.priority);
  const here = edits.filter((edit) => !mark.group || edit.photo === mark.shot.key);
  mark.opinion = {
    verdict: clashing(edits).length ? "disputed" : verdict === "cleared" ? null : verdict,
    note: [...new Set(latest(edits, "note").flatMap((edit) => edit.set?.note || []))].join("\n"),
    priority: PRIORITIES.find((priority) => priorities.includes(priority)),
    ...{ label: last("label").label, defect: last("defect").defect, disc: last("disc").disc, lost: last("lost").lost },
  };
  mark.label = mark.opinion.label ?? mark.origin.label;
  mark.box = latest(here, "box").at(-1)?.set?.box ?? inForce(here).find(isDrawn)?.origin?.box ?? mark.origin.box;
  const remains = mark.origin.score === null ? mark.opinion.verdict !== "rejected" && inForce(edits).length : isSpokenFor(mark);
  mark.gone = mark.missed && !remains;
  if (!report.classes.includes(mark.label)) report.classes.push(mark.label);
  file(mark);
}

/** @param {Shot} shot */
function foldChecks(shot) {
  const checks = (shot.checks ?? []).sort(inOrder);
  shot.checkedBy = latest(checks, "checked").flatMap((edit) => (edit.set?.checked ? edit.author : []));
  shot.counted = latest(checks, "strings").at(-1)?.set?.strings;
}

/** @type {(a: FirstBox, b?: FirstBox) => boolean} */
const sameOrigin = (a, b) => a.label === b?.label && a.box.every((at, index) => at === b.box[index]);

/** The box of that class in that place, as inspection/defects/verdicts.py finds it. @type {(shot: Shot, label: string, box: Corners, but?: Mark) => Mark | undefined} */
function markAt(shot, label, box, but) {
  /** @param {{label: string, box: Corners}} other */
  const fits = (other) => other.label === label && holds(other.box, centreOf(box)) && holds(box, centreOf(other.box));
  return shot.boxes.find((mark) => mark !== but && !mark.gone && (fits(mark) || (mark.origin.score !== null && fits(mark.origin))));
}

/**
 * Take in an edit, of this page or of another. Return whether it was new, and of this flight.
 * @param {Edit} edit
 */
function absorb(edit) {
  const shot = shotByKey.get(edit.photo);
  if (!shot || log.has(edit.id)) return false;
  log.set(edit.id, edit);
  const origin = edit.origin && { ...edit.origin, score: edit.origin.score ?? null };
  if (!origin) {
    (shot.checks ??= []).push(edit);
    foldChecks(shot);
    return true;
  }
  /** @param {Edit} other */
  const follows = (other) => other.photo === edit.photo && (sameOrigin(origin, other.origin) || edit.replaces?.includes(other.id));
  let mark = shot.boxes.find((each) => sameOrigin(origin, each.origin)) ?? shot.boxes.find((each) => each.edits?.some(follows));
  const beneath = !mark && isDrawn(edit) && markAt(shot, origin.label, origin.box); // as when two people draw one defect
  if (beneath && !beneath.edits?.some(({ author }) => author === edit.author)) mark = beneath;
  if (!mark) {
    shot.boxes.push((mark = { shot, origin, label: origin.label, box: origin.box, missed: true, opinion: {} }));
    if (origin.score !== null) fromOtherRuns += 1;
  }
  mark.entered ??= `${edit.photo} ${origin.box}`; // until the reports are written, which names it
  for (const sighting of trackOf(mark)) {
    (sighting.edits ??= []).push(edit);
    fold(sighting);
  }
  return true;
}

/** @type {(letters: string, length: number) => string} */
const random = (letters, length) => [...crypto.getRandomValues(new Uint8Array(length))].map((n) => letters[n % letters.length]).join("");
const newDefectId = () => `D-${random("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", 8)}`;

/**
 * One step of this page's. Its edits share their time, by which a history shows them as one.
 * @param {[Shot, Partial<Edit>][]} parts
 */
function commit(parts) {
  const signed = { author: author(), time: new Date().toISOString() };
  const edits = parts.map(([shot, more]) => ({ id: random("0123456789abcdef", 24), ...signed, photo: shot.key, file: shotName(shot), ...more }));
  edits.forEach(absorb);
  keep(edits);
  return edits;
}

/**
 * What is said of a defect is said of each of its sightings, so that it holds however they are grouped later.
 * @param {Mark[]} marks
 * @param {Changes} set
 * @param {Set<string>} [seen] the edits that it overrules, if not all
 */
function change(marks, set, seen) {
  /** @type {(mark: Mark) => [Shot, Partial<Edit>]} */
  function part(mark) {
    const replaces = inForce(mark.edits ?? []).flatMap(({ id }) => (!seen || seen.has(id) ? id : []));
    const becomesDefect = !mark.defect && !mark.opinion.defect && (set.priority || set.label);
    return [mark.shot, { origin: mark.origin, set: becomesDefect ? { ...set, defect: newDefectId() } : set, replaces }];
  }
  undoable.push(commit(marks.map(part)));
}

/** The id that a crew may know already is the one that stays. @type {(a: Defect, b: Defect) => void} */
function merge(a, b) {
  /** @param {Defect} defect */
  const age = ({ id, state }) => 4 * +id.startsWith("D-") + 2 * +inherited.has(id) + +(state === "confirmed");
  const [{ id }] = [a, b].sort((x, y) => age(y) - age(x) || byText(x.id, y.id));
  change([...a.marks, ...b.marks], { defect: id.startsWith("D-") ? id : newDefectId() });
}

/** @param {Mark} mark */
const split = (mark) => change([mark], { defect: newDefectId() });

/** A box drawn over a finding of its class is that finding. @type {(shot: Shot, label: string, box: Corners) => Mark | undefined} */
function addBox(shot, label, box) {
  const same = markAt(shot, label, box);
  const origin = { label, box, score: null };
  if (same) change([same], { box, verdict: "confirmed", ...(same.label !== label && { label }) });
  else undoable.push(commit([[shot, { origin, set: { verdict: "confirmed", ...(label !== report.stringClass && { defect: newDefectId() }) } }]]));
  return same ?? shot.boxes.find((mark) => sameOrigin(origin, mark.origin));
}

/** So is one that is moved there, or gets that class, afterwards. That is part of the same step. @param {Mark} mark */
function joinFinding(mark) {
  const same = mark.origin.score === null && markAt(mark.shot, mark.label, mark.box, mark);
  if (!same || mark.edits?.some((edit) => edit.author !== author())) return mark;
  const { box, label, opinion: { note, priority } } = mark;
  change([mark], { verdict: "rejected" });
  change([same], { box, label, verdict: "confirmed", ...(note && !same.opinion.note && { note }), ...(priority && { priority }) });
  undoable.push(undoable.splice(-3).flat());
  return same;
}

/** @type {(place: Place, set: Changes) => void} */
function changePlace(place, set) {
  undoable.push(commit(place.shots.map((shot) => [shot, { set, replaces: inForce(shot.checks ?? []).map(({ id }) => id) }])));
}

/** Take back this page's last step, and nobody else's. Return its first edit. */
function undo() {
  const step = undoable.pop() ?? [];
  if (step.length) commit(step.map(({ id, photo, origin }) => [/** @type {Shot} */ (shotByKey.get(photo)), { origin, undoes: id }]));
  return step.at(0);
}

for (const shot of report.shots) {
  if (shot.checks) foldChecks(shot);
  for (const edit of shot.checks ?? []) log.set(edit.id, edit);
  for (const mark of shot.boxes) {
    if (mark.edits) fold(mark);
    for (const edit of mark.edits ?? []) log.set(edit.id, edit);
  }
}
