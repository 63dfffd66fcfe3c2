// The banner: its text comes from the server, and what only the browser knows is added here.

const currentBanner = () => document.querySelector(".banner");

async function fetchBanner({ url, loadedURL = url, stamp = "", method = "" }) {
  const query = new URLSearchParams({ at: withoutFragment(url), loaded: withoutFragment(loadedURL), stamp, method });
  const reply = await fetch(`${location.origin}/banner?${query}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html").querySelector(".banner");
}

// The flaws of what scripts have loaded, by URL. The server cannot foresee those.
const MAX_FLAWS = 400;
const flaws = new Map();

function showFlaws() {
  const details = currentBanner().querySelector(".flaws");
  if (!details) return;
  const list = details.querySelector("ul");
  const listed = new Set([...list.querySelectorAll("[data-url]")].map((item) => item.dataset.url));
  for (const [url, flaw] of flaws) {
    if (listed.has(url)) continue;
    const item = Object.assign(document.createElement("li"), { className: "loaded", textContent: `${url}: ${flaw}` });
    item.dataset.url = url;
    list.append(item);
  }
  const added = list.querySelectorAll(".loaded").length;
  if (added === 0) return;
  details.hidden = false;
  currentBanner().querySelector(".whole")?.remove();
  const summary = details.querySelector("summary");
  const requests = `${added} ${added === 1 ? "request" : "requests"} missing or approximate`;
  summary.textContent = [summary.dataset.embeds, requests].filter(Boolean).join(", ");
}

function addFlaw({ url, flaw }) {
  if (flaws.size < MAX_FLAWS) flaws.set(withoutFragment(String(url)).slice(0, 2000), String(flaw).slice(0, 100));
  showFlaws();
}

// showAddress takes the path and fragment that show this view again.
function showAddress(address, title) {
  const banner = currentBanner();
  if (location.href !== location.origin + address) history.replaceState(null, "", location.origin + address);
  title = String(title ?? "").slice(0, 300);
  const wholeTitle = `${title || banner.querySelector(".address").textContent} · Web archive`;
  if (document.title !== wholeTitle) document.title = wholeTitle;
  if (!banner.querySelector("#cite")) return;
  if (title) banner.querySelector(".cited-title").textContent = title;
  banner.querySelector(".cited-address").textContent = location.origin + modified(address, () => "");
  banner.querySelector(".scripts").href = modified(address, (all) => (all.includes("ns_") ? all.replace("ns_", "") : "ns_" + all));
}

addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const citation = currentBanner().querySelector(".citation");
  getSelection().selectAllChildren(citation);
  await navigator.clipboard?.writeText(citation.innerText);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});
