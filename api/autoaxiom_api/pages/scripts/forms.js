// From a form to the JSON that the API takes. The server checks it, and a refusal leaves the form as it is.

// What is no number is sent as it was typed, for the server to name.
const numeric = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);

const READERS = {
  number: numeric,
  check: (text) => text === "yes",
  json: JSON.parse,
  words: (text) => text.split(/[\s,]+/).filter(Boolean),
  pairs: (text) => Object.fromEntries(text.split(/[,;]/).filter((pair) => pair.trim()).map(pairOf)),
};

function pairOf(text) {
  const [name, ...rest] = text.split("=").map((part) => part.trim());
  const value = rest.join("=");
  return [name, value.includes("..") ? value.split("..").map((end) => (end ? numeric(end) : null)) : value];
}

function textOf(field) {
  if (field.type !== "checkbox") return field.value;
  return field.checked ? field.value : (field.dataset.default ?? "");
}

// `request` picks the fields of a form that makes several. A form's properties are shadowed by its fields'
// names, such as `dataset`, so they are never read.
function specOf(form, request) {
  const spec = {};
  for (const field of form.querySelectorAll("[name]")) {
    const { control, requests, default: usual, while: unchanged } = field.dataset;
    const text = textOf(field);
    const watched = unchanged && form.querySelector(`[name=${unchanged}]`);
    if (!text.trim() || text === usual || (requests && !requests.split(" ").includes(request))) continue;
    if (watched && watched.value !== watched.defaultValue) continue;
    spec[field.name] = (READERS[control] ?? String)(text);
  }
  if (spec.domain) delete spec.source;
  for (const file of form.querySelectorAll("[data-series]")) {
    (spec.series ??= {})[file.dataset.series] = file.value;
  }
  for (const { dataset, value: role, selectedOptions: [option] } of form.querySelectorAll("[data-column]")) {
    if (!role) continue;
    if ("several" in option.dataset) (spec[role] ??= []).push(dataset.column);
    else if (role in spec) throw new Refusal(`“${option.text}” is given twice, and there can be only one.`);
    else spec[role] = dataset.column;
  }
  return spec;
}

// A request that got no answer may have been stored, so sending it again carries the same key.
let unanswered = {};

async function submit(spec) {
  const body = JSON.stringify(spec);
  const key = unanswered.body === body ? unanswered.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered = { body, key };
  const response = await call("/v1/experiments", { json: spec, headers: { "Idempotency-Key": key } });
  unanswered = {};
  return response.json();
}

async function start(spec) {
  location.assign(`/experiments/${(await submit(spec)).id}`);
}

// Each message goes beside its field, and the first such field takes the focus.
function markFields(form, details = []) {
  for (const field of form.querySelectorAll(".field [aria-invalid]")) field.ariaInvalid = null;
  for (const place of form.querySelectorAll(".field .fault")) place.textContent = "";
  for (const { field: path, message } of details.toReversed()) {
    const field = form.querySelector(`.field [name="${CSS.escape(path.split(".")[0])}"]`);
    if (!field) continue;
    field.ariaInvalid = "true";
    field.closest(".field").querySelector(".fault").textContent = message;
    field.closest("details")?.setAttribute("open", "");
    field.focus();
  }
}

on("submit", "form[data-starts]", async (form, event) => {
  event.preventDefault();
  const kind = form.getAttribute("data-starts");
  const refusal = await attempt(event.submitter, () => start({ kind, ...specOf(form, kind) }));
  markFields(form, refusal?.details);
});

on("click", "[data-post], [data-delete], [data-replay]", (button) =>
  attempt(button, async () => {
    const { post, delete: doomed, replay, then } = button.dataset;
    if (replay) return start({ kind: "evolution", replay });
    await call(post ?? doomed, { method: post ? "POST" : "DELETE" });
    if (then) location.assign(then);
    else await refreshAll();
  }),
);

async function preview(kind, file, name) {
  const { id, filename } = await upload(file, name);
  location.assign(`/new?${new URLSearchParams({ kind, dataset: id, filename })}`);
}

on("change", "input[data-upload]", async (input) => {
  if (input.files.length) await attempt(input, () => preview(input.dataset.upload, input.files[0]));
  input.value = ""; // so that the same file can be chosen again once it is corrected
});

on("click", "[data-example]", (button) =>
  attempt(button, async () => {
    const { example, kind } = button.dataset;
    await preview(kind, await (await call(`/new/examples/${example}`)).blob(), example);
  }),
);

// Another decimal mark or worksheet gives another preview. A role that was chosen stays with its column.
on("change", "#reading [name]", (field) =>
  attempt(field, async () => {
    const url = new URL(location);
    for (const { name, value } of document.querySelectorAll("#reading [name]")) url.searchParams.set(name, value);
    const fresh = (await parsed(await call(url))).getElementById("preview");
    const chosen = new Map();
    for (const select of document.querySelectorAll("[data-column]")) {
      if (!select.selectedOptions[0].defaultSelected) chosen.set(select.dataset.column, select.value);
    }
    document.getElementById("preview").replaceWith(fresh);
    for (const select of fresh.querySelectorAll("[data-column]")) {
      select.value = chosen.get(select.dataset.column) ?? select.value;
    }
  }),
);

// The server never sees the part of an address after "#", so the login form carries it on.
on("submit", "form[action='/login']", (form) => (form.next.value += location.hash));
