// What was read from a drawing: its views, any of which can be dropped, and the pages of a PDF.

import { $, button, element } from "./dom.js";
import { change, state } from "./state.js";
import { counted } from "./wording.js";

export const readingFields = () => [
  ...(state.sheet ? [["page", state.sheet]] : []),
  ...(state.asDrawn ? [["as_drawn", true]] : state.dropped.map((place) => ["drop_view", place])),
];

const pagesOf = new Map(); // by the file's key. An answer for one page does not list the others.

export function showReading({ views = [], pages: listed = [], page = null } = {}) {
  if (listed.length) pagesOf.set(state.file, listed);
  const pages = pagesOf.get(state.file) ?? (state.sheet ? ["", Number(state.sheet)] : []);
  const focused = $("#reading :focus")?.dataset.place;
  const kept = views.filter((_, place) => !state.dropped.includes(String(place)));
  $("#reading").hidden = !views.length && pages.length < 2 && !state.asDrawn;
  $("#reading h2").textContent = state.asDrawn ? "Searching with the drawing as it came" : views.length ? `${counted(views.length, "view")} found` : "";
  $("#as-drawn").textContent = state.asDrawn ? "Find its views" : "Use the drawing as it came";
  $("#as-drawn").hidden = !views.length && !state.asDrawn;
  $("#views").replaceChildren(...views.map((view, place) => tile(view, String(place), kept)));
  $("#sheet").hidden = pages.length < 2;
  $("#sheet").replaceChildren(...pages.map((value) => element("option", { value, selected: value === (page ?? Number(state.sheet)) }, value ? `Page ${value}` : "The first drawing")));
  if (focused) $(`#views [data-place="${focused}"]`)?.focus({ preventScroll: true });
}

function tile(view, place, kept) {
  const [isKept, name] = [kept.includes(view), `${view.kind === "section" ? "Section" : "View"} ${Number(place) + 1}`];
  const isLast = isKept && kept.length === 1;
  const dropped = isKept ? [...state.dropped, place] : state.dropped.filter((other) => other !== place);
  const title = isLast ? "A search needs one view" : isKept ? "Click to search without it" : "Click to search with it again";
  const made = button(name, () => isLast || change({ dropped }), { title, role: "switch", ariaChecked: String(isKept) });
  made.prepend(element("img", { src: view.picture, alt: "", width: 88, height: 88 }));
  made.dataset.place = place;
  return made;
}

$("#as-drawn").addEventListener("click", () => change({ asDrawn: !state.asDrawn }));
$("#sheet").addEventListener("change", ({ target }) => change({ sheet: target.value, dropped: [] }));
