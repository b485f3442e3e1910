// The models that a search is to be more like, and not like.

import * as api from "./api.js";
import { $, chip } from "./dom.js";
import { change, onState, state } from "./state.js";
import { fileName } from "./wording.js";

const MOST = 8; // of each; the oldest gives way
const SAID = { more_like: "More like", not_like: "Not like" };
const without = (id) => Object.fromEntries(Object.keys(SAID).map((way) => [way, state[way].filter((other) => other !== id)]));
const chosen = () => Object.keys(SAID).flatMap((way) => state[way].map((id) => [way, id]));

export const steeringFields = chosen;

export function steer(way, id) {
  const others = without(id);
  change({ ...others, [way]: [...others[way], id].slice(-MOST), page: "library", model: "" });
}

export async function showSteering() {
  const shown = chosen();
  const names = await Promise.all(shown.map(([, id]) => api.entry(id).then(({ name }) => fileName(name), () => "a model that is gone")));
  if (String(shown) !== String(chosen())) return;
  $("#steering").replaceChildren(...shown.map(([way, id], place) => {
    const text = `${SAID[way]} ${names[place]}`;
    return chip(`${text} ×`, `Take back: ${text}`, () => {
      change(without(id));
      $("#state").focus({ preventScroll: true });
    });
  }));
}

onState((differs) => differs(...Object.keys(SAID)) && showSteering());
