// Files that are dropped or pasted. On the pad they are searched with, and elsewhere models are added.

import { searchWith } from "./asking.js";
import { $ } from "./dom.js";
import { chosen, dropped, isMesh, isSketch } from "./files.js";
import { tell } from "./notices.js";
import { library, may } from "./session.js";
import { addModels } from "./uploads.js";

const hasFiles = (event) => library && event.dataTransfer.types.includes("Files");
const isOnThePad = (event) => Boolean(event.target.closest?.("#easel"));

function receive(items, toSearch) {
  if (!items.length) return;
  const isLonePicture = items.length === 1 && isSketch(items[0]) && !library.takes_photos;
  if (may("write") && !toSearch && !isLonePicture) return addModels(items);
  const usable = items.filter(isMesh).length || items.filter(isSketch).length;
  if (!may("search")) return tell("Your key does not allow searching.", null, true);
  if (usable !== 1) return tell(`Drop one sketch, photo or model to search with it.${may("write") ? "" : " Your key does not allow adding."}`, null, true);
  return searchWith(items.some(isMesh) ? items : items.filter(isSketch));
}

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const adds = may("write") && !isOnThePad(event);
  $("#easel").classList.toggle("target", !adds);
  Object.assign($("#drop"), { hidden: false, textContent: adds ? "Drop models to add them, or on the pad to search" : "Drop it to search with it" });
});
function leave() {
  $("#drop").hidden = true;
  $("#easel").classList.remove("target");
}
addEventListener("dragleave", (event) => event.relatedTarget || leave());
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  leave();
  const toSearch = isOnThePad(event);
  dropped(event.dataTransfer).then((items) => receive(items, toSearch), () => tell("The browser could not read what was dropped.", null, true));
});
addEventListener("paste", (event) => library && receive(chosen(event.clipboardData.files), true));
