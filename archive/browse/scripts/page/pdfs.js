// Browsers show no PDF within a sandbox. So the archive's page lays a frame over each
// embedded one, and this says where they are.

// Whether a URL has a PDF, once the server has said.
const isPDF = new Map();
const pdfsOfFrames = new Map();
let toldPDFs = "[]";

async function askType(url) {
  isPDF.set(url, false);
  isPDF.set(url, /^application\/pdf/i.test(await typeAt(url)));
}

function pdfIn(element) {
  const reference = realGetAttribute.call(element, element.localName === "object" ? "data" : "src");
  if (!reference || !URL.canParse(reference, realBase())) return null;
  const url = absolute(reference);
  if (!isPDF.has(url) && isArchived(url)) askType(url);
  return isPDF.get(url) ? url : null;
}

function isUncovered(element, { left, top, right, bottom }) {
  const x = (Math.max(left, 0) + Math.min(right, innerWidth)) / 2;
  const y = (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2;
  return element.contains(document.elementFromPoint(x, y));
}

function placesOf(element) {
  const url = pdfIn(element);
  const inner = pdfsOfFrames.size > 0 && pdfsOfFrames.get(element.contentWindow);
  if (!url && !inner) return [];
  if (url && element.localName === "object" && element.style.display !== "inline-block") {
    // It has shrunk to its fallback text.
    const length = (value, usual) => (/^\d+$/.test(value) ? value + "px" : value || usual);
    element.style.display = "inline-block";
    element.style.width ||= length(element.width, "");
    element.style.height ||= length(element.height, "");
  }
  const box = element.getBoundingClientRect();
  const isShown = box.width > 0 && isUncovered(element, box);
  if (url) return [{ url, x: box.x, y: box.y, width: box.width, height: box.height, isShown }];
  return inner.map((pdf) => ({ ...pdf, x: pdf.x + box.x, y: pdf.y + box.y, isShown: pdf.isShown && isShown }));
}

function tellPDFs() {
  const pdfs = [...document.querySelectorAll("embed, object, iframe, frame")].flatMap(placesOf);
  if (JSON.stringify(pdfs) === toldPDFs) return;
  toldPDFs = JSON.stringify(pdfs);
  realParent.postMessage({ sheaf: "pdfs", pdfs }, "*");
}

if (isFramed) {
  onOrder("pdfs", ({ pdfs }, source) => {
    pdfsOfFrames.set(source, Array.isArray(pdfs) ? pdfs : []);
    tellPDFs();
  });
  for (const event of ["DOMContentLoaded", "scroll", "resize"]) addEventListener(event, tellPDFs, { capture: true, passive: true });
  addEventListener("pagehide", () => toldPDFs !== "[]" && realParent.postMessage({ sheaf: "pdfs", pdfs: [] }, "*"));
  // Layout changes without any event.
  setInterval(tellPDFs, 300);
}
