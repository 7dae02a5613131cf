// A domain's editor: line numbers, a mistake at its line, and a check or a simulation on request.
const TYPING_MS = 600;
const CARRIED = "autoaxiom-file";

function numberLines(area, badLine = 0) {
  const lines = area.previousElementSibling;
  const count = area.value.split("\n").length;
  while (lines.children.length < count) lines.append(document.createElement("div"));
  while (lines.children.length > count) lines.lastChild.remove();
  lines.querySelector(".wrong")?.classList.remove("wrong");
  lines.children[badLine - 1]?.classList.add("wrong");
  lines.style.top = `${-area.scrollTop}px`;
}

function goTo(area, { line, column }) {
  const before = area.value.split("\n").slice(0, line - 1);
  const place = before.reduce((sum, text) => sum + text.length + 1, column - 1);
  area.focus();
  area.setSelectionRange(place, place + 1);
  area.scrollTop = (area.previousElementSibling.children[line - 1]?.offsetTop ?? 0) - area.clientHeight / 2;
}

// Gives the text that holds the mistake, if the refusal names a line.
function showMistake(form, refusal) {
  const mistake = refusal?.details.find((detail) => detail.line);
  let found;
  for (const area of form.querySelectorAll(".code textarea")) {
    const isHere = mistake?.field === area.name;
    numberLines(area, isHere ? mistake.line : 0);
    area.ariaInvalid = isHere ? "true" : null;
    const text = isHere ? `Line ${mistake.line}, column ${mistake.column}: ${mistake.message}` : "";
    area.parentElement.nextElementSibling.textContent = text;
    if (isHere) found = () => goTo(area, mistake);
  }
  return found;
}

let outlines = 0;

async function outline(form) {
  const turn = ++outlines;
  const place = document.getElementById("outline");
  const spec = specOf(form, "outline");
  if (!spec.source && !spec.domain) return;
  const answer = await call("/new/outline", { json: spec }).then(parsed, (refusal) => refusal);
  if (turn !== outlines) return;
  const refusal = answer instanceof Refusal ? answer : null;
  place.classList.toggle("stale", Boolean(refusal));
  if (!refusal) place.replaceChildren(...answer.getElementById("outline").childNodes);
  if (!showMistake(form, refusal) && refusal) document.getElementById("source-fault").textContent = refusal.message;
}

// Each answer gets a new element, so that nothing of the last is followed any longer.
function showOutcome(element) {
  element.className = "embedded";
  document.getElementById("answer").replaceChildren(element);
  element.scrollIntoView({ block: "nearest" });
}

const REQUESTS = {
  async check(spec) {
    showOutcome((await parsed(await call("/new/check", { json: spec }))).getElementById("checked"));
  },
  async simulation(spec) {
    const { id } = await submit({ kind: "simulation", ...spec });
    const url = `/experiments/${id}`;
    const outcome = (await parsed(await call(url))).getElementById("outcome");
    Object.assign(outcome.dataset, { url, version: "" });
    showOutcome(outcome);
  },
  evolution: (spec) => start({ kind: "evolution", ...spec }),
};

on("submit", "#editor", async (form, event) => {
  event.preventDefault();
  const request = event.submitter.value;
  const refusal = await attempt(event.submitter, () => REQUESTS[request](specOf(form, request)));
  if (refusal) document.getElementById("answer").replaceChildren();
  markFields(form, refusal?.details);
  if (refusal) showMistake(form, refusal)?.();
});

let typing;

on("input", "#editor", (form, { target }) => {
  if (target.matches(".code textarea")) numberLines(target);
  if (!target.matches(".code textarea, [name=set]")) return;
  document.querySelector("#answer > *")?.classList.add("stale");
  clearTimeout(typing);
  typing = setTimeout(outline, TYPING_MS, form);
});

async function textIn(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Refusal(`${file.name} is not UTF-8 text: save it as UTF-8.`);
  }
}

function write(area, text) {
  area.value = text;
  area.dispatchEvent(new Event("input", { bubbles: true }));
}

// On the page before the editor, the text waits in the tab's storage.
on("change", "input[data-opens]", async (input) => {
  const [file] = input.files;
  if (!file) return;
  await attempt(input, async () => {
    if (file.size > 2 ** 20) throw new Refusal(`${file.name} is too large to be a domain.`);
    const area = document.getElementById(input.dataset.opens);
    if (area) return write(area, await textIn(file));
    sessionStorage.setItem(CARRIED, await textIn(file));
    location.assign("/new?kind=evolution");
  });
  input.value = "";
});

on("change", "#attach", async (input) => {
  await attempt(input, async () => {
    for (const file of input.files) attach(file.name, (await upload(file)).id);
  });
  input.value = "";
  outline(input.form);
});

// The domain may name the file with a folder, which a browser does not tell.
function attach(filename, id) {
  const quoted = [...document.getElementById("field-source").value.matchAll(/"([^"\n]*)"/g)];
  const name = quoted.map((match) => match[1]).find((text) => text.endsWith(`/${filename}`)) ?? filename;
  const item = document.getElementById("attachment").content.firstElementChild.cloneNode(true);
  item.querySelector("code").textContent = item.querySelector("input").dataset.series = name;
  item.querySelector("input").value = id;
  document.querySelector(`[data-series="${CSS.escape(name)}"]`)?.parentElement.remove();
  document.getElementById("attached").append(item);
}

on("click", "#attached button", (button) => {
  const { form } = button;
  button.parentElement.remove();
  document.getElementById("attach").focus();
  outline(form);
});

for (const area of document.querySelectorAll(".code textarea")) {
  area.addEventListener("scroll", () => (area.previousElementSibling.style.top = `${-area.scrollTop}px`));
}

// After the browser has put back what was typed before a step back or a reload.
addEventListener("pageshow", () => {
  const editor = document.getElementById("editor");
  const carried = sessionStorage.getItem(CARRIED);
  sessionStorage.removeItem(CARRIED);
  if (editor && carried !== null) document.getElementById("field-source").value = carried;
  document.querySelectorAll(".code textarea").forEach((area) => numberLines(area));
  if (editor) outline(editor);
});
