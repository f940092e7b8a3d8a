// Lists what is wrong with a page's layout: text over other text, beyond the page's width, or
// squeezed into a column of letters.
() => {
  const boxes = [], faults = [];
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const range = document.createRange();
    range.selectNodeContents(node);
    const lines = node.data.trim() ? range.getClientRects() : [];
    if (lines.length > 2 && node.length < 4 * lines.length) faults.push(`squeezed: ${node.data}`);
    for (const box of lines) {
      const margin = box.height / 6; // a font's own, which neighbouring lines may share
      boxes.push({text: node.data.slice(0, 40), left: box.left + 1, right: box.right - 1,
                  top: box.top + margin, bottom: box.bottom - margin,
                  scrolls: node.parentElement.closest(".wide") !== null});
    }
  }
  const root = document.documentElement, width = root.getBoundingClientRect().width;
  if (document.body && root.scrollWidth > root.clientWidth) faults.push("scrolls sideways");
  boxes.forEach((a, i) => {
    if (!a.scrolls && (a.left < 0 || a.right > width)) faults.push(`outside: ${a.text}`);
    for (const b of boxes.slice(i + 1))
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`${a.text} overlaps ${b.text}`);
  });
  return boxes.length ? faults : ["no text"];
}
