// The trash: what was removed or replaced, to be brought back or dropped for good.

import * as api from "./api.js";
import { button, element } from "./dom.js";
import { attempt, tell } from "./notices.js";
import { ask } from "./questions.js";
import { checkLibrary } from "./session.js";
import { thumbnail } from "./views.js";
import { counted, moment, sides } from "./wording.js";

const REASONS = { removed: "Removed", gone: "Its file was gone", replaced: "An earlier version, replaced", overwritten: "Overwritten" };

export const restore = ({ title, trashed }) => attempt(`${title} was not brought back`, async () => {
  await api.restore([trashed.key]);
  await checkLibrary("own");
  tell(trashed.reason === "replaced" ? `The earlier ${title} is back, and the later one is in the trash.` : `${title} is back.`);
});

// With no keys, all of it.
export function dropForGood(what, keys = null) {
  const warning = element("p", {}, "This cannot be undone. No file on a disk is deleted.");
  ask({ title: `Delete ${what} for good?`, fields: [warning], verb: "Delete for good", work: () => api.emptyTrash(keys).then(() => checkLibrary("own")) });
}

export function trashRow(entry) {
  const { title, folder, size, units, triangles, tags, trashed } = entry;
  const when = moment(trashed.time);
  const facts = [folder, sides(size, units), triangles && counted(triangles, "triangle"), tags.join(", ")];
  const about = element("div", {},
    element("strong", {}, title),
    element("span", {}, `${REASONS[trashed.reason]} ${when}${trashed.by && `, by ${trashed.by}`}`),
    element("span", { className: "quiet" }, facts.filter(Boolean).join(" · ")));
  const actions = [button("Restore", () => restore(entry)), button("Delete for good", () => dropForGood(title, [trashed.key]))];
  return element("li", {}, thumbnail(trashed.key), about, element("div", { className: "row" }, ...actions));
}
