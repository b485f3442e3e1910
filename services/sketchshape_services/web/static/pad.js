// The drawing pad: strokes from a mouse, a pen, a finger or the keyboard.

const KEY_STEP = 40;
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  strokes = []; // each [xs, ys], as in Quick, Draw!
  #holder = null; // the pointer's id, or "keyboard", while a stroke is under way

  constructor(canvas, { onStart, onChange }) {
    Object.assign(this, { canvas, onStart, onChange, cursor: [canvas.width / 2, canvas.height / 2] });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary || typeof this.#holder === "number") return;
      canvas.setPointerCapture(event.pointerId);
      this.#begin(event.pointerId, this.#place(event));
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerId === this.#holder) this.#extend(this.#place(event));
    });
    canvas.addEventListener("lostpointercapture", (event) => event.pointerId === this.#holder && this.#end());
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("focus", () => this.#paint());
    canvas.addEventListener("blur", () => (this.#holder === "keyboard" ? this.#end() : this.#paint()));
  }

  undo() {
    if (this.strokes.pop()) this.#end();
  }

  // Returns the strokes that were there.
  replace(strokes) {
    const before = this.strokes;
    [this.strokes, this.#holder] = [strokes, null];
    this.#paint();
    return before;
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
      if (this.#holder === null) this.#begin("keyboard", this.cursor);
      else this.#end();
    } else if (event.key === "Backspace") {
      this.undo();
    } else {
      return;
    }
    event.preventDefault();
    this.#paint();
  }

  #begin(holder, point) {
    this.onStart();
    this.#holder = holder;
    this.strokes.push([[], []]);
    this.#extend(point);
  }

  #extend(point) {
    this.strokes.at(-1).forEach((axis, number) => axis.push(point[number]));
    this.#paint();
  }

  #end() {
    this.#holder = null;
    this.#paint();
    this.onChange();
  }

  #paint() {
    const pen = this.canvas.getContext("2d");
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    Object.assign(pen, { lineWidth: 6, lineCap: "round", lineJoin: "round", strokeStyle: "#1b1f27" });
    pen.beginPath();
    for (const [xs, ys] of this.strokes) {
      pen.moveTo(xs[0] + 0.1, ys[0]); // so that a lone point shows
      xs.forEach((x, number) => pen.lineTo(x, ys[number]));
    }
    pen.stroke();
    if (!this.canvas.matches(":focus-visible")) return;
    pen.strokeStyle = pen.fillStyle = "#2450c8";
    pen.beginPath();
    pen.arc(...this.cursor, 12, 0, 2 * Math.PI);
    if (this.#holder === "keyboard") pen.fill();
    pen.stroke();
  }
}
