// Building blocks. Text enters the page only as text nodes, so no file or tower name can become markup.

function element(tag, attributes = {}, ...children) {
  const drawn = ["svg", "image", "rect"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clock = (time) => time.slice(0, 19).replace("T", " ");
const degrees = (position) => position.map((part) => part.toFixed(6)).join(", ");

function shotName({ file, seconds }) {
  if (seconds === null) return file;
  return `${file} at ${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
}

function placed(tag, [x1, y1, x2, y2], attributes) {
  return element(tag, { x: x1, y: y1, width: x2 - x1, height: y2 - y1, ...attributes });
}

const picture = (href, region) => placed("image", region, { href, preserveAspectRatio: "none" });
const outline = (box, kind) => [placed("rect", box, { class: "halo" }), placed("rect", box, { class: kind })];
const wholeOf = (shot) => [0, 0, ...shot.size];

// Drawings are in the pixels of the photo, whatever the size of the pictures inside them.
function drawing([x1, y1, x2, y2], label, ...children) {
  return element("svg", { viewBox: `${x1} ${y1} ${x2 - x1} ${y2 - y1}`, role: "img", "aria-label": label }, ...children);
}

function cropFigure({ shot, crop, region, box, label }) {
  const pixels = crop === null ? picture(`${shot.picture}.jpg`, wholeOf(shot)) : picture(`${shot.picture}-${crop}.jpg`, region);
  return drawing(region, label, pixels, ...outline(box, "this"));
}

function photoFigure(finding) {
  const { shot } = finding;
  const others = shot.findings.filter((other) => other !== finding && other.verdict !== "rejected");
  return drawing(
    wholeOf(shot),
    shotName(shot),
    picture(`${shot.picture}.jpg`, wholeOf(shot)),
    ...shot.strings.flatMap((box) => outline(box, "string")),
    ...others.flatMap((other) => outline(other.box, "other")),
    ...outline(finding.box, "this"),
  );
}

const badge = ({ verdict }) => (verdict ? element("span", { class: "badge" }, capital(verdict)) : null);
