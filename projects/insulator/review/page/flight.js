// The flight: its photos, boxes and towers, ranked by the same rules as findings.py and towers.py.

/**
 * A box, as the edits so far have left it.
 * @typedef {object} Mark
 * @property {Shot} shot
 * @property {FirstBox} origin
 * @property {string} label
 * @property {Corners} box
 * @property {number} [score]
 * @property {string} [why] why a string was not examined
 * @property {string} [group] shared by all sightings of one defect
 * @property {Corners} [crop] the region of its own picture
 * @property {boolean} [missed] the model did not make it in this run
 * @property {boolean} [gone] it was drawn and then undone or deleted
 * @property {Edit[]} [edits]
 * @property {string | null} [verdict]
 * @property {string | null} [priority]
 * @property {string} [note]
 */
/**
 * @typedef {object} Shot
 * @property {string} key
 * @property {string} file
 * @property {number} [seconds]
 * @property {Point} size
 * @property {number} [tower]
 * @property {number} [rival] another tower that it may show
 * @property {string} [twin]
 * @property {string} [time]
 * @property {Point} [at]
 * @property {boolean} [aimed]
 * @property {number} [height]
 * @property {(number | null)[]} [gimbal]
 * @property {Mark[]} boxes
 * @property {Edit[]} [checks]
 * @property {string[]} [checkedBy]
 * @property {Place} place
 */
/**
 * A tower, a site, or a batch of the photos that have neither.
 * @typedef {object} Place
 * @property {string} id
 * @property {Point} [at]
 * @property {number} photos
 * @property {string} [leftOut]
 * @property {boolean} [hadDefects]
 * @property {Shot[]} shots
 * @property {Mark[]} findings those that stand, the worst first
 * @property {string} status
 */
/**
 * @type {{
 *   version: string, editsVersion: number, editNumber: number, folder: string, model: string,
 *   thresholds: [string, number][], classes: string[], stringClass: string, neither: string[],
 *   grades: [string, number][], place: string, period: string[], notes: string[], towers: Place[],
 *   shots: Shot[], skipped: {file: string, cause: string, kind: string}[], spareEdits: Edit[]
 * }}
 */
const report = JSON.parse($("data").textContent ?? "");

const PRIORITIES = ["urgent", "high", null, "low"];
const BATCH = 100; // photos with no tower that are checked together
const grades = new Map(report.grades);
const shotByKey = new Map(report.shots.map((shot) => [shot.key, shot]));
/** @type {Map<string, Mark[]>} */
const sightings = new Map();
/** @type {Place[]} */
const batches = [];

for (const tower of report.towers) tower.shots = [];
for (const shot of report.shots) {
  if (shot.tower === undefined && (batches.at(-1)?.shots.length ?? BATCH) === BATCH) {
    batches.push({ id: `No ${report.place}`, photos: 0, shots: [], findings: [], status: "" });
  }
  shot.place = shot.tower === undefined ? batches[batches.length - 1] : report.towers[shot.tower];
  shot.place.shots.push(shot);
  for (const mark of shot.boxes) {
    mark.shot = shot;
    mark.origin = { label: mark.label, box: mark.box, score: mark.score ?? null };
    if (mark.group && !sightings.get(mark.group)?.push(mark)) sightings.set(mark.group, [mark]);
  }
}
batches.forEach((batch, index) => {
  batch.photos = batch.shots.length;
  if (batches.length > 1) batch.id += `, part ${index + 1} of ${batches.length}`;
});

/** @param {Mark} mark */
const isString = (mark) => mark.label === report.stringClass;
/** @param {Mark} mark */
const isDefect = (mark) => !isString(mark) && !report.neither.includes(mark.label);
/** @param {Mark} mark */
const stands = (mark) => !mark.gone && mark.verdict !== "rejected";
/** @param {Mark} mark */
const isSettled = (mark) => mark.verdict === "confirmed" || mark.verdict === "rejected";
/** @param {Mark} mark */
const scoreOf = (mark) => mark.origin.score ?? 1;
/** @param {Mark} mark */
const sightingsOf = (mark) => sightings.get(mark.group ?? "") ?? [mark];
/** @param {Place} place */
const isChecked = (place) => place.shots.length > 0 && place.shots.every((shot) => shot.checkedBy?.length);

/** @type {(a: Mark, b: Mark) => number} */
const worseFirst = (a, b) =>
  +(a.verdict === "rejected") - +(b.verdict === "rejected") ||
  PRIORITIES.indexOf(a.priority ?? null) - PRIORITIES.indexOf(b.priority ?? null) ||
  (grades.get(b.label) ?? 0) - (grades.get(a.label) ?? 0) ||
  +(b.verdict === "confirmed") - +(a.verdict === "confirmed") ||
  scoreOf(b) - scoreOf(a);

/** One mark for each defect, in no order: the sighting that was edited, or else the most confident. */
function allFindings() {
  /** @param {Mark} mark */
  const merit = (mark) => (mark.edits?.some((edit) => edit.photo === mark.shot.key) ? 2 : 0) + scoreOf(mark);
  /** @type {Map<string | Mark, Mark>} */
  const best = new Map();
  for (const shot of report.shots) {
    for (const mark of shot.boxes) {
      if (!isDefect(mark) || mark.gone) continue;
      const rival = best.get(mark.group ?? mark);
      if (!rival || merit(mark) > merit(rival)) best.set(mark.group ?? mark, mark);
    }
  }
  return [...best.values()];
}

/**
 * For each string, the largest first, why it was not examined, or nothing.
 * @param {Shot} shot
 */
function stringReasons(shot) {
  /** @param {Mark} mark */
  const length = ({ box }) => Math.hypot(box[2] - box[0], box[3] - box[1]);
  const strings = shot.boxes.filter((mark) => isString(mark) && stands(mark)).sort((a, b) => length(b) - length(a));
  return strings.map((mark) => (mark.verdict === "confirmed" ? undefined : mark.why));
}

/** @param {Shot} shot */
function clears(shot) {
  if (!shot.boxes.some((mark) => mark.why || mark.edits)) return shot.boxes.some(isString); // the usual case, and quick
  const reasons = stringReasons(shot);
  return reasons.length > 0 && !reasons[0] && !reasons.includes("no second look");
}

/** @param {Shot[]} shots */
function unexamined(shots) {
  const reasons = shots.flatMap(stringReasons);
  if (!reasons.length) return "no string found";
  const kinds = [...new Set(reasons.filter(Boolean))].sort();
  return kinds.map((kind) => `${count(reasons.filter((each) => each === kind).length, "string")} not examined: ${kind}`).join("; ");
}

/** @param {Place} place */
function reasonOf({ shots, leftOut }) {
  return [shots.length ? unexamined(shots) : `no photo${leftOut ? " examined" : ""}`, leftOut].filter(Boolean).join("; ");
}

/** @param {Place} place */
function changeOf({ hadDefects, status }) {
  if (!hadDefects) return hadDefects === false && status === "defects" ? "new" : "";
  return status === "defects" ? "still defective" : status === "no-findings" ? "clear" : "not rechecked";
}

/**
 * Give each place its findings and status, and return them in the order to visit them.
 * @param {Mark[]} findings the worst first
 */
function rankPlaces(findings) {
  const standing = findings.filter(stands);
  const contested = new Set(standing.map(({ shot }) => report.towers[shot.rival ?? -1]));
  for (const place of [...report.towers, ...batches]) place.findings = [];
  for (const mark of standing) mark.shot.place.findings.push(mark);
  for (const place of [...report.towers, ...batches]) {
    const inspected = !contested.has(place) && place.shots.some((shot) => shot.rival === undefined && clears(shot));
    place.status = place.findings.length ? "defects" : inspected ? "no-findings" : "not-inspected";
  }
  const toVisit = new Set(standing.map(({ shot }) => shot.place).filter((place) => place.at));
  /** @param {string} status */
  const having = (status) => report.towers.filter((tower) => tower.status === status);
  return [...toVisit, ...having("not-inspected"), ...having("no-findings"), ...batches];
}
