// The server draws everything. This only asks for it again, for as long as <main> has a version.
const PAUSE_MS = 1000;

async function fetched(url, selector) {
  const response = await fetch(url, { headers: { Accept: "text/html" } });
  if (response.status === 401) location.reload(); // to the login form
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector);
}

async function refresh() {
  const main = document.querySelector("main[data-version]");
  if (!main || document.hidden) return;
  const url = new URL(location);
  url.searchParams.set("seen", main.dataset.version);
  const fresh = await fetched(url, "main");
  if (!fresh || fresh.dataset.version === main.dataset.version) return;
  for (const { id } of main.querySelectorAll("details[open]")) {
    fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  }
  main.replaceWith(fresh);
}

// A part that needs a worker comes after the page, which must not wait for one.
async function complete() {
  const part = document.querySelector("[data-from]");
  if (part) part.replaceWith(await fetched(part.dataset.from, `#${part.id}`));
}

async function follow() {
  while (document.querySelector("[data-version], [data-from]")) {
    const began = performance.now();
    try {
      await refresh();
      await complete();
    } catch {
      // The server is restarting, or has no worker free: try again.
    }
    // A page that is slow to draw is asked for less often.
    const pause = Math.min(PAUSE_MS + 4 * (performance.now() - began), 30 * PAUSE_MS);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

follow();
