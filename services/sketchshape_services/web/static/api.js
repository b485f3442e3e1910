// Calls to the server, with this tab's API key.

const KEY = "sketchshape-key";

export const chosenLibrary = new URLSearchParams(location.search).get("library");

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 if the server did not answer
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => (key === null ? sessionStorage.removeItem(KEY) : sessionStorage.setItem(KEY, key));

async function call(route, { key = sessionStorage.getItem(KEY), headers, ...options } = {}) {
  const all = { ...headers, ...(key === null ? {} : { authorization: `Bearer ${key}` }) };
  const address = new URL(`api/v1/${route}`, location);
  if (chosenLibrary) address.searchParams.set("library", chosenLibrary);
  const response = await fetch(address, { ...options, headers: all }).catch(() => {
    throw new Refusal("The server did not answer. Check that it is running.", 0);
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Refusal(failure.error ?? `The server refused it (${response.status}).`, response.status);
}

const get = async (route, fields, options) => (await call(`${route}?${new URLSearchParams(fields)}`, options)).json();

// Each field is [name, value], or [name, blob, file name].
async function postForm(route, fields, signal) {
  const body = new FormData();
  for (const field of fields) body.append(...field);
  return (await call(route, { method: "POST", body, signal })).json();
}

async function post(route, value) {
  const headers = { "content-type": "application/json" };
  return (await call(route, { method: "POST", body: JSON.stringify(value), headers })).json();
}

export const overview = (options) => get("library", {}, options);
export const libraries = async (options) => (await get("libraries", {}, options)).libraries.filter(({ deleted }) => !deleted);
export const history = async (fields, signal) => (await get("history", fields, { signal })).events;
export const entries = (fields, signal) => get("entries", fields, { signal });
export const entry = (id, signal) => get("entry", { id }, { signal });
export const labels = () => get("labels", {});
export const duplicates = async (fields, signal) => (await get("duplicates", fields, { signal })).groups;
export const search = (fields, signal) => postForm("search", fields, signal);
export const add = async (fields, signal) => (await postForm("add", fields, signal)).results;
export const update = (change) => post("update", change);
export const remove = (ids) => post("remove", { ids });
export const restore = (ids) => post("restore", { ids });
export const trash = (fields, signal) => get("trash", fields, { signal });
export const emptyTrash = (ids) => post("empty-trash", { ids });
export const addPair = (fields) => postForm("add-pair", fields);
export const pairs = async (id, signal) => (await get("pairs", { id }, { signal })).pairs;
export const pairDrawing = async (pair) => (await call(`pair-drawing?${new URLSearchParams({ pair })}`)).blob();
export const removePairs = (ids) => post("remove-pairs", { ids });
export const view = async (fields) => (await call(`view?${new URLSearchParams(fields)}`)).blob();

// One model's files, or a ZIP of several. With no format, they are the originals.
export async function download(ids, format) {
  const many = { method: "POST", body: JSON.stringify({ ids, format }), headers: { "content-type": "application/json" } };
  const response = await (ids.length > 1 ? call("download", many) : call(`download?${new URLSearchParams({ id: ids[0], ...(format && { format }) })}`));
  const name = decodeURIComponent(response.headers.get("content-disposition").split("UTF-8''")[1]);
  return { blob: await response.blob(), name, leftOut: Number(response.headers.get("sketchshape-left-out")) };
}
