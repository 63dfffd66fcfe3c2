// Reads a rendered document, with its open shadow roots and same-origin frames.

// allElements lists the elements below a document or a shadow root.
function allElements(root = document, found = []) {
  for (const element of root.querySelectorAll("*")) {
    found.push(element);
    const inner = innerRoot(element);
    if (inner) allElements(inner, found);
  }
  return found;
}

function innerRoot(element) {
  return element.shadowRoot ?? element.contentDocument;
}

function absolute(reference, element) {
  try {
    return new URL(reference, element.baseURI).href;
  } catch {
    return "";
  }
}

function linkOf(element) {
  if (element.localName != "a" && element.localName != "area") return "";
  const reference = element.getAttribute("href") ?? element.getAttribute("xlink:href");
  if (reference == null) return "";
  // The browser encodes an HTML link's query in the document's charset.
  return typeof element.href == "string" ? withoutRouteAnchor(element.href) : absolute(reference, element);
}

// Where the fragment is a route, an anchor has to be written as its query, as in #/guide?at=heading.
function withoutRouteAnchor(url) {
  const [, route, value] = /^([^#]*#[!/][^?]*)\?\w+=([^&]+)$/.exec(url) ?? [];
  if (!route) return url;
  const id = new URLSearchParams("id=" + value).get("id");
  return /\D/.test(id) && document.getElementById(id) ? route : url;
}

// srcsetURLs follows HTML: a URL may contain commas, but not end with one.
function srcsetURLs(srcset) {
  const candidates = srcset.matchAll(/[\s,]*(\S*[^\s,])(?:,+|\s[^,]*|$)/g);
  return [...candidates].map((match) => match[1]);
}

function embedsOf(element) {
  const attribute = (name) => element.getAttribute(name) ?? "";
  switch (element.localName) {
    case "img":
    case "source":
      return [attribute("src"), ...srcsetURLs(attribute("srcset"))];
    case "video":
      return [attribute("src"), attribute("poster")];
    case "audio":
    case "track":
    case "embed":
    case "iframe":
    case "frame":
      return [attribute("src")];
    case "object":
      return [attribute("data")];
    case "link":
      return /\b(icon|stylesheet|manifest)\b/i.test(attribute("rel")) ? [attribute("href")] : [];
  }
  return [];
}

// shownChildren gives the nodes that are drawn inside an element.
function shownChildren(element) {
  if (element.localName == "slot" && element.assignedNodes?.().length > 0) return element.assignedNodes();
  return (innerRoot(element) ?? element).childNodes;
}

// renderedText is like innerText, which stops at shadow roots and frames. It has a line for each block.
function renderedText(longest) {
  const unread = /^(script|style|noscript|template|head|textarea|video|audio|canvas)$/;
  const parts = [];
  let length = 0;
  // The stack has nodes with their parent's style, and separators.
  const stack = [[document.documentElement, null]];
  while (stack.length > 0 && length < longest) {
    const [node, parentStyle] = stack.pop();
    if (typeof node == "string") {
      parts.push(node);
    } else if (node?.nodeType == Node.TEXT_NODE && parentStyle.visibility == "visible") {
      const text = node.data.slice(0, longest);
      parts.push(parentStyle.whiteSpaceCollapse == "collapse" ? text.replace(/\s+/g, " ") : text);
      length += parts.at(-1).length;
    } else if (node?.nodeType == Node.ELEMENT_NODE && !unread.test(node.localName)) {
      const style = getComputedStyle(node);
      if (style.display == "none") continue;
      const separator = separatorAround(node, style.display);
      parts.push(separator);
      stack.push([separator]);
      const children = shownChildren(node);
      for (let i = children.length - 1; i >= 0; i--) stack.push([children[i], style]);
    }
  }
  const lines = parts.join("").split("\n").map((line) => line.replace(/\s+/g, " ").trim());
  return lines.filter(Boolean).join("\n").slice(0, longest).toWellFormed();
}

function separatorAround(element, display) {
  if (element.localName == "br") return "\n";
  if (display == "inline" || display == "contents" || display.startsWith("ruby")) return "";
  return display == "table-cell" || display.startsWith("inline") ? " " : "\n";
}

// withoutTarget returns the links within the document whose fragment names no element.
function withoutTarget(links, elements) {
  const names = new Set(["", "top", ...elements.flatMap((element) => [element.id, element.getAttribute("name")])]);
  const here = location.href.split("#")[0] + "#";
  return [...links].filter((url) => {
    const fragment = url.slice(here.length);
    const decoded = new URLSearchParams("id=" + fragment).get("id");
    return url.startsWith(here) && /\p{L}/u.test(decoded) && !names.has(fragment) && !names.has(decoded);
  });
}

function readPage() {
  const mostURLs = 20000;
  const links = new Set();
  const embeds = new Set();
  const elements = allElements();
  for (const element of elements) {
    links.add(linkOf(element));
    for (const reference of embedsOf(element)) {
      if (reference.trim()) embeds.add(absolute(reference, element));
    }
  }
  const bounded = (urls) => [...urls].filter((url) => /^https?:/.test(url) && url.length <= 8192).slice(0, mostURLs);
  return {
    url: location.href,
    title: document.title.slice(0, 1000).toWellFormed(),
    text: renderedText(1 << 20),
    links: bounded(links),
    embeds: bounded(embeds),
    withoutTarget: bounded(withoutTarget(links, elements)),
  };
}
