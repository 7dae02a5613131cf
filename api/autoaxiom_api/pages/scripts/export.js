// Taking a law, a formula or a model away: shown, copied or saved, in any format that the export route has.
const part = (name) => document.getElementById(`export-${name}`);

let exports = 0;
// Each export is a proof on a worker, and a browser lets a page copy only just after a click.
const answers = new Map();

function answerAt(address) {
  if (!answers.has(address)) {
    answers.set(address, call(address).then((response) => response.text()));
    answers.get(address).catch(() => answers.delete(address));
  }
  return answers.get(address);
}

async function exported() {
  const turn = ++exports;
  const [pick, format] = [part("pick").selectedOptions[0], part("format").value];
  const query = new URLSearchParams(pick.value);
  query.set("to", format);
  for (const option of document.querySelectorAll("#export [data-format]")) {
    option.hidden = option.dataset.format !== format;
  }
  if (format === "c" && part("float")?.checked) query.set("float", "true");
  if (format === "promql") {
    for (const line of part("queries").value.split("\n")) if (line.trim()) query.append("query", line);
  }
  part("text").textContent = part("done").textContent = "";
  const address = `${document.getElementById("export").dataset.route}?${query}`;
  const text = format ? await answerAt(address) : `${pick.dataset.text}\n`;
  if (turn === exports) part("text").textContent = text;
  return text;
}

const TAKINGS = {
  show() {},
  async copy(text) {
    getSelection().selectAllChildren(part("text"));
    // A page that came over plain HTTP has no clipboard object.
    const written = navigator.clipboard?.writeText(text).then(() => true, () => false);
    const isCopied = (await written) || document.execCommand("copy");
    part("done").textContent = isCopied ? "Copied." : "It is selected: copy it with your keyboard.";
  },
  download(text) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    link.download = document.getElementById("export").dataset.name + part("format").selectedOptions[0].dataset.suffix;
    link.click();
    setTimeout(URL.revokeObjectURL, PATIENCE_MS, link.href);
  },
};

on("click", "#export [data-take]", (button) =>
  attempt(button, async () => TAKINGS[button.dataset.take](await exported())),
);

// A later choice overtakes an earlier one, so no control is marked as busy.
async function showExport() {
  const notice = document.querySelector("#export > .refusal");
  notice.textContent = "";
  const turn = exports + 1;
  await exported().catch((refusal) => turn === exports && (notice.textContent = refusal.message));
}

on("change", "#export", showExport);

on("click", "[data-pick]", (button) => {
  document.getElementById("export").open = true;
  part("pick").value = button.dataset.pick;
  part("pick").focus();
  showExport();
});
