// A picture of a model that turns when it is dragged, or with the arrow keys.

import { ARROWS } from "./pad.js";
import { viewOf } from "./views.js";

const KEY_DEGREES = 15;
const CLICK_PIXELS = 4;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 30_000];

export class Turning {
  #loading = false;
  #wanted = null;
  #failures = 0;
  #timer = null;

  // `options` gives the view's further fields, for while it is being dragged and for at rest.
  constructor(image, { onClick = () => {}, options = () => ({}), retry = () => this.load(), degreesAPixel = 1 }) {
    Object.assign(this, { image, options, retry, isDragged: false });
    let [last, travelled] = [null, 0];
    image.addEventListener("pointerdown", (event) => {
      image.setPointerCapture(event.pointerId);
      [last, travelled] = [event, 0];
    });
    image.addEventListener("pointermove", (event) => {
      if (!image.hasPointerCapture(event.pointerId)) return;
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      travelled += Math.hypot(right, down);
      last = event;
      if ((this.isDragged = travelled > CLICK_PIXELS)) this.#turn(right * degreesAPixel, down * degreesAPixel);
    });
    image.addEventListener("lostpointercapture", () => {
      if (!this.isDragged) return;
      this.isDragged = false;
      this.load();
    });
    image.addEventListener("click", () => travelled <= CLICK_PIXELS && onClick());
    image.addEventListener("keydown", (event) => {
      if (event.key === "Enter") onClick();
      else if (event.key in ARROWS) this.#turn(...ARROWS[event.key].map((sign) => sign * KEY_DEGREES));
      else return;
      event.preventDefault();
    });
  }

  aim(id, camera) {
    Object.assign(this, { id, camera });
  }

  stop() {
    clearTimeout(this.#timer);
  }

  // A rolled picture is dragged along its own axes, so that the model follows the pointer.
  #turn(right, down) {
    const [azimuth, elevation, roll] = this.camera;
    const [cos, sin] = [Math.cos((roll * Math.PI) / 180), Math.sin((roll * Math.PI) / 180)];
    const tilted = elevation + down * cos - right * sin;
    this.camera = [azimuth - right * cos - down * sin, Math.min(Math.max(tilted, -90), 90), roll];
    this.load();
  }

  // One view at a time, and then the one that is wanted by then. After a failure, which others report, it tries again.
  async load() {
    this.#wanted = {};
    if (this.#loading) return;
    this.#loading = true;
    for (let shown = null; shown !== this.#wanted; ) {
      shown = this.#wanted;
      const id = this.id;
      this.stop();
      try {
        const url = await viewOf(id, this.camera, this.options(this.isDragged));
        if (id === this.id) this.image.src = url;
        this.#failures = 0;
      } catch (error) {
        const isWanted = this.image.getClientRects().length && error.status !== 404;
        if (isWanted) this.#timer = setTimeout(this.retry, Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS));
      }
    }
    this.#loading = false;
  }
}
