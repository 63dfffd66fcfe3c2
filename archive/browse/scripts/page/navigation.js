// Keeps the reader within the archive, and tells the archive's page where they are.

const isFramed = self !== archivePage;
let loadedURL;
// It tells one load of a document from the next.
const visit = Math.random();
const isArchived = (url) => original(url) !== url || (!inFolders && new URL(url).host.endsWith("." + settings.domain));

function announce() {
  if (!isFramed || settings.wantsLogin || !isArchived(realLocation.href)) return;
  const isFrameset = document.body?.localName === "frameset";
  tell("showing", { visit, url: realLocation.href, loadedURL, stamp: settings.stamp, method: settings.method, title: document.title, isFrameset });
}
forEachDocument(() => {
  loadedURL = realLocation.href;
  announce();
});
for (const event of ["DOMContentLoaded", "pageshow", "hashchange", "popstate"]) addEventListener(event, announce);
addEventListener("DOMContentLoaded", () => {
  const title = document.querySelector("head > title");
  if (title) new MutationObserver(announce).observe(title, { childList: true, characterData: true, subtree: true });
});
for (const name of ["pushState", "replaceState"]) {
  wrap(History.prototype, name, argument(2, replayed));
  wrapResult(History.prototype, name, announce);
}

// A frame in another process may load before it has a size, and then cannot scroll to its fragment.
if (isFramed && self === pageTop && innerHeight === 0) {
  addEventListener("resize", () => document.querySelector(":target")?.scrollIntoView(), { once: true });
}

// A page that was opened in a tab of its own belongs under the banner.
if (!isFramed && settings.address) realLocation.replace(settings.address + realLocation.hash);

// The server sends this page in place of one for which the browser has no login.
onOrder("reload", () => settings.wantsLogin && realLocation.reload());
forEachDocument(() => settings.wantsLogin && isFramed && tell("login", { url: realLocation.href }));

// clickHandled clicks a link, and reports whether a router has taken over. The browser does not follow it.
function clickHandled(link) {
  let isHandled = true;
  const stop = (event) => {
    isHandled = event.defaultPrevented;
    event.preventDefault();
  };
  addEventListener("click", stop);
  link.click();
  removeEventListener("click", stop);
  return isHandled;
}

// Every router knows its own links, but it may take a moment to start. Most also follow the history.
async function goToRoute(url) {
  const [ATTEMPTS, PAUSE] = [5, 200];
  for (let i = 0; i < ATTEMPTS; i++) {
    const link = [...document.links].find(({ href }) => href === url);
    if (standIn.href === url || (link && clickHandled(link))) return;
    await new Promise((resume) => setTimeout(resume, PAUSE));
  }
  const state = history.state ?? {};
  history.replaceState(state, "", url);
  dispatchEvent(new PopStateEvent("popstate", { state }));
}

// A shared address names the route of an application, or what was open in one of the page's frames.
onOrder("restore", ({ url, position }, source) => {
  if (source !== archivePage) return;
  if (position) position.split(".").reduce((outer, i) => outer[i], self).location.replace(replayed(url));
  else goToRoute(url);
});

function frameNamed(name) {
  return [...document.querySelectorAll("frame, iframe")].find((frame) => name && frame.name === name);
}

// A sandboxed frame may steer only the frames within it, so other targets are passed outwards.
function go(url, target) {
  if (!isArchived(url)) return;
  const isOwn = !target || target === "_self" || target === self.name || (self === pageTop && (target === "_top" || target === "_parent"));
  const frame = !isOwn && frameNamed(target);
  if (frame) {
    tell("leaving", { url, isChosen: true });
    frame.contentWindow.location = url;
  } else if (isOwn || !isFramed) {
    tell("leaving", { url, isChosen: true });
    realLocation.href = url;
  } else if (self !== pageTop) {
    realParent.postMessage({ sheaf: "go", url, target: target === "_parent" ? "_self" : target }, "*");
  } else {
    tell("open", { url });
  }
}
onOrder("go", ({ url, target }) => go(String(url), target));

const targetOf = (element) => realGetAttribute.call(element, "target") ?? document.querySelector("base[target]")?.target ?? "";

// typeAt returns the type of a capture, or "" if there is none or it is another site's page.
async function typeAt(url) {
  const reply = await fetch(url, { method: "HEAD" }).catch(() => null);
  return reply?.ok ? reply.headers.get("Content-Type") : "";
}

function followLink(event) {
  const link = event.composedPath().find((node) => node.matches?.("a[href], area[href]"));
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || link.hasAttribute("download")) return;
  const reference = realGetAttribute.call(link, "href");
  if (!URL.canParse(reference, realBase())) return;
  const url = absolute(reference);
  if (!isArchived(url)) return;
  const target = targetOf(link);
  const isForInnerFrame = target !== "_blank" && (self !== pageTop || frameNamed(target)) && url.split("#")[0] !== realLocation.href.split("#")[0];
  if (isForInnerFrame) {
    // Only the outermost frame can show a PDF, or have the address follow it to a file that is not HTML.
    event.preventDefault();
    typeAt(url).then((type) => go(url, !type || /html/i.test(type) ? target : "_top"));
  } else if (target || replayed(reference) !== reference) {
    event.preventDefault();
    go(url, target);
  } else {
    tell("leaving", { url, isChosen: true });
  }
}
// It is added anew for each click, so that it comes after the page's own routers.
addEventListener("click", () => {
  removeEventListener("click", followLink);
  addEventListener("click", followLink);
}, true);

addEventListener("submit", ({ target: form }) => {
  if (/^_(blank|top|parent)$/.test(targetOf(form))) form.setAttribute("target", "_self");
}, true);

self.open = (url, target) => {
  // Unframed, this leaves the page, which a window that a browser would block must not do.
  if (url && (isFramed || navigator.userActivation?.isActive !== false)) go(absolute(url), target || "_blank");
  return null;
};

// This catches the scripts that the server did not see, such as those given to eval.
const destinationURL = self.NavigationDestination && Object.getOwnPropertyDescriptor(NavigationDestination.prototype, "url").get;
self.navigation?.addEventListener("navigate", (event) => {
  const url = destinationURL.call(event.destination);
  if (!webURL.test(url) || event.destination.sameDocument || event.downloadRequest !== null) return;
  if (isArchived(url)) {
    tell("leaving", { url });
  } else if (event.cancelable && isFramed) {
    event.preventDefault();
    event.stopImmediatePropagation();
    leave(url, event.navigationType === "replace" ? "replace" : "assign");
  }
});
self.navigation?.addEventListener("currententrychange", announce);
wrap(self.Navigation?.prototype, "navigate", argument(0, replayed));
for (const kind of [self.NavigationDestination, self.NavigationHistoryEntry]) wrapProperty(kind, "url", { read: original });

// The server marks what is missing or approximate, which the banner then lists.
new PerformanceObserver((list) => {
  for (const { name, serverTiming } of list.getEntries()) {
    const mark = serverTiming?.find((metric) => metric.name === "sheaf");
    if (mark && isFramed) tell("flaw", { url: original(name), flaw: mark.description });
  }
}).observe({ type: "resource", buffered: true });
