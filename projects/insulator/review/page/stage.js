// The photo with its boxes: zooming and panning by mouse or touch, and drawing and moving a box.

const stage = (() => {
  const frame = $("stage");
  const [pixels, boxes] = [shape("g"), shape("g")];
  const svg = shape("svg", { role: "img" }, pixels, boxes);
  frame.prepend(svg);
  const SETTLE = 150; // milliseconds of rest, after which the original's pixels are fetched
  const SLACK = 5; // screen pixels that a click may wander
  const REACH = 16; // and that a handle can be missed by
  const view = { x: 0, y: 0, scale: 1 }; // the photo's pixel at the centre, and screen pixels to one of the photo's
  const state = { boxes: true, drawing: false, shown: false };
  /** @type {Shot | undefined} */
  let shot;
  /** @type {Mark | undefined} */
  let chosen;
  /** @type {{from: Point, box?: Corners, sides?: number[], moved: boolean} | undefined} */
  let drag;
  /** @type {Corners | undefined} */
  let draft; // the box under the pointer
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  let timer = 0;

  /** @type {(region: Corners) => number} */
  const scaleFor = ([x1, y1, x2, y2]) => Math.min(frame.clientWidth / (x2 - x1), frame.clientHeight / (y2 - y1));

  /** @returns {Corners} */
  function visible() {
    const [across, down] = [frame.clientWidth / view.scale / 2, frame.clientHeight / view.scale / 2];
    return [view.x - across, view.y - down, view.x + across, view.y + down];
  }

  /** @type {(x: number, y: number, scale: number) => void} */
  function look(x, y, scale) {
    if (!shot || !frame.clientWidth) return;
    view.scale = clamp(scale, scaleFor(wholeOf(shot)), Math.max(8, scaleFor(wholeOf(shot))));
    [view.x, view.y] = [x, y].map((at, axis) => {
      const [half, side] = [[frame.clientWidth, frame.clientHeight][axis] / view.scale / 2, shot?.size[axis] ?? 0];
      return half >= side / 2 ? side / 2 : clamp(at, half, side - half);
    });
    const [x1, y1, x2, y2] = visible();
    svg.setAttribute("viewBox", `${x1} ${y1} ${x2 - x1} ${y2 - y1}`);
    $("zoom-level").textContent = `${Math.round(100 * view.scale)}%`;
    drawBoxes();
    clearTimeout(timer);
    if (servedTo) timer = setTimeout(sharpen, SETTLE);
  }

  /** @param {Corners} region */
  const fit = (region) => look((region[0] + region[2]) / 2, (region[1] + region[3]) / 2, scaleFor(region));

  /** The server checks that the file is still this photo, which a page on its own cannot. */
  async function sharpen() {
    const asked = shot;
    if (!asked) return;
    const region = /** @type {Corners} */ (visible().map((at, i) => clamp(Math.round(at), 0, asked.size[i % 2])));
    const width = Math.ceil((region[2] - region[0]) * view.scale * devicePixelRatio);
    const response = await fetch(`pixels/${asked.key}/${region.join("/")}/${width}`).catch(() => undefined);
    const href = response?.status === 200 && URL.createObjectURL(await response.blob());
    if (asked === shot) {
      const why = response?.ok ? "The original is gone or has changed" : "The server has stopped";
      $("source").textContent = href ? "From the original file" : `${why}: this is the report's copy`;
      if (href) pixels.append(filled(picture(href, region), { class: "original" }, []));
      for (const old of [...pixels.querySelectorAll(".original")].slice(0, -2)) old.remove();
    }
    if (href) setTimeout(() => URL.revokeObjectURL(href), 10000);
  }

  /**
   * A box's handles, each with the sides that it moves. Nothing else changes a box, so a drag from inside it pans.
   * @type {(box?: Corners) => [number[], Point][]}
   */
  function handlesOf(box) {
    if (!box || Math.min(box[2] - box[0], box[3] - box[1]) * view.scale < 1.5 * REACH) return [];
    /** @type {[number[], Point][]} */
    const corners = [[0, 1], [2, 1], [2, 3], [0, 3]].map(([i, j]) => [[i, j], [box[i], box[j]]]);
    return [...corners, [[0, 1, 2, 3], [centreOf(box)[0], box[1]]]];
  }

  function drawBoxes() {
    const shown = state.boxes ? (shot?.boxes ?? []).filter((mark) => !mark.gone && mark !== chosen) : [];
    /** @param {Mark} mark */
    const kind = (mark) => `${isDefect(mark) ? "defect" : "string"} ${stateOf(mark)}`;
    const own = draft ?? (state.boxes ? chosen?.box : undefined);
    boxes.replaceChildren(
      ...shown.flatMap((mark) => outline(mark.box, kind(mark))),
      ...(own ? outline(own, `this ${draft ? "" : chosen ? stateOf(chosen) : ""}`) : []),
      ...handlesOf(own).map(([sides, [cx, cy]]) => shape("circle", { cx, cy, r: 4 / view.scale, class: sides.length > 2 ? "move" : "" })),
    );
  }

  /** @type {(event: MouseEvent) => Point} */
  function pointOf({ clientX, clientY }) {
    const { left, top } = frame.getBoundingClientRect();
    return [visible()[0] + (clientX - left) / view.scale, visible()[1] + (clientY - top) / view.scale];
  }

  /**
   * Which sides of the chosen box a drag from here moves.
   * @param {Point} point
   */
  function grip(point) {
    if (!chosen || !state.boxes) return undefined;
    const { box } = chosen;
    const reach = Math.min(REACH / view.scale, (box[2] - box[0]) / 4, (box[3] - box[1]) / 4);
    return handlesOf(box).find(([, [x, y]]) => Math.hypot(x - point[0], y - point[1]) < reach)?.[0];
  }

  /** @type {(factor: number, about?: Point) => void} */
  function zoom(factor, [x, y] = [view.x, view.y]) {
    const kept = view.scale / clamp(view.scale * factor, 0, 8);
    look(x + (view.x - x) * kept, y + (view.y - y) * kept, view.scale / kept);
  }

  svg.onpointerdown = (event) => {
    if (event.button) return;
    svg.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const from = pointOf(event);
    draft = undefined;
    if (pointers.size > 1) drag = { from, moved: true };
    else if (state.drawing) drag = { from, box: [...from, ...from], sides: [2, 3], moved: false };
    else drag = { from, box: chosen?.box, sides: grip(from), moved: false };
  };

  svg.onpointermove = (event) => {
    const [last, point] = [pointers.get(event.pointerId), pointOf(event)];
    const sides = drag ? drag.sides : grip(point);
    svg.style.cursor = state.drawing ? "crosshair" : !sides ? "grab" : sides.length > 2 ? "move" : "crosshair";
    if (!drag || !last || !shot) return;
    const shift = [point[0] - drag.from[0], point[1] - drag.from[1]];
    if (!(drag.moved ||= Math.hypot(...shift) * view.scale > SLACK)) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    if (drag.box && sides) {
      const { size } = shot;
      const [x1, y1, x2, y2] = drag.box.map((at, i) => +clamp(at + (sides.includes(i) ? shift[i % 2] : 0), 0, size[i % 2]).toFixed(1));
      draft = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
      drawBoxes();
      return;
    }
    const share = view.scale * pointers.size;
    look(view.x - (event.clientX - last[0]) / share, view.y - (event.clientY - last[1]) / share, view.scale);
    if (!other) return;
    const [before, after] = [last, [event.clientX, event.clientY]].map(([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1])));
    zoom(after / before, pointOf(new MouseEvent("", { clientX: (event.clientX + other[0]) / 2, clientY: (event.clientY + other[1]) / 2 })));
  };

  svg.onpointerup = svg.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (pointers.size || !drag) return;
    const [{ from, moved }, box] = [drag, draft];
    drag = draft = undefined;
    if (event.type === "pointercancel") drawBoxes();
    else if (box && areaOf(box) >= 4) boxDragged(box, state.drawing);
    else if (moved || !state.boxes) drawBoxes();
    else choose(shot?.boxes.filter((mark) => !mark.gone && holds(mark.box, from)).sort((a, b) => areaOf(a.box) - areaOf(b.box))[0]);
  };

  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -120, 120) / (event.ctrlKey ? 100 : 400)), pointOf(event));
  };

  new ResizeObserver(() => look(view.x, view.y, view.scale)).observe(frame);

  /**
   * @param {Shot} next
   * @param {Mark | undefined} mark
   * @param {Corners} [region] to bring into view. Without it, the view stays as it is on the same photo
   */
  function show(next, mark, region) {
    chosen = mark;
    if (next !== shot) {
      shot = next;
      const preview = picture(pictureOf(next), wholeOf(next));
      state.shown = false;
      for (const outcome of ["load", "error"]) preview.addEventListener(outcome, () => (state.shown ||= shot === next));
      preview.addEventListener("error", () => ($("source").textContent = "The report has no picture of this photo"));
      pixels.replaceChildren(preview, ...[...next.boxes].sort((a, b) => areaOf(b.box) - areaOf(a.box)).flatMap((each) => cropOf(each) ?? []));
      svg.setAttribute("aria-label", shotName(next));
      $("source").textContent = servedTo ? "" : "The report's copy. `insulator review` shows the original";
      region ??= wholeOf(next);
    }
    if (region) fit(region);
    else look(view.x, view.y, view.scale);
  }

  /** @type {(across: number, down: number) => void} */
  const pan = (across, down) => look(view.x + (across * frame.clientWidth) / view.scale, view.y + (down * frame.clientHeight) / view.scale, view.scale);

  /** One of the photo's pixels to one of the screen's, at the chosen box. */
  function actualSize() {
    const box = chosen?.box ?? visible();
    look((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, Math.max(1, view.scale));
  }

  /** Stop drawing or dragging a box, and leave it as it was. Return whether there was anything to stop. */
  function abandon() {
    const wasBusy = state.drawing || !!draft;
    [drag, draft, state.drawing] = [undefined, undefined, false];
    return wasBusy;
  }

  return { state, show, zoom, pan, fit, actualSize, abandon };
})();
