// The server draws everything. This asks for it again, and changes only what differs, so that the focus,
// the selection and what was typed all stay.
const PAUSE_MS = 1000;
const PATIENCE_MS = 15000;
// The reader and the scripts set these, and the server does not.
const OWN_ATTRIBUTES = ["open", "aria-busy"];

// Gives false if it left something as it was because it is selected. A status is never held back.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.hasAttribute?.("data-kept")) return true;
  if (old.nodeType !== Node.ELEMENT_NODE) return unlessSelected(old, () => (old.data = fresh.data));
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  return morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  let whole = true;
  let here = old.firstChild;
  const wanted = new Set([...fresh.children].map(keyOf));
  const known = new Map([...old.children].map((child) => [keyOf(child), child]));
  const drop = () => {
    const gone = here;
    here = here.nextSibling;
    whole = unlessSelected(gone, () => gone.remove()) && whole;
  };
  for (const next of [...fresh.childNodes]) {
    const same = keyOf(next) && known.get(keyOf(next));
    while (here && (same ? here !== same : keyOf(here) && !wanted.has(keyOf(here)))) drop();
    if (here?.nodeName === next.nodeName && keyOf(here) === keyOf(next)) {
      whole = morph(here, next) && whole;
      here = here.nextSibling;
    } else {
      old.insertBefore(next, here);
    }
  }
  while (here) drop();
  return whole;
}

function keyOf(node) {
  return node.getAttribute?.("id") ?? null;
}

function unlessSelected(node, change) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
  if (isSelected && node.textContent.trim() && !node.parentElement.closest("#standing, .badge")) return false;
  change();
  return true;
}

// A region with a version follows its own page, or the part of the page at its `data-url` that has its id.
async function refresh(region) {
  const { version, url: address } = region.dataset;
  const url = new URL(address ?? location, location);
  url.searchParams.set("seen", version);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(url, { headers: { Accept: "text/html" }, signal });
  if (response.status === 401 && !address) location.reload(); // to the login form
  if (!response.ok && response.status !== 404) throw new Refusal(response.statusText, response.status);
  if (response.status === 204) return;
  const page = await parsed(response);
  if (region.dataset.version !== version || region.dataset.url !== address) return; // overtaken
  const main = page.querySelector("main");
  const whole = morphChildren(region, page.getElementById(region.id) ?? main);
  if (!main.dataset.version) delete region.dataset.version; // it was deleted
  else region.dataset.version = whole ? main.dataset.version : "";
}

// A part that needs a worker comes after the page, which must not wait for one.
const completing = new WeakSet();

async function complete(part) {
  if (completing.has(part)) return;
  completing.add(part);
  try {
    part.replaceWith((await parsed(await call(part.dataset.from))).getElementById(part.id));
  } catch {
    setTimeout(() => completing.delete(part), 5 * PAUSE_MS); // no worker is free yet
  }
}

let lastContact = new Date();

function showContact(error) {
  if (!error) lastContact = new Date();
  const stale = `This page shows how things stood at ${lastContact.toLocaleTimeString()}, and keeps trying.`;
  const lost = error?.status === 401 ? ENDED : `Contact with the server is lost. ${stale}`;
  const notice = document.getElementById("contact");
  if (notice.textContent !== (error ? lost : "")) notice.textContent = error ? lost : "";
}

async function refreshAll() {
  try {
    for (const region of document.querySelectorAll("[data-version]")) await refresh(region);
    showContact(null);
  } catch (error) {
    showContact(error);
  }
  document.querySelectorAll("[data-from]").forEach(complete);
}

async function follow() {
  for (;;) {
    const began = performance.now();
    if (!document.hidden) await refreshAll();
    // A page that is slow to draw is asked for less often.
    const pause = Math.min(PAUSE_MS + 4 * (performance.now() - began), 15 * PAUSE_MS);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

follow();
