// Keeps the banner and the address bar in step with the page in the frame.
//
// Messages from the frame are not trusted. A page can have the banner of a URL of its
// own site shown, open an archived page in a tab, and add to its own list of flaws.

const isArchived = (url) => typeof url === "string" && new RegExp(pageFrame().dataset.pattern).test(url);
const alertBox = () => document.querySelector(".alert");

// What the page and its frames last announced, and the first URL of each frame, by position.
const announcements = new Map();
const firstURLs = new Map();
// The position that the address follows, and the address of the page itself.
let followed = "";
let pageAddress = "";
// What the banner describes, or is about to.
let described = null;
let isBannerLate = false;
let hasLoaded = false;

// Only HTML announces itself. For anything else, the link that led to it must do.
let isAnnounced = false;
let expected = null;
const successors = new Map();
// The documents that the reader chose to open in a frame of the page.
const chosenURLs = new Set();

let toRestore = readMark(THEN);

function positionOf(source, outer, position) {
  if (source === outer) return position;
  for (let i = 0; i < outer.length; i++) {
    const found = positionOf(source, outer[i], position ? `${position}.${i}` : `${i}`);
    if (found !== null) return found;
  }
  return null;
}

async function describe(page) {
  const subject = [followed, withoutFragment(page.url), page.stamp, page.method].join(" ");
  if (subject === described) return;
  // The banner that came with this page will do until the frame has loaded.
  const isFirst = described === null && page.url === page.loadedURL && withoutFragment(page.url) === withoutFragment(pageFrame().src);
  if (isFirst && !hasLoaded) return;
  described = subject;
  isBannerLate = !isFirst;
  const banner = await fetchBanner(page);
  if (subject !== described || !banner) return;
  isBannerLate = false;
  // The reader may already be using the first one, which lacks only the embeds.
  if (isFirst) currentBanner().querySelector(".flaws")?.replaceWith(...banner.querySelectorAll(".flaws, .whole"));
  else currentBanner().replaceWith(banner);
  showFlaws();
  // The page is of another harvest than its host name says, and would get the wrong embeds.
  if (!followed && banner.dataset.source) pageFrame().contentWindow.location.replace(banner.dataset.source + fragmentOf(page.url));
}

async function show() {
  await describe(announcements.get(followed));
  const page = announcements.get(followed);
  if (isBannerLate || !page) return;
  const { address, loaded } = currentBanner().dataset;
  if (!followed) pageAddress = loaded || address;
  if (toRestore) return;
  const outer = followed ? pageAddress : loaded;
  const fragment = fragmentOf(page.url);
  showAddress(address + (outer ? withMark(fragment, WITHIN, outer, followed) : fragment), page.title);
}

function forgetPage() {
  announcements.clear();
  firstURLs.clear();
  flaws.clear();
  followed = "";
  showPDFs([]);
}

// follows decides whether the address moves with a frame of the page. An advertisement
// that changes by itself is not where the reader went.
function follows(page, position) {
  if (!firstURLs.has(position)) firstURLs.set(position, page.loadedURL);
  const hasMoved = page.loadedURL !== firstURLs.get(position);
  const isNew = page.loadedURL !== announcements.get(position)?.loadedURL;
  if (hasMoved && isNew && (expected?.isChosen || announcements.get("")?.isFrameset)) {
    chosenURLs.add(page.loadedURL);
    expected = null;
  }
  if (hasMoved && isNew && chosenURLs.has(page.loadedURL)) {
    followed = position;
    return true;
  }
  if (position !== followed) return false;
  if (!hasMoved) followed = "";
  return true;
}

function onShowing(page, position, origin) {
  const isOwn = (url) => isArchived(url) && (isSandboxed() || new URL(url).origin === origin);
  if (!isOwn(page.url) || !isOwn(page.loadedURL)) return;
  if (position === "" && page.visit !== announcements.get("")?.visit) {
    forgetPage();
    isAnnounced = alertBox().hidden = true;
    expected = null;
  }
  const isFollowed = position === "" || follows(page, position);
  announcements.set(position, page);
  if (isFollowed && announcements.has(followed)) show();
}

function onMessage(data, position, origin, source) {
  switch (data.sheaf) {
    case "showing":
      return onShowing(data, position, origin);
    case "leaving":
      if (isArchived(data.url)) expected = { url: data.url, isChosen: data.isChosen || expected?.isChosen };
      return;
    case "open":
      // The server sends a tab at that URL to its place under a banner.
      if (isArchived(data.url) && navigator.userActivation?.isActive) open(data.url, "_blank", "noopener");
      return;
    case "flaw":
      return addFlaw(data);
    case "pdfs":
      if (position === "") showPDFs(data.pdfs.filter(({ url }) => isArchived(url)));
      return;
    case "login":
      isAnnounced = true;
      if (isArchived(data.url)) logIn(source, data.url);
  }
}

addEventListener("message", ({ source, origin, data }) => {
  const position = data?.sheaf && pageFrame() ? positionOf(source, pageFrame().contentWindow, "") : null;
  if (position !== null) onMessage(data, position, origin, source);
});

function restore() {
  const { value: url, position } = toRestore;
  toRestore = null;
  expected = { isChosen: true };
  pageFrame().contentWindow.postMessage({ sheaf: "restore", url, position }, "*");
}

function showUnannounced() {
  const last = announcements.get("")?.url;
  if (!last) checkHosts();
  // With no link clicked, it is the first page, or the reader has gone forward to it again.
  const url = expected?.url ?? (last ? successors.get(last) : pageFrame().src);
  if (!url) return;
  if (last) successors.set(last, url);
  forgetPage();
  expected = null;
  announcements.set("", { url, loadedURL: url });
  show();
}

function onFrameLoad() {
  // A message from another process may come a moment after the event.
  const MESSAGE_DELAY = 100;
  setTimeout(() => {
    hasLoaded = true;
    if (!isAnnounced && alertBox().hidden) showUnannounced();
    else if (toRestore && announcements.has("")) restore();
    else if (announcements.has(followed)) show();
    isAnnounced = false;
  }, isAnnounced ? 0 : MESSAGE_DELAY);
}
document.addEventListener("load", ({ target }) => target === pageFrame() && onFrameLoad(), true);

// The server never sees a fragment, so the frame is replaced by one that has it before it can load.
function passFragment() {
  if (toRestore || within) return;
  const frame = pageFrame();
  frame.replaceWith(Object.assign(frame.cloneNode(), { src: frame.src + location.hash }));
}
if (location.hash && !document.body) {
  new MutationObserver((_, observer) => {
    if (!pageFrame()) return;
    observer.disconnect();
    passFragment();
  }).observe(document, { childList: true, subtree: true });
}

// The reader has edited the fragment in the address bar.
addEventListener("hashchange", () => location.reload());

// The policy of this page is what keeps the frame from the live web.
document.addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
  if (effectiveDirective !== "frame-src") return;
  alertBox().querySelector("a").href = `/web/${currentBanner().dataset.stamp}/${blockedURI}`;
  alertBox().querySelector("span").textContent = blockedURI;
  alertBox().hidden = false;
});
