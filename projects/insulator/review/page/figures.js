// Building blocks. Text enters the page only as text nodes, so no file or tower name can become markup.
// The report joins this folder's scripts into one, in the order that template.py lists.

/** @typedef {[number, number, number, number]} Corners x1, y1, x2, y2 in pixels of the photo */
/** @typedef {[number, number]} Point */
/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/** @param {string} id */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ ($(id));

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) if (child) node.append(child);
  return node;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {number} n */
const number = (n) => n.toLocaleString("en");
/** @type {(n: number, noun: string) => string} */
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {string} time */
const clock = (time) => time.slice(0, 19).replace("T", " ");
/** @param {Point} position */
const degrees = (position) => position.map((part) => part.toFixed(6)).join(", ");
/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @param {Shot} shot */
function shotName({ file, seconds }) {
  if (seconds === undefined) return file;
  return `${file} at ${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
}

/** @type {(box: Corners, point: Point) => boolean} */
const holds = ([x1, y1, x2, y2], [x, y]) => x >= x1 && x <= x2 && y >= y1 && y <= y2;
/** @param {Corners} box */
const areaOf = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
/** @type {(box: Corners) => Point} */
const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];

/** @param {Mark} mark */
const scoreText = ({ origin }) => (origin.score === null ? "drawn" : origin.score.toFixed(2));
/** @param {Mark} mark */
const stateOf = (mark) => (mark.defect && stands(mark) ? defectOf(mark).state : (mark.opinion.verdict ?? ""));
/** @param {Defect} defect */
const idText = ({ id }) => (id.startsWith("D-") ? id : "");

/** @param {Defect} defect */
function whereText({ disc, where }) {
  const counted = disc ? `disc ${disc[0]} of ${disc[1]}` : where?.discs && `in a string of ${where.discs}`;
  const height = where?.height !== undefined && `${Math.abs(where.height).toFixed(0)} m ${where.height < -0.5 ? "below" : "above"} take-off`;
  return [counted, where?.side && `${where.side} side`, height].filter(Boolean).join(", ");
}

/** @type {(tag: string, corners: Corners, attributes: Attributes) => SVGElement} */
const placed = (tag, [x1, y1, x2, y2], attributes) => shape(tag, { x: x1, y: y1, width: x2 - x1, height: y2 - y1, ...attributes });

/** @type {(href: string, region: Corners) => SVGElement} */
function picture(href, region) {
  const image = placed("image", region, { href, preserveAspectRatio: "none" });
  image.onerror = () => image.remove(); // the picture beneath it shows instead
  return image;
}

/** @type {(box: Corners, kind: string) => SVGElement[]} */
const outline = (box, kind) => [placed("rect", box, { class: "halo" }), placed("rect", box, { class: kind })];
/** @type {(shot: Shot) => Corners} */
const wholeOf = (shot) => [0, 0, ...shot.size];
/** @type {(shot: Shot, region?: Corners) => string} */
const pictureOf = ({ key }, region) => `report_files/${key[0]}/${key}_${region?.join("_") ?? ""}.jpg`;
/** @param {Mark} mark */
const cropOf = ({ shot, crop }) => crop && picture(pictureOf(shot, crop), crop);

/**
 * A part of the photo around a box, with at least this width and height.
 * @type {(mark: Mark, across: number, down: number) => Corners}
 */
function around({ shot, box: [x1, y1, x2, y2] }, across, down) {
  const [width, height] = [Math.min(across, shot.size[0]), Math.min(down, shot.size[1])];
  const left = clamp((x1 + x2 - width) / 2, 0, shot.size[0] - width);
  const top = clamp((y1 + y2 - height) / 2, 0, shot.size[1] - height);
  return [left, top, left + width, top + height];
}

/**
 * A string with a margin, or a defect with its neighbouring discs: the same parts as previews.py cuts.
 * @param {Mark} mark
 */
function regionOf(mark) {
  const [width, height] = [mark.box[2] - mark.box[0], mark.box[3] - mark.box[1]];
  const margin = 0.3 * Math.max(width, height, 8);
  if (isString(mark)) return around(mark, width + margin, height + margin);
  const across = Math.max(2.5 * width, (2.5 * height * 4) / 3, Math.max(...mark.shot.size) / 12, 128);
  return around(mark, across, (across * 3) / 4);
}

/**
 * Drawings are in the pixels of the photo, whatever the size of the pictures inside them.
 * @type {(region: Corners, label: string, turned: boolean, ...children: Child[]) => SVGElement}
 */
function drawing([x1, y1, x2, y2], label, turned, ...children) {
  const viewBox = turned ? `${y1} ${-x2} ${y2 - y1} ${x2 - x1}` : `${x1} ${y1} ${x2 - x1} ${y2 - y1}`;
  return shape("svg", { viewBox, role: "img", "aria-label": label }, shape("g", turned ? { transform: "rotate(-90)" } : {}, ...children));
}

/** @param {Mark} mark */
function cropFigure(mark) {
  const preview = picture(pictureOf(mark.shot), wholeOf(mark.shot));
  return drawing(regionOf(mark), mark.label, false, preview, cropOf(mark), ...outline(mark.box, "this"));
}

/** @param {Defect} defect */
function badge(defect) {
  const { urgency } = severityOf(defect);
  const text = [defect.state !== "suspected" && defect.state, isOpen(defect) && urgency !== "normal" && urgency].filter(Boolean).join(", ");
  return text ? element("span", { class: `badge ${defect.state}` }, capital(text)) : null;
}

/**
 * @param {HTMLElement} node
 * @param {(event: Event) => void} action
 */
function pressable(node, action) {
  node.tabIndex = 0;
  node.onclick = action;
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target !== node) return;
    event.preventDefault();
    event.stopPropagation();
    action(event);
  };
  return node;
}
