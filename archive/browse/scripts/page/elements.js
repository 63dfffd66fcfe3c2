// Maps the URLs that scripts put into the document, and shows them the originals.

const inSet = (change) => (list) => String(list).replace(/(^\s*|,\s*)([^\s,]\S*[^\s,])/g, (_, before, url) => before + change(url));
const urlAttributes = ["src", "href", "xlink:href", "action", "formaction", "poster", "background", "data"];
const corsMode = (value) => (needsLogin && value !== null ? "use-credentials" : value);
const attributeMappers = new Map([
  ...urlAttributes.map((name) => [name, replayed]),
  ["srcset", inSet(replayed)],
  ["imagesrcset", inSet(replayed)],
  ["style", replayedCSS],
  ["srcdoc", (markup) => replayedMarkup(markup)],
  ["crossorigin", corsMode],
  // A script or a style sheet may have been rewritten.
  ["integrity", () => ""],
  // No policy keeps these from other hosts.
  ["rel", (value) => String(value).replace(/preconnect|dns-prefetch|prerender/gi, "")],
]);

const attributeInTag = /(\s)([\w:]+)(\s*=\s*)("[^"]*"|'[^']*'|[^\s"'>]+)/g;

function replayedTag(tag) {
  return tag.replace(attributeInTag, (whole, space, name, equals, written) => {
    const quote = /^["']/.test(written) ? written[0] : "";
    const value = quote ? written.slice(1, -1) : written;
    const mapped = attributeMappers.get(name.toLowerCase())?.(value) ?? value;
    return mapped === value ? whole : `${space}${name}${equals}${quote || '"'}${mapped}${quote || '"'}`;
  });
}

function replayedMarkup(markup) {
  if (markup === null) return markup;
  // The text of a script or a textarea is not markup.
  const parts = /(<(script|textarea|style)\b[^<>]*>)([^]*?)(?=<\/\2|$)|<[a-z][^<>]*/gi;
  return String(markup).replace(parts, (whole, start, name, text) => {
    if (!start) return replayedTag(whole);
    return replayedTag(start) + (name.toLowerCase() === "style" ? replayedCSS(text) : text);
  });
}

const realSetAttribute = Element.prototype.setAttribute;
const realGetAttribute = Element.prototype.getAttribute;

function mappedAttribute(element, name, value) {
  name = String(name).toLowerCase();
  if (name === "data" && element.localName !== "object") return value;
  if (needsLogin && (element.localName === "script" || value === "modulepreload")) realSetAttribute.call(element, "crossorigin", "use-credentials");
  return attributeMappers.has(name) ? attributeMappers.get(name)(value) : value;
}

const elementKinds = "Anchor Area Base Button Embed Form Frame IFrame Image Input Link Media Object Script Source Track Video".split(" ");
for (const kind of elementKinds.map((name) => self[`HTML${name}Element`])) {
  for (const name of ["src", "currentSrc", "href", "action", "formAction", "poster", "data", "srcset", "imageSrcset", "srcdoc", "crossOrigin", "integrity", "rel"]) {
    const read = /srcset/i.test(name) ? inSet(original) : original;
    wrapProperty(kind, name, { read, write: (value, element) => mappedAttribute(element, name, value) });
  }
}
wrap(Element.prototype, "setAttribute", ([name, value], element) => [name, mappedAttribute(element, name, value)]);
wrap(Element.prototype, "setAttributeNS", ([space, name, value], element) => [space, name, mappedAttribute(element, name, value)]);
wrapResult(Element.prototype, "getAttribute", original);
wrap(self, "Audio", argument(0, replayed));

// Scripts also use a link to take a URL apart.
for (const kind of [HTMLAnchorElement, HTMLAreaElement]) {
  for (const part of ["origin", "protocol", "host", "hostname", "port", "pathname"]) {
    define(kind.prototype, part, {
      enumerable: true,
      get() { return URL.canParse(this.href) ? new URL(this.href)[part] : ""; },
      set(value) { if (URL.canParse(this.href) && part !== "origin") this.href = Object.assign(new URL(this.href), { [part]: value }); },
    });
  }
  define(kind.prototype, "toString", { value() { return this.href; }, writable: true });
}

wrapProperty(Node, "baseURI", { read: original });
for (const name of ["URL", "documentURI", "referrer"]) wrapProperty(Document, name, { read: original });
for (const name of ["oldURL", "newURL"]) wrapProperty(HashChangeEvent, name, { read: original });
wrapProperty(StyleSheet, "href", { read: original });
define(Document.prototype, "domain", { get: () => site.hostname, set() {} });

const markupOrText = (markup, element) => {
  if (element.localName === "style") return replayedCSS(markup);
  return element.localName === "script" || element.localName === "textarea" ? markup : replayedMarkup(markup);
};
for (const [kind, name] of [[Element, "innerHTML"], [Element, "outerHTML"], [ShadowRoot, "innerHTML"]]) wrapProperty(kind, name, { write: markupOrText });
wrap(Element.prototype, "insertAdjacentHTML", argument(1, replayedMarkup));
wrap(Element.prototype, "setHTMLUnsafe", argument(0, replayedMarkup));
wrap(Range.prototype, "createContextualFragment", argument(0, replayedMarkup));
wrap(DOMParser.prototype, "parseFromString", ([markup, type]) => [type === "text/html" ? replayedMarkup(markup) : markup, type]);
for (const name of ["write", "writeln"]) wrap(Document.prototype, name, (parts) => [replayedMarkup(parts.join(""))]);
for (const name of ["insertRule", "replace", "replaceSync"]) wrap(CSSStyleSheet.prototype, name, argument(0, replayedCSS));

// Styles have too many ways in to wrap them all.
function mapStyleAttribute(element) {
  const inline = realGetAttribute.call(element, "style") ?? "";
  if (replayedCSS(inline) !== inline) realSetAttribute.call(element, "style", replayedCSS(inline));
}

function mapStyleText(text) {
  if (text.data && replayedCSS(text.data) !== text.data) text.data = replayedCSS(text.data);
}

function mapStylesOfNew(node) {
  if (node.localName === "style") node.childNodes.forEach(mapStyleText);
  else if (node.hasAttribute?.("style")) mapStyleAttribute(node);
  if (node.firstElementChild && document.readyState !== "loading") node.querySelectorAll("style, [style*='url(']").forEach(mapStylesOfNew);
}

function mapStyles(changes) {
  for (const { type, target, addedNodes } of changes) {
    if (type === "attributes") mapStyleAttribute(target);
    else if (target.localName === "style") addedNodes.forEach(mapStyleText);
    else addedNodes.forEach(mapStylesOfNew);
  }
}
forEachDocument(() => new MutationObserver(mapStyles).observe(document, { subtree: true, childList: true, attributeFilter: ["style"] }));

// A frame that a script fills gets this script when it is first touched.
function equip(frameWindow) {
  try {
    if (frameWindow && !frameWindow._sheaf_ && frameWindow.location.protocol === "about:") frameWindow.eval(ownSource());
  } catch {
    // It is of another origin, or may run no script.
  }
}
wrapProperty(HTMLIFrameElement, "contentWindow", { read: (frameWindow) => (equip(frameWindow), frameWindow) });
wrapProperty(HTMLIFrameElement, "contentDocument", { read: (content) => (equip(content?.defaultView), content) });
