// The drawing pad: a pen and an eraser, for a mouse, a stylus, a finger or the keyboard.

import { viewOf } from "./views.js";

const KEY_STEP = 40;
const LEAST_STEP = 5; // between a stroke's points, which keeps an address short
const CRUMBS = 60; // pixels, or two dots of the pen
const WIDTHS = { pen: 6, eraser: 48 };
const OUTLINE = { side: 640, margin: 80 }; // which leaves room to draw round it
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  tool = "pen";
  #marks = [];
  #stroke = null; // the mark under way
  #holder = null; // its pointer's id, or "keyboard"
  #outlines = new Map();

  constructor(canvas, { onStart, onMark, onUndo }) {
    Object.assign(this, { canvas, onStart, onMark, onUndo, cursor: [canvas.width / 2, canvas.height / 2] });
    canvas.addEventListener("pointerdown", (event) => {
      const isEraserEnd = event.button === 5;
      if (!(event.button === 0 || isEraserEnd) || !event.isPrimary || typeof this.#holder === "number") return;
      canvas.setPointerCapture(event.pointerId);
      this.#begin(event.pointerId, this.#place(event), isEraserEnd ? "eraser" : this.tool);
    });
    canvas.addEventListener("pointermove", (event) => event.pointerId === this.#holder && this.#extend(this.#place(event)));
    canvas.addEventListener("lostpointercapture", (event) => event.pointerId === this.#holder && this.#end());
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("focus", () => this.paint());
    canvas.addEventListener("blur", () => (this.#holder === "keyboard" ? this.#end() : this.paint()));
    addEventListener("themechange", () => this.paint());
    for (const query of ["(prefers-color-scheme: dark)", "(forced-colors: active)"]) {
      matchMedia(query).addEventListener("change", () => this.paint());
    }
  }

  async show(marks) {
    this.#marks = marks;
    this.paint();
    await this.#fetchOutlines().catch(() => {}); // the search that follows says why
    this.paint();
  }

  // Strokes where they say it all, and otherwise a picture.
  async sketch() {
    if (this.#marks.some(({ tool }) => tool !== "pen")) return this.picture();
    return new Blob([JSON.stringify(this.#marks.map(({ points }) => [0, 1].map((axis) => points.map((point) => point[axis]))))]);
  }

  async picture() {
    await this.#fetchOutlines();
    return new Promise((resolve) => this.#onPaper(this.#marks).canvas.toBlob(resolve));
  }

  // Whether the eraser has left no more than crumbs.
  isBlank(marks) {
    const { data } = this.#onPaper(marks).getImageData(0, 0, this.canvas.width, this.canvas.height);
    return data.filter((level, place) => place % 4 === 0 && level < 128).length < CRUMBS;
  }

  #onPaper(marks) {
    const pen = Object.assign(document.createElement("canvas"), { width: this.canvas.width, height: this.canvas.height }).getContext("2d");
    this.#draw(pen, marks, "black", "white");
    return pen;
  }

  // In the page's own colours, which a browser may have forced.
  paint() {
    const [pen, { color, backgroundColor }] = [this.canvas.getContext("2d"), getComputedStyle(this.canvas)];
    this.#draw(pen, this.#stroke ? [...this.#marks, this.#stroke] : this.#marks, color, backgroundColor);
    if (!this.canvas.matches(":focus-visible")) return;
    Object.assign(pen, { strokeStyle: color, fillStyle: color, lineWidth: 3 });
    pen.beginPath();
    pen.arc(...this.cursor, this.tool === "pen" ? 12 : WIDTHS.eraser / 2, 0, 2 * Math.PI);
    if (this.#holder === "keyboard" && this.tool === "pen") pen.fill();
    pen.stroke();
  }

  #draw(pen, marks, ink, paper) {
    const { width, height } = pen.canvas;
    pen.clearRect(0, 0, width, height);
    for (const mark of marks) {
      pen.globalCompositeOperation = mark.tool === "eraser" ? "destination-out" : "source-over";
      if (mark.tool === "outline") {
        const outline = this.#outlines.get(JSON.stringify(mark));
        if (outline) pen.drawImage(outline, OUTLINE.margin, OUTLINE.margin);
        continue;
      }
      Object.assign(pen, { lineWidth: WIDTHS[mark.tool], lineCap: "round", lineJoin: "round", strokeStyle: "black" });
      pen.beginPath();
      pen.moveTo(mark.points[0][0] + 0.1, mark.points[0][1]); // so that a lone point shows
      for (const point of mark.points) pen.lineTo(...point);
      pen.stroke();
    }
    for (const [operation, colour] of [["source-in", ink], ["destination-over", paper]]) {
      Object.assign(pen, { globalCompositeOperation: operation, fillStyle: colour });
      pen.fillRect(0, 0, width, height);
    }
    pen.globalCompositeOperation = "source-over";
  }

  // A line view, as ink on nothing.
  async #fetchOutlines() {
    for (const mark of this.#marks.filter((each) => each.tool === "outline" && !this.#outlines.has(JSON.stringify(each)))) {
      const image = Object.assign(new Image(), { src: await viewOf(mark.id, mark.camera, { style: "lines", size: OUTLINE.side }) });
      await image.decode();
      const pen = Object.assign(document.createElement("canvas"), { width: OUTLINE.side, height: OUTLINE.side }).getContext("2d");
      pen.drawImage(image, 0, 0);
      const pixels = pen.getImageData(0, 0, OUTLINE.side, OUTLINE.side);
      for (let place = 0; place < pixels.data.length; place += 4) pixels.data[place + 3] = 255 - pixels.data[place];
      pen.putImageData(pixels, 0, 0);
      this.#outlines.set(JSON.stringify(mark), pen.canvas);
    }
  }

  #place({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return this.#inside([clientX - box.left, clientY - box.top].map((x) => (x * this.canvas.width) / box.width));
  }

  #inside(point) {
    return point.map((x) => Math.round(Math.min(Math.max(x, 0), this.canvas.width)));
  }

  #key(event) {
    if (event.key in ARROWS) {
      const step = event.shiftKey ? KEY_STEP / 4 : KEY_STEP;
      this.cursor = this.#inside(this.cursor.map((x, axis) => x + step * ARROWS[event.key][axis]));
      if (this.#holder === "keyboard") this.#extend(this.cursor);
    } else if (event.key === " " || event.key === "Enter") {
      if (this.#holder === null) this.#begin("keyboard", this.cursor, this.tool);
      else this.#end();
    } else if (event.key === "Backspace") {
      this.onUndo();
    } else {
      return;
    }
    event.preventDefault();
    this.paint();
  }

  #begin(holder, point, tool) {
    this.onStart();
    [this.#holder, this.#stroke] = [holder, { tool, points: [point] }];
    this.paint();
  }

  #extend([x, y]) {
    const [lastX, lastY] = this.#stroke.points.at(-1);
    if (Math.hypot(x - lastX, y - lastY) < LEAST_STEP) return;
    this.#stroke.points.push([x, y]);
    this.paint();
  }

  #end() {
    const stroke = this.#stroke;
    this.#holder = this.#stroke = null;
    this.onMark(stroke);
    this.paint();
  }
}
