// The plot of positions: metres east and north of the flight, with no map tiles to fetch.

const plot = (() => {
  const canvas = /** @type {HTMLCanvasElement} */ ($("plot"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @param {string} name */
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  const colours = Object.fromEntries(["defects", "not-inspected", "partly-inspected", "no-findings", "photo", "ink"].map((n) => [n, colour(n)]));
  const positions = flown.flatMap(({ at }) => (at ? [at] : []));
  const origin = positions[0] ?? report.towers[0]?.at;
  const METRES_PER_DEGREE = 111195;
  const MOST_LABELS = 200;
  const LABEL_SIDES = [[0, -1], [0, 1], [1, 0], [-1, 0], [-1, -1], [1, 1], [1, -1], [-1, 1]];
  /** @type {{east: number, north: number, scale: number} | null} */
  let view = null; // the centre, and pixels per metre; null until the user moves it
  /** @type {Place[]} */
  let towers = [];
  /** @type {Mark[]} */
  let findings = [];

  /** @type {(position?: Point) => Point} */
  function metres([latitude, longitude] = origin) {
    const across = ((longitude - origin[1] + 540) % 360) - 180;
    return [across * Math.cos((origin[0] * Math.PI) / 180) * METRES_PER_DEGREE, (latitude - origin[0]) * METRES_PER_DEGREE];
  }

  const path = positions.map(metres);

  /** @param {Point[]} points */
  function bounds(points) {
    return [0, 1].map((axis) =>
      points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]),
    );
  }

  // The flight and the towers around it: a whole grid's list would shrink the flight to a dot.
  function fit() {
    const flown = bounds(path);
    const margin = Math.max(2000, ...flown.map(([low, high]) => high - low));
    /** @param {Point} point */
    const near = (point) => !path.length || flown.every(([low, high], i) => point[i] > low - margin && point[i] < high + margin);
    const [[west, east], [south, north]] = bounds([...path, ...report.towers.map((tower) => metres(tower.at)).filter(near)]);
    const across = Math.max(50, canvas.clientWidth - 150) / Math.max(100, east - west);
    const up = Math.max(50, canvas.clientHeight - 90) / Math.max(100, north - south);
    return { east: (west + east) / 2, north: (south + north) / 2, scale: Math.min(across, up) };
  }

  function projection() {
    const { east, north, scale } = view ?? fit();
    const [x0, y0] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    /** @type {(point: Point) => Point} */
    const onScreen = ([x, y]) => [x0 + (x - east) * scale, y0 - (y - north) * scale];
    return { scale, onScreen };
  }

  /** @type {(points: Point[], radius: number, fill: string) => void} */
  function dots(points, radius, fill) {
    pen.fillStyle = fill;
    for (const [x, y] of new Map(points.map((point) => [Math.round(point[0]) * 1e5 + Math.round(point[1]), point])).values()) {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  // Shape as well as colour tells the three apart, for print and for colour-blind readers.
  /** @type {(point: Point, tower: Place) => void} */
  function marker([x, y], { status }) {
    const hollow = status.endsWith("-inspected");
    const size = status === "defects" ? 8 : 5;
    pen.beginPath();
    if (status === "defects") for (const [dx, dy] of [[0, -1], [1, 0.8], [-1, 0.8]]) pen.lineTo(x + dx * size, y + dy * size);
    else if (hollow) pen.rect(x - size, y - size, 2 * size, 2 * size);
    else pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.closePath();
    Object.assign(pen, { fillStyle: hollow ? "#fff" : colours[status], strokeStyle: hollow ? colours[status] : "#fff" });
    pen.lineWidth = hollow ? 2 : 1;
    pen.fill();
    pen.stroke();
  }

  // Each label takes the first place that is clear of markers and other labels. A line ties it to its tower.
  /** @param {[Point, Place][]} visible */
  function labels(visible) {
    const taken = visible.map(([[x, y]]) => [x, y, 9, 9]);
    /** @param {number[]} box */
    const clear = ([x, y, w, h]) => !taken.some(([tx, ty, tw, th]) => Math.abs(tx - x) < w + tw && Math.abs(ty - y) < h + th);
    Object.assign(pen, { fillStyle: colours.ink, strokeStyle: colours.photo, lineWidth: 1 });
    for (const [[x, y], { id }] of visible.slice(0, MOST_LABELS)) {
      const text = id.length > 18 ? `${id.slice(0, 17)}…` : id;
      const half = pen.measureText(text).width / 2 + 2;
      /** @param {number[]} side */
      const place = ([dx, dy]) => [x + dx * (half + (dy ? 10 : 16)), y + dy * (dx ? 17 : 23), half, 6];
      const side = LABEL_SIDES.find((each) => clear(place(each)));
      if (!side) continue;
      const [[dx, dy], box] = [side, place(side)];
      taken.push(box);
      pen.beginPath();
      pen.moveTo(x, y);
      pen.lineTo(box[0] - dx * half, box[1] - dy * 6);
      pen.stroke();
      pen.fillText(text, box[0], box[1] + 4);
    }
  }

  /** @type {(scale: number, width: number, height: number) => void} */
  function scaleBar(scale, width, height) {
    const power = 10 ** Math.floor(Math.log10(120 / scale));
    const length = [5, 2, 1].map((step) => step * power).find((each) => each * scale <= 120) ?? power;
    pen.fillStyle = colours.ink;
    pen.fillRect(14, height - 12, length * scale, 2);
    pen.fillText(length >= 1000 ? `${length / 1000} km` : `${+length.toFixed(2)} m`, 14 + (length * scale) / 2, height - 17);
    pen.fillText("N ↑", width - 22, 20);
  }

  function draw() {
    const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, Math.max(2, devicePixelRatio)];
    if (!origin || !width) return;
    Object.assign(canvas, { width: width * ratio, height: height * ratio });
    pen.scale(ratio, ratio);
    Object.assign(pen, { font: `11px ${getComputedStyle(canvas).fontFamily}`, textAlign: "center" });
    const { scale, onScreen } = projection();
    const standing = findings.filter(({ shot }) => shot.at);
    dots(path.map(onScreen), 2, colours.photo);
    dots(standing.map(({ shot }) => onScreen(metres(shot.at))), 2.5, colours.defects);
    /** @type {[Point, Place][]} */
    const all = towers.map((tower) => [onScreen(metres(tower.at)), tower]);
    const visible = all.filter(([[x, y]]) => x > -20 && y > -20 && x < width + 20 && y < height + 20);
    labels(visible);
    for (const [point, tower] of visible.reverse()) marker(point, tower);
    scaleBar(scale, width, height);
  }

  /** @param {number} factor */
  function zoom(factor, x = 0, y = 0) {
    const { east, north, scale } = view ?? fit();
    const shift = (1 - 1 / factor) / scale;
    view = { east: east + x * shift, north: north - y * shift, scale: scale * factor };
    draw();
  }

  /** @param {MouseEvent} event */
  function towerAt({ offsetX, offsetY }) {
    const { onScreen } = projection();
    /** @param {Place} tower */
    const gap = (tower) => Math.hypot(...onScreen(metres(tower.at)).map((at, axis) => at - [offsetX, offsetY][axis]));
    return towers.filter((tower) => tower.shots.length && gap(tower) < 12).sort((a, b) => gap(a) - gap(b)).at(0);
  }

  let dragged = 0;
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  canvas.onpointerdown = ({ pointerId, clientX, clientY }) => {
    dragged = 0;
    canvas.setPointerCapture(pointerId);
    pointers.set(pointerId, [clientX, clientY]);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onpointermove = ({ pointerId, clientX, clientY }) => {
    const [last, other] = [pointers.get(pointerId), [...pointers].find(([id]) => id !== pointerId)?.[1]];
    if (!last) return;
    pointers.set(pointerId, [clientX, clientY]);
    const [across, down] = [(clientX - last[0]) / pointers.size, (clientY - last[1]) / pointers.size];
    dragged += Math.hypot(across, down);
    const { east, north, scale } = view ?? fit();
    const [before, after] = [last, [clientX, clientY]].map(([x, y]) => (other ? Math.max(1, Math.hypot(x - other[0], y - other[1])) : 1));
    view = { east: east - across / scale, north: north + down / scale, scale: (scale * after) / before };
    draw();
  };
  canvas.onclick = (event) => {
    const tower = dragged < 4 && towerAt(event);
    if (tower) openPlace(tower);
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
  };
  $("zoom-in").onclick = () => zoom(2);
  $("zoom-out").onclick = () => zoom(0.5);
  $("zoom-fit").onclick = () => {
    view = null;
    draw();
  };
  $("plot-panel").hidden = !origin;
  new ResizeObserver(draw).observe(canvas);

  /** @type {(ranked: Place[], standing: Mark[]) => void} */
  const update = (ranked, standing) => {
    [towers, findings] = [ranked, standing];
    draw();
  };
  return update;
})();
