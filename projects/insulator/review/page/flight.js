// The flight: its photos, boxes, defects and towers. The page must follow each edit at once and with no server, so this
// repeats inspection/defects/sightings.py and ranking.py. A property test over random logs holds the two together.

/**
 * A box, as the edits so far have left it.
 * @typedef {object} Mark
 * @property {Shot} shot
 * @property {FirstBox} origin
 * @property {string} label
 * @property {Corners} box
 * @property {number} [score]
 * @property {string} [why] why a string was not examined
 * @property {string} [group] shared by the boxes of one finding: a video's track, or one shot's files
 * @property {string} [entered] the id of the defect that a run entered it under
 * @property {string} [defect] and of the one that it shows now
 * @property {number} [row] shared by a photo's boxes that lie on one row of discs
 * @property {number} [missing] discs that the model finds gone here
 * @property {number} [discs] and that it counts in the string
 * @property {Corners} [crop] the region of its own picture
 * @property {string} [level] the picture of its whole string
 * @property {boolean} [lapsed] an earlier run made it, and the last one did not
 * @property {boolean} [missed] no run made it, so it exists only in the log
 * @property {boolean} [gone] it was drawn and then undone or deleted
 * @property {Edit[]} [edits]
 * @property {Opinion} opinion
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
 * @property {boolean} [kept] it was not in the last run
 * @property {string} [flight] the earlier flight that it is from
 * @property {string} [time]
 * @property {Point} [at]
 * @property {boolean} [aimed]
 * @property {number} [height]
 * @property {number} [heading]
 * @property {number} [pitch]
 * @property {Mark[]} boxes
 * @property {Edit[]} [checks]
 * @property {string[]} [checkedBy]
 * @property {number} [counted] how many strings a reviewer says that its tower's photos show
 * @property {Place} place
 */
/**
 * @typedef {object} Defect
 * @property {string} id
 * @property {Mark[]} marks one for each finding, the clearest first
 * @property {Mark[]} counted those that were not rejected on their own
 * @property {Place} place
 * @property {string} label
 * @property {string} state
 * @property {number} score
 * @property {number} lost
 * @property {string} [kind] missing or chipped, where that is known
 * @property {string} [priority]
 * @property {string} note
 * @property {string} [change]
 * @property {number[]} [disc] which, and of how many
 * @property {Whereabouts} [where]
 */
/** @typedef {{id: string, views: number, side?: string, height?: number, at?: Point, disc?: number[], discs?: number, looks?: [string, Corners][], after?: string}} Whereabouts */
/**
 * A tower, a site, or a batch of the photos that have neither.
 * @typedef {object} Place
 * @property {string} id
 * @property {Point} [at]
 * @property {number} photos
 * @property {[string, string][]} [details] the tower list's other columns
 * @property {number} [strings] how many the list says that it has
 * @property {number} [apart] how many its photos show for sure, by their angles
 * @property {string} [leftOut]
 * @property {boolean} [hadDefects]
 * @property {boolean} [wasInspected]
 * @property {Shot[]} shots those of the last run
 * @property {Shot[]} [kept] and the others
 * @property {Defect[]} defects the open ones, the worst first
 * @property {boolean} [closedSince]
 * @property {string} evidence its status, but for its defects
 * @property {string} status
 */
/**
 * @type {{
 *   version: string, flight: string, run: number, editsVersion: number, editNumber: number, folder: string,
 *   order: string, orders: string[], model: string,
 *   thresholds: [string, number][], classes: string[], stringClass: string, neither: string[], losing: string[],
 *   grades: [string, number][], urgency: [string, number | null, number | null][], place: string, period: string[],
 *   notes: string[], inherited: string[], towers: Place[], shots: Shot[], whereabouts: Whereabouts[],
 *   skipped: {file: string, cause: string, kind: string}[], spareEdits: Edit[]
 * }}
 */
const report = JSON.parse($("data").textContent ?? "");

const PRIORITIES = ["urgent", "high", "normal", "low"];
const STATES = ["disputed", "confirmed", "suspected", "repaired", "rejected"]; // a defect takes the first that a sighting has
const STATUSES = ["not-inspected", "partly-inspected", "no-findings"];
const BATCH = 100; // photos with no tower that are checked together
const grades = new Map(report.grades);
const inherited = new Set(report.inherited);
const whereabouts = new Map(report.whereabouts.map((each) => [each.id, each]));
const shotByKey = new Map(report.shots.map((shot) => [shot.key, shot]));
const flown = report.shots.filter((shot) => !shot.kept);
/** @type {Map<string, Mark[]>} */
const tracks = new Map();
/** @type {Map<string, Set<Mark>>} */
const members = new Map(); // by the id of their defect
/** @type {Map<string, Defect>} */
const worked = new Map(); // until one of its boxes is edited
/** @type {Map<Defect, {lost: number, urgency: string}>} */
const severities = new Map(); // until any edit, because they depend on other defects
/** @type {Map<Place, boolean>} */
const overlaps = new Map(); // likewise
/** @type {Place[]} */
const batches = [];

/** @param {Mark} mark */
const isString = (mark) => mark.label === report.stringClass;
/** @param {Mark} mark */
const isDefect = (mark) => (!isString(mark) && !report.neither.includes(mark.label)) || !!mark.opinion.priority;
/** @param {Mark} mark */
const isSpokenFor = ({ opinion, box, origin }) =>
  opinion.verdict !== "rejected" && (Object.values(opinion).some((value) => (value ?? "") !== "") || String(box) !== String(origin.box));
/** @param {Mark} mark */
const isCurrent = (mark) => !mark.shot.kept && (!mark.lapsed || isSpokenFor(mark));
/** @param {Mark} mark */
const stands = (mark) => !mark.gone && mark.opinion.verdict !== "rejected";
/** @param {Mark} mark */
const scoreOf = (mark) => mark.origin.score ?? 1;
/** @param {Mark} mark */
const trackOf = (mark) => tracks.get(mark.group ?? "") ?? [mark];
/** @param {Defect} defect */
const isOpen = ({ state }) => state !== "rejected" && state !== "repaired";
/** @param {Defect} defect */
const isSettled = ({ state }) => state !== "suspected" && state !== "disputed";
/** @param {Place} place */
const isChecked = (place) => place.shots.length > 0 && place.shots.every((shot) => shot.checkedBy?.length);
/** @param {Corners} box */
const lengthOf = ([x1, y1, x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
/** @param {string} label */
const gradeOf = (label) => grades.get(label) ?? 0;
/** @type {(a: string, b: string) => number} */
const byText = (a, b) => +(a > b) - +(a < b);

/** Put a mark under the defect that it shows now, if any. @param {Mark} mark */
function file(mark) {
  members.get(mark.defect ?? "")?.delete(mark);
  worked.delete(mark.defect ?? "");
  mark.defect = isDefect(mark) && !mark.gone ? (mark.opinion.defect ?? mark.entered) : undefined;
  if (mark.defect) members.set(mark.defect, (members.get(mark.defect) ?? new Set()).add(mark));
  worked.delete(mark.defect ?? "");
  severities.clear();
  overlaps.clear();
}

for (const tower of report.towers) tower.shots = [];
for (const shot of report.shots) {
  if (shot.tower === undefined && (batches.at(-1)?.shots.length ?? BATCH) === BATCH) {
    batches.push({ id: `No ${report.place}`, photos: 0, shots: [], defects: [], evidence: "", status: "" });
  }
  shot.place = shot.tower === undefined ? batches[batches.length - 1] : report.towers[shot.tower];
  (shot.kept ? (shot.place.kept ??= []) : shot.place.shots).push(shot);
  for (const mark of shot.boxes) {
    Object.assign(mark, { shot, origin: { label: mark.label, box: mark.box, score: mark.score ?? null }, opinion: {} });
    if (mark.group && !tracks.get(mark.group)?.push(mark)) tracks.set(mark.group, [mark]);
    file(mark);
  }
}
batches.forEach((batch, index) => {
  batch.photos = batch.shots.length;
  if (batches.length > 1) batch.id += `, part ${index + 1} of ${batches.length}`;
});

/** The box that stands for its track: one of the last run, that was edited, or else the most confident. @param {Mark} mark */
function findingOf(mark) {
  /** @param {Mark} each */
  const merit = (each) => 4 * +isCurrent(each) + 2 * +!!each.edits?.some(({ photo }) => photo === each.shot.key) + scoreOf(each);
  return mark.group ? trackOf(mark).reduce((best, each) => (merit(each) > merit(best) ? each : best)) : mark;
}

/** The most confident of the strings that cover a defect best. @param {Mark} mark */
function stringOf({ shot, box }) {
  /** @type {(other: Corners, axis: number) => number} */
  const common = (other, axis) => Math.max(0, Math.min(box[axis + 2], other[axis + 2]) - Math.max(box[axis], other[axis]));
  /** @param {Mark} each */
  const tenths = (each) => Math.round((10 * common(each.box, 0) * common(each.box, 1)) / Math.max(areaOf(box), 1e-9));
  const strings = shot.boxes.filter((each) => isString(each) && stands(each) && tenths(each) >= 5);
  return strings.sort((a, b) => tenths(b) - tenths(a)).at(0);
}

/** @param {Mark} mark one that shows a defect */
function defectOf(mark) {
  const id = mark.defect ?? "";
  const known = worked.get(id);
  if (known) return known;
  const marks = [...new Set([...(members.get(id) ?? [mark])].map(findingOf))];
  marks.sort((a, b) => +stands(b) - +stands(a) || +isCurrent(b) - +isCurrent(a) || +!!b.discs - +!!a.discs || scoreOf(b) - scoreOf(a));
  const counted = marks.some(stands) ? marks.filter(stands) : marks;
  const opinions = counted.map((each) => each.opinion);
  const named = opinions.flatMap((each) => each.label ?? []);
  const [label] = (named.length ? named : counted.map((each) => each.label)).sort((a, b) => gradeOf(b) - gradeOf(a) || byText(a, b));
  const places = counted.flatMap(({ shot }) => (shot.tower === undefined ? [] : [shot.place]));
  /** @param {Place} place */
  const votes = (place) => places.filter((each) => each === place).length;
  const place = places.toSorted((a, b) => votes(b) - votes(a) || byText(a.id, b.id)).at(0) ?? counted[0].shot.place;
  const said = opinions.flatMap((each) => each.lost ?? []);
  const missing = counted.flatMap((each) => each.missing ?? []).sort((a, b) => a - b);
  const isLosing = report.losing.includes(label);
  const lost = said.length ? Math.max(...said) : isLosing ? (missing[missing.length >> 1] ?? 1) : 0;
  const isTold = said.length || (isLosing && 2 * missing.filter((each) => !each === !lost).length > missing.length);
  const discs = opinions.flatMap((each) => (each.disc ? [each.disc] : []));
  const where = whereabouts.get(id);
  const isEarlier = inherited.has(id) || counted.some((each) => each.shot.flight || inherited.has(each.entered ?? ""));
  const unchanged = where?.views === counted.length;
  /** @type {Defect} */
  const defect = {
    ...{ id, marks, counted, place, label, lost },
    state: STATES.find((state) => marks.some((each) => (each.opinion.verdict ?? "suspected") === state)) ?? "suspected",
    score: Math.max(...counted.map(scoreOf)),
    kind: !isTold ? undefined : lost ? "missing" : isLosing ? "chipped" : undefined,
    priority: PRIORITIES.find((priority) => opinions.some((each) => each.priority === priority)),
    note: [...new Set(opinions.flatMap((each) => each.note || []))].sort().join("\n"),
    change: isEarlier ? (counted.some(isCurrent) ? "seen again" : "not seen again") : place.wasInspected ? "new" : undefined,
    disc: discs.length ? (new Set(discs.map(String)).size > 1 ? undefined : discs[0]) : unchanged ? where?.disc : undefined,
    where: unchanged ? where : where && { id, views: counted.length, looks: where.looks, after: where.after },
  };
  worked.set(id, defect);
  return defect;
}

/** Whether only one photo shows it, though its tower's photos agree on others, and nobody has reviewed it. @param {Defect} defect */
function isLone(defect) {
  const { place } = defect;
  /** @param {Mark} mark */
  const isRepeated = (mark) => mark.defect && findingOf(mark) === mark && defectOf(mark).marks.length > 1;
  if (defect.state !== "suspected" || defect.counted.length > 1 || !place.at) return false;
  if (!overlaps.has(place)) overlaps.set(place, [...place.shots, ...(place.kept ?? [])].some((shot) => shot.boxes.some(isRepeated)));
  return overlaps.get(place);
}

/** The discs that a defect's whole string has lost, and how urgent that makes it. @param {Defect} defect */
function severityOf(defect) {
  /** @param {Mark} mark */
  function lostBeside(mark) {
    const others = mark.shot.boxes.filter((each) => each.defect);
    const string = others.length > 1 && stringOf(mark);
    /** @param {Mark} each */
    const isBeside = (each) => (mark.row !== undefined && each.row !== undefined ? each.row === mark.row : string && stringOf(each) === string);
    const onIt = others.filter((each) => (string || mark.row !== undefined) && defectOf(each).counted.includes(each) && isBeside(each));
    const adding = [...new Set(onIt.map(defectOf))].filter((each) => each !== defect && isOpen(each) && !isLone(each));
    return adding.reduce((sum, each) => sum + each.lost, 0);
  }
  const known = severities.get(defect);
  if (known) return known;
  const shared = defect.lost && Math.max(...defect.counted.map(lostBeside));
  const lost = defect.lost + (shared && !isLone(defect) ? shared : 0);
  const said = defect.counted.flatMap((each) => each.opinion.disc?.[1] ?? []);
  const counts = (said.length ? said : defect.counted.flatMap((each) => each.discs || [])).sort((a, b) => a - b);
  const discs = counts[(counts.length - 1) >> 1];
  const reached = report.urgency.filter(([, least, percent]) => (least !== null && lost >= least) || (percent !== null && 100 * lost >= percent * discs));
  const urgency = defect.priority ?? PRIORITIES.find((each) => reached.some(([name]) => name === each)) ?? "low";
  severities.set(defect, { lost, urgency });
  return { lost, urgency };
}

const unranked = () => [...members].flatMap(([id, marks]) => (marks.size ? (worked.get(id) ?? defectOf([...marks][0])) : []));

/** The worst first, and the closed last. */
function allDefects() {
  return unranked().sort(
    (a, b) =>
      +isOpen(b) - +isOpen(a) ||
      PRIORITIES.indexOf(severityOf(a).urgency) - PRIORITIES.indexOf(severityOf(b).urgency) ||
      gradeOf(b.label) - gradeOf(a.label) ||
      severityOf(b).lost - severityOf(a).lost ||
      +(b.state === "confirmed") - +(a.state === "confirmed") ||
      b.counted.length - a.counted.length ||
      b.score - a.score ||
      byText(a.id, b.id),
  );
}

/**
 * For each string, the largest first, why it was not examined, or nothing.
 * @param {Shot} shot
 */
function stringReasons(shot) {
  const strings = shot.boxes.filter((mark) => isString(mark) && stands(mark) && isCurrent(mark));
  return strings.sort((a, b) => lengthOf(b.box) - lengthOf(a.box)).map((mark) => (mark.opinion.verdict === "confirmed" ? undefined : mark.why));
}

/** @param {Shot} shot */
function clears(shot) {
  if (!shot.boxes.some((mark) => mark.why || mark.edits)) return shot.boxes.some(isString); // the usual case, and quick
  const reasons = stringReasons(shot);
  return reasons.length > 0 && !reasons[0] && !reasons.includes("no second look");
}

/** @param {Place} place */
const isInspected = ({ shots }) => shots.some((shot) => shot.rival === undefined && clears(shot));

/** At least so many different strings were examined. @param {Place} place */
function stringsSeen({ shots, apart = 0 }) {
  const examined = shots.filter((shot) => shot.rival === undefined).map((shot) => stringReasons(shot).filter((why) => !why).length);
  return Math.max(Math.min(apart, examined.reduce((a, b) => a + b, 0)), ...examined, ...shots.map((shot) => shot.counted ?? 0));
}

/** @param {Shot[]} shots */
function unexamined(shots) {
  const reasons = shots.flatMap(stringReasons);
  if (!reasons.length) return "no string found";
  const kinds = [...new Set(reasons.filter(Boolean))].sort();
  return kinds.map((kind) => `${count(reasons.filter((each) => each === kind).length, "string")} not examined: ${kind}`).join("; ");
}

/** @param {Place} place */
function reasonOf(place) {
  const { shots, leftOut, strings, evidence } = place;
  const short = evidence === "partly-inspected" && `only ${stringsSeen(place)} of its ${strings} strings seen`;
  return [short, shots.length ? unexamined(shots) : `no photo${leftOut ? " examined" : ""}`, leftOut].filter(Boolean).join("; ");
}

/** @param {Place} place */
function changeOf(place) {
  const { hadDefects, defects, closedSince } = place;
  if (!hadDefects) return defects.some(({ change }) => change === "new") ? "new" : "";
  if (defects.some(({ change }) => change !== "not seen again")) return "still defective";
  return closedSince && !defects.length ? "clear" : isInspected(place) ? "not seen again" : "not rechecked";
}

/**
 * Give each place its defects and status, and return them in the order to visit them.
 * @param {Defect[]} defects the worst first
 */
function rankPlaces(defects) {
  const [places, open] = [[...report.towers, ...batches], defects.filter(isOpen)];
  const contested = new Set();
  for (const place of places) Object.assign(place, { defects: [], closedSince: false });
  for (const { place, change } of defects.filter((each) => !isOpen(each))) place.closedSince ||= !!change && change !== "new";
  for (const defect of open) {
    defect.place.defects.push(defect);
    const shown = defect.counted.flatMap(({ shot }) => [shot.place, report.towers[shot.rival ?? -1]]);
    for (const other of shown) if (other !== defect.place) contested.add(other);
  }
  for (const place of places) {
    const partly = place.strings && stringsSeen(place) < place.strings;
    place.evidence = STATUSES[contested.has(place) || !isInspected(place) ? 0 : partly ? 1 : 2];
    place.status = place.defects.length ? "defects" : place.evidence;
  }
  const toVisit = new Set(open.map(({ place }) => place).filter((place) => place.at));
  return [...toVisit, ...STATUSES.flatMap((status) => report.towers.filter((tower) => tower.status === status)), ...batches];
}
