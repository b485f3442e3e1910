// Files that were dropped or chosen, each as { path, file }, and which of them go together.

import { fileName } from "./wording.js";

const MESH = /\.((obj|off|ply|stl|gltf|glb|vrm|3mf|ste?p|stpz|ige?s|fbx|dae|usd[acz]?)(\.gz)?|zip|7z|rar)$/i;
const NOTE = /^((licen[cs]e|copying|readme|attribution|credits?|source)[^.]*(\.txt|\.md)?|.*\.url)$/i;
const SKETCH = /\.(png|jpe?g|webp|hei[cf]|tiff?|bmp|gif|pdf|svg|dxf|json|ndjson)$/i;
const PHOTO = /\.(png|jpe?g|webp)$/i;
const COMPANION = /\.(bin|mtl|avif|bmp|dds|exr|gif|hdr|jpe?g|ktx2?|png|psd|tga|tiff?|webp|usd[acz]?)$/i;
const [NOTE_BYTES, MOST_SIDES] = [1 << 16, 400];
const READ_BYTES = 16 << 20; // of a mesh, for the names of its other files

export const isMesh = ({ path }) => MESH.test(path);
export const isArchive = ({ path }) => /\.(zip|7z|rar)$/i.test(path);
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

// A mesh's form fields, and the items that go with it: those that it names, and the notes above it.
export async function meshFields(mesh, items) {
  const own = mesh.path.split("/").slice(0, -1);
  function fromTheMesh({ path }) {
    const parts = path.split("/");
    const shared = [...own, null].findIndex((part, place) => part !== parts[place]);
    return ("../".repeat(own.length - shared) + parts.slice(shared).join("/")).normalize();
  }
  const notes = items.filter((item) => NOTE.test(fileName(item.path)) && item.file.size < NOTE_BYTES && /^(\.\.\/)*[^/]+$/.test(fromTheMesh(item)));
  const sides = new Map(isArchive(mesh) ? [] : notes.map((note) => [fromTheMesh(note), note])); // by the name that the mesh knows it by
  const near = items.filter((item) => item !== mesh && COMPANION.test(item.path));
  const isBelow = (item) => !fromTheMesh(item).startsWith("../");
  if (near.length && /\.(gltf|glb|obj|ply|dae|fbx|usd[ac]?)$/i.test(mesh.path)) {
    const text = await mesh.file.slice(0, READ_BYTES).text();
    if (/\.gl(tf|b)$/i.test(mesh.path)) {
      for (const name of urisIn(text)) {
        // Files that were chosen one by one have lost their folders.
        const side = near.find((item) => fromTheMesh(item) === name.normalize()) ?? near.find(({ path }) => !own.length && path === fileName(name));
        if (side) sides.set(name, side);
      }
    } else if (/\.usd[ac]?$/i.test(mesh.path)) {
      // A binary layer does not show what it names, so the server chooses.
      if (text.startsWith("PXR-USDC") || text.includes("@")) for (const side of near.filter(isBelow).slice(0, MOST_SIDES)) sides.set(fromTheMesh(side), side);
    } else {
      function namedIn(source) {
        const plain = source.replaceAll("\\", "/").normalize();
        const nameOf = (item) => (isBelow(item) ? fileName(fromTheMesh(item)) : fromTheMesh(item).replace(/^(\.\.\/)+/, "../"));
        return near.filter((item) => plain.includes(nameOf(item)) || plain.includes(encodeURI(nameOf(item))));
      }
      const materials = await Promise.all(namedIn(text).filter(({ path }) => /\.mtl$/i.test(path)).map(({ file }) => file.text()));
      for (const side of [text, ...materials].flatMap(namedIn)) sides.set(fromTheMesh(side), side);
    }
  }
  const fields = [["mesh", mesh.file, mesh.path], ...[...sides].map(([name, { file }]) => ["side_files", file, name])];
  return { fields, companions: [...sides.values()].filter((side) => !isMesh(side)) };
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
