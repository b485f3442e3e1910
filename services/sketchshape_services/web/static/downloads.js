// Saving models, as they came or ready for a slicer.

import * as api from "./api.js";
import { element, saveFile } from "./dom.js";
import { attempt, tell } from "./notices.js";
import { ask } from "./questions.js";
import { called, counted } from "./wording.js";

const FORMATS = { "": "As they came, with their textures", stl: "As STL, ready for a slicer", "3mf": "As 3MF, ready for a slicer" };

async function save(items, format) {
  const { blob, name, leftOut } = await api.download(items.map(({ id }) => id), format || undefined);
  saveFile(blob, name);
  if (leftOut) tell(`${counted(leftOut, "model")} could not be had. The ZIP says why, in “left out.txt”.`, null, true);
}

export const download = (item, format) => attempt(`${item.title} was not downloaded`, () => save([item], format));

export function downloadAll(items) {
  const choices = Object.entries(FORMATS).map(([value, text]) => element("label", {}, element("input", { type: "radio", name: "format", value, checked: !value }), text));
  const group = element("div", { role: "radiogroup", ariaLabel: "Format" }, ...choices);
  ask({ title: `Download ${called(items)}${items.length > 1 ? " as one ZIP" : ""}`, fields: [group], verb: "Download", work: () => save(items, group.querySelector(":checked").value) });
}
