// Calls to the server, with this tab's API key.

const KEY = "sketchshape-key";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 if the server did not answer
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key.trim());

async function call(route, options = {}) {
  const headers = hasKey() ? { authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const response = await fetch(`api/v1/${route}`, { ...options, headers }).catch(() => {
    throw new Refusal("The server did not answer. Check that it is running.", 0);
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Refusal(failure.error ?? `The server refused it (${response.status} ${response.statusText}).`, response.status);
}

// Each field is [name, value], or [name, blob, file name].
async function post(route, fields, signal) {
  const body = new FormData();
  for (const field of fields) body.append(...field);
  return (await call(route, { method: "POST", body, signal })).json();
}

export const overview = async () => (await call("library")).json();
export const search = async (fields, signal) => (await post("search", fields, signal)).hits;
export const upload = (fields) => post("upload", fields);
export const view = async (parameters) => (await call(`view?${new URLSearchParams(parameters)}`)).blob();

export async function download(id) {
  const response = await call(`download?${new URLSearchParams({ id })}`);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("content-disposition").split("UTF-8''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
