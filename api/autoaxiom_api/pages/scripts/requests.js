// Talking to the server. Whatever a page changes, it changes through the routes of /v1.

// `details` are the API's. Without a `status`, no answer came.
class Refusal extends Error {
  constructor(message, status = 0, details = []) {
    super(message);
    Object.assign(this, { status, details });
  }
}

const ENDED = "Your session has ended. Log in again in another tab, and what you typed here will be kept.";

async function call(url, { json, headers = {}, ...options } = {}) {
  if (json) {
    Object.assign(options, { method: "POST", body: JSON.stringify(json) });
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Refusal("The server did not answer. Try again when it is back.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = response.status === 401 ? ENDED : error?.message;
  throw new Refusal(message ?? `The server answered ${response.status}.`, response.status, error?.details);
}

async function parsed(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function upload(file, name = file.name) {
  const query = new URLSearchParams({ filename: name });
  return (await call(`/v1/datasets?${query}`, { method: "POST", body: file })).json();
}

// Listens on the document, since a live page replaces its elements.
function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) listener(target, event);
  });
}

// Runs one piece of work for a control at a time, and puts a refusal in the nearest place for one.
// The control is not disabled meanwhile, which would take the focus from it.
async function attempt(control, work) {
  if (control.ariaBusy) return;
  const notice = control.closest(":has(> .refusal)").querySelector(":scope > .refusal");
  control.ariaBusy = "true";
  notice.textContent = "";
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notice.textContent = error.message;
    notice.scrollIntoView({ block: "nearest" });
    return error;
  } finally {
    control.ariaBusy = null;
  }
}
