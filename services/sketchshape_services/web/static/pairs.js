// "This is it": keeping the drawing with the model that it meant, and the drawings that a model has.

import * as api from "./api.js";
import { $, arrange, button, element } from "./dom.js";
import { attempt, tell } from "./notices.js";
import { ask } from "./questions.js";
import { checkLibrary } from "./session.js";
import { queue } from "./views.js";
import { counted, explain, moment } from "./wording.js";

const OF_A_DRAWING = ["sketch", "page", "as_drawn", "drop_view"];
const [section, list] = [$("#model .pairs"), $("#model .pairs ol")];
let drawing = []; // the fields of the one whose hits are shown, which the pad may have left behind
let tiles = new Map(); // by their pairs' ids

// Of the search that is shown, or with nothing if none is.
export function noteSearch(fields = [], readAs = null) {
  drawing = fields.map(([name, ...rest]) => [name === "picture" ? readAs : name, ...rest]).filter(([name]) => OF_A_DRAWING.includes(name));
  document.body.toggleAttribute("data-drawn", drawing.some(([name]) => name === "sketch"));
}

export function keep({ id, title }) {
  const fields = [...drawing, ["id", id]];
  return attempt("The drawing was not kept", async () => {
    const { pair, is_new: isNew } = await api.addPair(fields);
    const undo = () => attempt("The drawing is still kept", () => remove(pair.id));
    if (isNew) tell(`Your drawing is kept with ${title}, for all who use this library.`, { label: "Undo", run: undo });
    else tell(`This drawing was already kept with ${title}.`);
    await checkLibrary();
  });
}

async function remove(id) {
  await api.removePairs([id]).catch((error) => {
    if (error.status !== 404) throw error; // or else someone has deleted it already
  });
  tell("The drawing is deleted.");
  await checkLibrary();
}

function tile({ id, time }) {
  const picture = element("img", { alt: `A drawing kept ${moment(time)}` });
  queue(() => api.pairDrawing(id).then((blob) => (picture.src = URL.createObjectURL(blob)), () => tiles.delete(id)));
  picture.onload = () => URL.revokeObjectURL(picture.src);
  const warning = element("p", {}, "This cannot be undone. The model stays.");
  const confirm = () => ask({ title: "Delete this drawing for good?", fields: [warning], verb: "Delete for good", work: () => remove(id) });
  const deleting = button("Delete", confirm, { className: "needs-write", ariaLabel: `Delete the drawing kept ${moment(time)}` });
  return element("li", {}, picture, element("div", { className: "row" }, element("small", {}, moment(time)), deleting));
}

export async function showPairs(id, isAnother, signal) {
  if (isAnother) section.hidden = true;
  const [pairs, failure] = await api.pairs(id, signal).then((found) => [found], (error) => [[], error]);
  if (signal.aborted) return;
  tiles = new Map(pairs.map((pair) => [pair.id, tiles.get(pair.id) ?? tile(pair)]));
  arrange(list, [...tiles.values()]);
  $("h3", section).textContent = failure ? `Its drawings could not be listed: ${explain(failure)}` : counted(pairs.length, "kept drawing");
  section.hidden = !pairs.length && !failure;
}
