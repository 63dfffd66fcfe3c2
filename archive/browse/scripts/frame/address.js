// The address bar.
//
// Its path always names what the reader is looking at. Where that is a route of an
// application, or a document in one of the page's frames, the fragment ends in a mark
// that names the page around it. Such an address is opened by loading that page first.

const WITHIN = "sheaf-within";
const THEN = "sheaf-then";

const withoutFragment = (url) => url.split("#")[0];
const fragmentOf = (url) => url.slice(withoutFragment(url).length);

// A position is "" for the page itself, and "0.1" for the second frame in its first frame.
const withMark = (fragment, name, value, position) => `${fragment ? fragment + "&" : "#"}${name}=${encodeURIComponent(value)}&frame=${position}`;

function readMark(name) {
  const [, fragment, value, position] = new RegExp(`^(.*)[#&]${name}=([^&]*)&frame=([\\d.]*)$`).exec(location.hash) ?? [];
  return value && { fragment, value: decodeURIComponent(value), position };
}

// modified returns an address with its modifiers, such as ns_, changed.
const modified = (address, change) => address.replace(/^(\/web\/\d+)([a-z_]*)/, (_, start, modifiers) => start + change(modifiers));
const originalURLIn = (address) => address.replace(/^\/web\/[^/]*\//, "");

const within = readMark(WITHIN);
if (within?.value.startsWith("/web/")) {
  const url = originalURLIn(location.pathname + location.search) + within.fragment;
  const target = new URL(location.origin + within.value + withMark("", THEN, url, within.position));
  const isSameDocument = withoutFragment(target.href) === withoutFragment(location.href);
  if (isSameDocument) history.replaceState(null, "", target);
  else location.replace(target);
}
