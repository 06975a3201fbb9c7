// The log of edits, and what it comes to for each box, by the same rules as reviewing/resolve.py.

/** @typedef {{label: string, box: Corners, score: number | null}} FirstBox */
/** @typedef {{verdict?: string | null, label?: string, box?: Corners, note?: string, priority?: string | null, checked?: boolean}} Changes */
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

/** @param {Mark} mark */
function fold(mark) {
  const edits = (mark.edits ?? []).sort((a, b) => (a.time + a.id < b.time + b.id ? -1 : 1));
  const verdicts = new Set(latest(edits, "verdict").flatMap((edit) => edit.set?.verdict ?? []));
  const labels = latest(edits, "label").map((edit) => edit.set?.label);
  const [verdict] = verdicts;
  const disputed = verdicts.size > 1 || (new Set(labels).size > 1 && verdict !== "rejected");
  const priorities = latest(edits, "priority").map((edit) => edit.set?.priority);
  const here = edits.filter((edit) => !mark.group || edit.photo === mark.shot.key);
  const drawn = inForce(here).find((edit) => edit.origin && (edit.origin.score ?? null) === null)?.origin;
  mark.verdict = disputed ? "disputed" : verdict === "cleared" ? null : verdict;
  mark.label = labels.at(-1) ?? mark.origin.label;
  mark.box = latest(here, "box").at(-1)?.set?.box ?? drawn?.box ?? mark.origin.box;
  mark.note = [...new Set(latest(edits, "note").flatMap((edit) => edit.set?.note || []))].join("\n");
  mark.priority = PRIORITIES.find((priority) => priorities.includes(priority));
  mark.gone = mark.missed && (mark.verdict === "rejected" || !inForce(edits).length);
}

/** @param {Shot} shot */
function foldChecks(shot) {
  shot.checkedBy = latest(shot.checks ?? [], "checked").flatMap((edit) => (edit.set?.checked ? edit.author : []));
}

/** @type {(a: FirstBox, b?: FirstBox) => boolean} */
const sameOrigin = (a, b) => a.label === b?.label && a.box.every((at, index) => at === b.box[index]);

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
  if (!mark) {
    shot.boxes.push((mark = { shot, origin, label: origin.label, box: origin.box, missed: true }));
    if (origin.score !== null) fromOtherRuns += 1;
  }
  for (const sighting of sightingsOf(mark)) {
    (sighting.edits ??= []).push(edit);
    fold(sighting);
  }
  return true;
}

/** @type {(shot: Shot, more: Partial<Edit>) => Edit} */
function newEdit(shot, more) {
  const id = [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("-");
  return { id, author: author(), time: new Date().toISOString(), photo: shot.key, file: shotName(shot), ...more };
}

/** @param {Edit[]} edits */
function commit(edits) {
  edits.forEach(absorb);
  keep(edits);
  return edits;
}

/** @type {(mark: Mark, set: Changes) => void} */
function change(mark, set) {
  const replaces = inForce(mark.edits ?? []).map((edit) => edit.id);
  undoable.push(commit([newEdit(mark.shot, { origin: mark.origin, set, replaces })]));
}

/** @type {(shot: Shot, label: string, box: Corners) => Mark | undefined} */
function addBox(shot, label, box) {
  const origin = { label, box, score: null };
  undoable.push(commit([newEdit(shot, { origin, set: { verdict: "confirmed" } })]));
  return shot.boxes.find((mark) => sameOrigin(origin, mark.origin));
}

/** @type {(place: Place, checked: boolean) => void} */
function check(place, checked) {
  /** @param {Shot} shot */
  const editOf = (shot) => newEdit(shot, { set: { checked }, replaces: latest(shot.checks ?? [], "checked").map(({ id }) => id) });
  undoable.push(commit(place.shots.map(editOf)));
}

/** Take back this page's last step, and nobody else's. Return its first edit. */
function undo() {
  const step = undoable.pop() ?? [];
  commit(step.map(({ id, photo, origin }) => newEdit(/** @type {Shot} */ (shotByKey.get(photo)), { origin, undoes: id })));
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
