// Does what a reader would, short of clicking. It is evaluated together with read.js.

// drawn waits until the page has had its scroll events and observers' calls.
function drawn() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 500);
  });
}

function mediaElements() {
  return allElements().filter((element) => element.localName == "video" || element.localName == "audio").slice(0, 20);
}

// pose makes the page look the same each time: at its top, with animations over and videos at their start.
// It reports whether there is anything to see.
async function pose() {
  // A page that tried to leave before its body began is never drawn.
  if (!document.body && document.contentType == "text/html") return false;
  scrollTo({ top: 0, left: 0, behavior: "instant" });
  const playing = mediaElements().filter((media) => (media.currentTime > 0 || !media.paused) && isFinite(media.duration));
  await Promise.all(playing.map((media) => new Promise((resolve) => {
    media.addEventListener("seeked", resolve, { once: true });
    setTimeout(resolve, 1000);
    media.pause();
    media.currentTime = 0;
  })));
  for (const animation of document.getAnimations()) {
    try {
      animation.finish();
    } catch {
      // It has no end.
      animation.currentTime = 0;
      animation.pause();
    }
  }
  return true;
}

const scrolling = { boxes: [], reached: new Map(), growths: 0 };

function scrollingBoxes() {
  const mostBoxes = 12;
  const boxes = allElements().filter((element) => {
    if (element.clientHeight < 50 || element.scrollHeight <= element.clientHeight + 1) return false;
    return element == element.ownerDocument.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY);
  });
  const area = (box) => box.clientWidth * box.clientHeight;
  return boxes.sort((a, b) => area(b) - area(a)).slice(0, mostBoxes);
}

// scrollBox moves a box on from the furthest point so far, so a page that scrolls back is not scrolled for ever.
function scrollBox(box, isWatched) {
  const reached = scrolling.reached.get(box) ?? { top: 0, height: box.scrollHeight };
  const end = box.scrollHeight - box.clientHeight;
  const wasNearEnd = reached.top + 3 * box.clientHeight >= reached.height;
  if (wasNearEnd && box.scrollHeight > reached.height) scrolling.growths++;
  const top = isWatched ? Math.min(end, reached.top + 0.9 * box.clientHeight) : end;
  scrolling.reached.set(box, { top: Math.max(top, reached.top), height: Math.max(box.scrollHeight, reached.height) });
  if (top <= reached.top + 1) return false;
  box.scrollTo({ top, behavior: "instant" });
  return true;
}

// scrollOn scrolls everything by a screen, or to its end if nothing would notice the way there.
async function scrollOn(isWatched) {
  isWatched ||= !!document.querySelector("[loading=lazy i], [onscroll], iframe, frame");
  const scrollAll = () => scrolling.boxes.filter((box) => scrollBox(box, isWatched)).length > 0;
  let hasMoved = scrollAll();
  if (!hasMoved) {
    scrolling.boxes = scrollingBoxes();
    hasMoved = scrollAll();
  }
  if (hasMoved) await drawn();
  return { hasMoved, growths: scrolling.growths };
}

// firstDurations has the elements that were started. A duration that grows is a live stream's.
const firstDurations = new Map();

// playOne reports whether an element has more to load.
function playOne(media) {
  if (!firstDurations.has(media)) {
    media.muted = true;
    media.play().catch(() => {});
  }
  firstDurations.set(media, firstDurations.get(media) || media.duration);
  const hasSource = media.networkState != media.NETWORK_EMPTY && media.networkState != media.NETWORK_NO_SOURCE;
  if (!hasSource || media.error || media.ended) return false;
  // A page may wait to see it play.
  if (media.currentTime < Math.min(0.6, media.duration / 2 || 1)) return true;

  const isSegmented = /^blob:|\.m3u8(\?|$)/.test(media.currentSrc);
  const isLive = media.duration > 1e6 || media.duration > firstDurations.get(media) + 1;
  if (!isSegmented || isLive || media.buffered.length == 0) return false;
  const loadedTo = media.buffered.end(media.buffered.length - 1);
  if (loadedTo >= media.duration - 0.25) return false;
  // A player loads only some way ahead of what it shows.
  if (!media.seeking && loadedTo - media.currentTime > 1) media.currentTime = loadedTo - 0.5;
  return true;
}

function playOn() {
  const elements = mediaElements();
  const unfinished = elements.filter(playOne);
  const progress = unfinished.reduce((sum, media) => sum + media.readyState + media.currentTime, 0);
  return { elements: elements.length, unfinished: unfinished.length, progress };
}

const routes = { links: [], start: null, state: null };

// listRoutes returns the links that may be routes of this application.
function listRoutes() {
  routes.start = new URL(location.href);
  routes.state = history.state;
  const withoutAnchor = (url) => url.replace(/#(?![!/]).*/, "");
  const seen = new Set([withoutAnchor(location.href)]);
  for (const element of allElements()) {
    const url = withoutAnchor(linkOf(element));
    if (element.ownerDocument != document || !url.startsWith(location.origin + "/") || seen.has(url)) continue;
    const isFile = /\.(?!html?$|php$|aspx?$)[a-z][a-z0-9]{1,3}$/i.test(new URL(url).pathname);
    if (isFile || element.hasAttribute("download") || element.getAttribute("target") == "_blank") continue;
    seen.add(url);
    routes.links.push({ element, url });
  }
  return routes.links.map((link) => link.url);
}

async function hoverOver(index) {
  const { element } = routes.links[index];
  element.scrollIntoView({ block: "center", behavior: "instant" });
  for (const type of ["pointerover", "pointerenter", "mouseover", "mouseenter", "pointermove", "mousemove"]) {
    const bubbles = !type.endsWith("enter");
    const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
    element.dispatchEvent(new Kind(type, { bubbles, composed: bubbles, pointerType: "mouse" }));
  }
  await drawn();
  return true;
}

// stateFor returns the first history entry's state with another address in it. Routers ignore entries that lack their state.
function stateFor(url) {
  const spellings = (u) => [u.href, u.pathname + u.search + u.hash, u.pathname];
  const before = spellings(routes.start);
  const after = spellings(url);
  try {
    return JSON.parse(JSON.stringify(routes.state ?? {}), (key, value) => after[before.indexOf(value)] ?? value);
  } catch {
    return {};
  }
}

// goToRoute does what the browser does when the reader goes forward to a route.
function goToRoute(index) {
  const oldURL = location.href;
  const url = new URL(routes.links[index].url);
  const state = stateFor(url);
  history.pushState(state, "", url);
  dispatchEvent(new PopStateEvent("popstate", { state }));
  if (url.hash) dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: url.href }));
  return true;
}
