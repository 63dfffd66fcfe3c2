// Passes the reader's login on to the replay hosts, and falls back to the sandbox
// where the browser cannot use them.

const pageFrame = () => document.querySelector("main > iframe");
const isSandboxed = () => "sandboxed" in pageFrame().dataset;
const loginURL = () => new URL("/_sheaf/login", pageFrame().src);

function useSandbox() {
  const address = location.pathname + location.search + location.hash;
  location.replace(location.origin + modified(address, (all) => all + "sb_"));
}

// checkHosts finds out whether the browser reaches them.
function checkHosts() {
  if (!isSandboxed()) fetch(loginURL()).catch(useSandbox);
}

async function logIn(asker, url) {
  if (isSandboxed()) {
    // The pass in the frame's URLs has expired, and a new page has a new one.
    const banner = await fetchBanner({ url });
    if (!banner) return;
    history.replaceState(null, "", location.origin + banner.dataset.address + fragmentOf(url));
    location.reload();
    return;
  }
  const ticket = await (await fetch(`${location.origin}/session`)).text();
  await fetch(loginURL(), { method: "POST", credentials: "include", body: ticket });
  const hasCookie = (await fetch(loginURL(), { credentials: "include" })).ok;
  if (hasCookie) asker.postMessage({ sheaf: "reload" }, "*");
  else useSandbox();
}
