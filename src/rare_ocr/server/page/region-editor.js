// Drawing a box or a polygon on the stage, by pointer or by keyboard.
import { createMarkers, createPolygon, createSvgElement } from "./svg.js";

const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SNAP_RADIUS_SCREEN_PIXELS = 9;
// Arrow key presses that cross the image's longer side, with and without Shift.
const COARSE_STEP_COUNT = 12;
const FINE_STEP_COUNT = 80;

export class RegionEditor {
  tool = "whole";
  #stage;
  #layer;
  #onRegion;
  #imageSize = [1, 1];
  #points = [];
  #isFinished = false;
  #cursor = null;

  constructor(stage, layer, onRegion) {
    this.#stage = stage;
    this.#layer = layer;
    this.#onRegion = onRegion;
    stage.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    stage.addEventListener("pointermove", (event) => {
      if (this.#isDragging(event)) this.#renderRegion([this.#points[0], this.#getImagePoint(event)]);
    });
    stage.addEventListener("pointerup", (event) => {
      if (this.#isDragging(event)) this.#addPoint(this.#getImagePoint(event));
    });
    stage.addEventListener("keydown", (event) => this.#handleKeyDown(event));
  }

  resetRegion(tool, imageSize, region = []) {
    this.tool = tool;
    this.#imageSize = imageSize;
    this.#points = [...region];
    this.#isFinished = true;
    this.#cursor = null;
    this.#stage.classList.toggle("drawing", tool !== "whole");
    this.#renderRegion();
  }

  #handlePointerDown(event) {
    if (this.tool === "whole") return;
    this.#stage.setPointerCapture(event.pointerId);
    this.#cursor = null;
    if (this.tool === "box") this.#points = [];
    this.#addPoint(this.#getImagePoint(event));
  }

  #handleKeyDown(event) {
    if (this.tool === "whole") return;
    const cursor = this.#cursor ?? this.#imageSize.map((length) => Math.round(length / 2));
    if (event.key in ARROW_DIRECTIONS) {
      const stepCount = event.shiftKey ? COARSE_STEP_COUNT : FINE_STEP_COUNT;
      const stepSize = Math.max(1, Math.max(...this.#imageSize) / stepCount);
      const direction = ARROW_DIRECTIONS[event.key];
      this.#cursor = this.#clampToImage(cursor.map((value, axis) => value + stepSize * direction[axis]));
    } else if (event.key === " ") {
      this.#cursor = cursor;
      this.#addPoint(cursor);
    } else if (event.key === "Enter") {
      if (!this.#isFinished && this.#points.length >= 3) this.#finishRegion();
    } else if (event.key === "Escape") {
      this.#points = [];
    } else {
      return;
    }
    event.preventDefault();
    this.#renderRegion();
  }

  #isDragging(event) {
    return this.tool === "box" && this.#points.length === 1 && this.#stage.hasPointerCapture(event.pointerId);
  }

  #getImagePoint(event) {
    const screenToImage = this.#stage.getScreenCTM().inverse();
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(screenToImage);
    return this.#clampToImage([point.x, point.y]);
  }

  #clampToImage(point) {
    return point.map((value, axis) => Math.round(Math.min(Math.max(value, 0), this.#imageSize[axis])));
  }

  #isWithinSnapRadius([x1, y1], [x2, y2]) {
    return Math.hypot(x2 - x1, y2 - y1) * this.#stage.getScreenCTM().a < SNAP_RADIUS_SCREEN_PIXELS;
  }

  #addPoint(point) {
    if (this.#isFinished) {
      this.#points = [];
      this.#isFinished = false;
    }
    const pointCount = this.#points.length;
    const isSecondCorner = this.tool === "box" && pointCount === 1;
    const snapsToIndex = (index) => this.#isWithinSnapRadius(point, this.#points.at(index));
    if (isSecondCorner && snapsToIndex(0)) {
      this.#points = [];
    } else if (pointCount >= 3 && (snapsToIndex(0) || snapsToIndex(-1))) {
      this.#finishRegion();
    } else {
      this.#points.push(point);
      if (isSecondCorner) this.#finishRegion();
    }
    this.#renderRegion();
  }

  #finishRegion() {
    this.#isFinished = true;
    this.#onRegion([...this.#points]);
  }

  #renderRegion(points = this.#points) {
    const isBox = this.tool === "box" && points.length === 2;
    const vertices = isBox ? computeBoxCorners(...points) : points;
    this.#layer.replaceChildren(createPolygon(vertices), createMarkers(this.#isFinished ? [] : points, "vertex"));
    if (this.#cursor) {
      const [x, y] = this.#cursor;
      const [width, height] = this.#imageSize;
      this.#layer.append(createSvgElement("path", { d: `M${x},0V${height}M0,${y}H${width}` }));
    }
  }
}

function computeBoxCorners([x1, y1], [x2, y2]) {
  return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
}
