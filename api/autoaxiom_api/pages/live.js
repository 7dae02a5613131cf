// The server draws everything. This only asks for it again, for as long as <main> says that it is live.
const PAUSE_MS = 1500;

async function fetched(url, selector) {
  const response = await fetch(url, { headers: { Accept: "text/html" } });
  if (response.status === 401) location.reload(); // to the login form
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector);
}

async function refresh() {
  const main = document.querySelector("main[data-version]");
  if (main) {
    const fresh = await fetched(location.href, "main");
    if (fresh.dataset.version !== main.dataset.version) {
      for (const { id } of main.querySelectorAll("details[open]")) {
        fresh.querySelector(`#${id}`)?.setAttribute("open", "");
      }
      main.replaceWith(fresh);
    }
  }
}

// A part that needs a worker comes after the page, which must not wait for one.
async function complete() {
  const part = document.querySelector("[data-from]");
  if (part) part.replaceWith(await fetched(part.dataset.from, `#${part.id}`));
}

async function follow() {
  for (let first = true; document.querySelector("[data-version], [data-from]"); first = false) {
    try {
      if (!first && !document.hidden) await refresh();
      await complete();
    } catch {
      // The server is restarting, or has no worker free: try again.
    }
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

follow();
