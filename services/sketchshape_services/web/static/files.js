// Files that were dropped or chosen, each as { path, file }, and which of them go together.

import { fileName, folderOf } from "./wording.js";

const MESH = /\.(obj|off|ply|stl|gltf|glb|3mf|ste?p|ige?s|fbx|dae|zip)$/i;
const SKETCH = /\.(png|jpe?g|webp|hei[cf]|pdf|svg|dxf|json|ndjson)$/i;
const PHOTO = /\.(png|jpe?g|webp)$/i;
const COMPANION = /\.(bin|mtl|avif|bmp|dds|exr|gif|hdr|jpe?g|ktx2?|png|psd|tga|tiff?|webp)$/i;
const READ_BYTES = 16 << 20; // of a mesh, for the names of its other files

export const isMesh = ({ path }) => MESH.test(path);
export const isSketch = ({ path }) => SKETCH.test(path);
export const isPhoto = ({ path }) => PHOTO.test(path);
export const isHidden = ({ path }) => path.split("/").some((part) => part.startsWith(".") || part === "__MACOSX");
export const chosen = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.some((entry) => entry.isDirectory) ? (await Promise.all(entries.map(walk))).flat() : chosen(transfer.files);
}

async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) return [{ path, file: await new Promise((...done) => entry.file(...done)) }];
  if (isHidden({ path })) return [];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
  return found;
}

// A mesh's form fields, and the items that go with it: those that it names, from its own folder and below.
export async function meshFields(mesh, items) {
  const folder = folderOf(mesh.path) && `${folderOf(mesh.path)}/`;
  const near = items.filter(({ path }) => path.startsWith(folder) && COMPANION.test(path));
  const sides = new Map(); // by the name that the mesh knows it by
  if (near.length && /\.(gltf|glb|obj|dae|fbx)$/i.test(mesh.path)) {
    const text = await mesh.file.slice(0, READ_BYTES).text();
    if (/\.gl(tf|b)$/i.test(mesh.path)) {
      for (const name of urisIn(text)) {
        // Files that were chosen one by one have lost their folders.
        const side = near.find(({ path }) => path === folder + name) ?? near.find(({ path }) => !folder && path === fileName(name));
        if (side) sides.set(name, side);
      }
    } else {
      const namedIn = (source) => near.filter(({ path }) => source.includes(fileName(path)) || source.includes(encodeURI(fileName(path))));
      const materials = await Promise.all(namedIn(text).filter(({ path }) => /\.mtl$/i.test(path)).map(({ file }) => file.text()));
      for (const side of [text, ...materials].flatMap(namedIn)) sides.set(side.path.slice(folder.length), side);
    }
  }
  const fields = [["mesh", mesh.file, mesh.path], ...[...sides].map(([name, { file }]) => ["side_files", file, name])];
  return { fields, companions: [...sides.values()] };
}

function* urisIn(document) {
  for (const [, quoted] of document.matchAll(/"uri"\s*:\s*("(?!data:)[^"]*")/g)) {
    try {
      yield decodeURIComponent(JSON.parse(quoted)).replaceAll("\\", "/").replace(/^\.\//, "");
    } catch {} // the server says what is wrong with it
  }
}

export function checkSize(fields, limit) {
  if (fields.reduce((sum, [, value]) => sum + (value.size ?? 0), 0) > limit) {
    throw new Error(`it is larger than this server's limit of ${Math.floor(limit / 2 ** 20).toLocaleString("en")} MB`);
  }
}
