// Frames that lie over a page's embedded PDFs, which its sandbox keeps it from showing.

const MAX_PDFS = 20;
let overlays = new Map();

function showPDFs(pdfs) {
  const kept = new Map();
  for (const { url, x, y, width, height, isShown } of pdfs.slice(0, MAX_PDFS)) {
    // One file may be embedded twice.
    let key = url;
    while (kept.has(key)) key += " ";
    let overlay = overlays.get(key);
    if (!overlay && !isShown) continue;
    if (!overlay) {
      overlay = Object.assign(document.createElement("iframe"), { src: url, title: "An embedded PDF", className: "overlay" });
      document.querySelector("main").append(overlay);
    }
    Object.assign(overlay.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`, visibility: isShown ? "visible" : "hidden" });
    kept.set(key, overlay);
  }
  for (const [key, overlay] of overlays) {
    if (!kept.has(key)) overlay.remove();
  }
  overlays = kept;
}
