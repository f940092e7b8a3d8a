// A cursor shared by the timelines, and zooming by drag. The page is complete without it.
"use strict";
const root = document.getElementById("timelines");
const all = (selector, parent = root) => [...parent.querySelectorAll(selector)];
const WIDTH = root.querySelector(".zoomed").viewBox.baseVal.width;
const FROM_S = Number(root.dataset.fromS), TO_S = Number(root.dataset.toS);
const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

let view = {from: 0, to: WIDTH}; // in the paths' units, as is every x here
let dragFrom = null;

function add(parent, name, attributes) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return parent.appendChild(element);
}

const numbersIn = text => text.match(/-?[\d.]+(e[+-]\d+)?/g).map(Number);
const piecesOf = path => path.getAttribute("d").split("M").slice(1).map(numbersIn);

// Each unbroken stretch of a line, as [x, y] pairs. The path holds their differences.
function stretchesOf(path) {
  return piecesOf(path).map(numbers => {
    const points = [];
    for (let i = 0, x = 0, y = 0; i < numbers.length; i += 2)
      points.push([x += numbers[i], y += numbers[i + 1]]);
    return points;
  });
}

const traces = all(".panel").flatMap(panel => {
  const outputs = all("output", panel).reverse(); // the first trace is drawn last, on top
  return all(".trace", panel).map((path, i) =>
    ({output: outputs[i], quantum: Number(path.dataset.quantum), stretches: stretchesOf(path)}));
});
const spans = all(".band").flatMap(band =>
  piecesOf(band).map(([from, , to]) => ({name: band.dataset.name, from, to})));
const strips = all(".strip:not(.time)");
const cursors = strips.map(strip => add(strip, "rect", {class: "cursor", height: "100%"}));

const bar = add(root, "div", {class: "bar"});
root.prepend(bar);
const readout = add(bar, "span", {id: "readout"});
const reset = add(bar, "button", {type: "button", hidden: ""});
reset.textContent = "Show all";

const secondsAt = x => FROM_S + x / WIDTH * (TO_S - FROM_S);
const percentOf = x => 100 * (x - view.from) / (view.to - view.from);
const unitsPerPixel = () => (view.to - view.from) / strips[0].clientWidth;

function xOf(event) {
  const left = root.getBoundingClientRect().left + parseFloat(getComputedStyle(strips[0]).marginLeft);
  return Math.max(view.from, Math.min(view.from + (event.clientX - left) * unitsPerPixel(), view.to));
}

function showTime(seconds, stepS) {
  const decimals = Math.max(0, Math.ceil(-Math.log10(stepS) - 1e-9));
  if (TO_S < 180) return `${seconds.toFixed(decimals)} s`;
  const whole = Number(Math.abs(seconds).toFixed(decimals));
  const two = text => text.padStart(decimals && text.includes(".") ? decimals + 3 : 2, "0");
  const minutes = String(Math.floor(whole / 60) % 60);
  return (seconds < 0 ? "-" : "") +
    (TO_S < 3600 ? minutes : `${Math.floor(whole / 3600)}:${two(minutes)}`) +
    `:${two((whole % 60).toFixed(decimals))}`;
}

// The nearest reading, or a dash in a gap.
function showReading(trace, x) {
  const reach = unitsPerPixel();
  const points = trace.stretches.find(p => p[0][0] - reach <= x && x <= p.at(-1)[0] + reach);
  if (!points) return "–";
  const next = Math.max(1, points.findLastIndex(point => point[0] < x) + 1);
  const before = points[next - 1], after = points[next] ?? before;
  const [, y] = x - before[0] <= after[0] - x ? before : after;
  return String(Number((y * trace.quantum).toPrecision(4)));
}

function showCursor(x) {
  const from = Math.min(x, dragFrom ?? x), to = Math.max(x, dragFrom ?? x);
  for (const cursor of cursors) {
    cursor.setAttribute("x", `${percentOf(from)}%`);
    cursor.setAttribute("width", `${Math.max(0.01, percentOf(to) - percentOf(from))}%`);
  }
  for (const trace of traces) trace.output.value = showReading(trace, x);
  const span = spans.find(span => span.from <= x && x < span.to);
  const pixelS = secondsAt(unitsPerPixel()) - FROM_S;
  readout.textContent = showTime(secondsAt(x), pixelS) + (span ? ` · ${span.name}` : "");
}

function hideCursor() {
  dragFrom = null;
  for (const cursor of cursors) cursor.setAttribute("width", 0);
  for (const trace of traces) trace.output.value = "";
  readout.textContent = "Point for values, drag to zoom.";
}

function drawTicks(axis) {
  const fromS = secondsAt(view.from), toS = secondsAt(view.to);
  const leastS = (toS - fromS) * 85 / axis.clientWidth, power = 10 ** Math.floor(Math.log10(leastS));
  const stepS = (leastS > 10 && CLOCK_STEPS_S.find(step => step >= leastS)) ||
    [1, 2, 5, 10].map(leading => leading * power).find(step => step >= leastS);
  axis.replaceChildren();
  for (let i = Math.ceil(fromS / stepS); i * stepS <= toS; i++) {
    const x = `${100 * (i * stepS - fromS) / (toS - fromS)}%`;
    add(axis, "text", {class: "tick x", x, dy: 17}).textContent = showTime(i * stepS, stepS);
  }
}

function placeLabel(label) {
  const from = Math.max(view.from, label.dataset.from), to = Math.min(view.to, label.dataset.to);
  label.setAttribute("x", `${percentOf((from + to) / 2)}%`);
  label.setAttribute("class", (to - from) / unitsPerPixel() >= label.dataset.px ? "label fits" : "label");
}

const wholeAxes = all(".time").map(axis => [axis, [...axis.children]]);

function zoom(from, to) {
  view = {from, to};
  reset.hidden = to - from === WIDTH;
  for (const chart of all(".zoomed")) {
    const {y, height} = chart.viewBox.baseVal;
    chart.setAttribute("viewBox", `${from} ${y} ${to - from} ${height}`);
  }
  for (const [axis, ticks] of wholeAxes) {
    if (reset.hidden) axis.replaceChildren(...ticks);
    else drawTicks(axis);
  }
  all(".label").forEach(placeLabel);
}

root.addEventListener("pointermove", event => showCursor(xOf(event)));
root.addEventListener("pointerdown", event => {
  if (event.button !== 0 || event.target === reset) return;
  dragFrom = xOf(event);
  root.setPointerCapture(event.pointerId);
  showCursor(dragFrom);
});
root.addEventListener("pointerup", event => {
  const x = xOf(event), length = Math.abs(x - (dragFrom ?? x));
  if (length > Math.max(8 * unitsPerPixel(), 50)) zoom(Math.min(x, dragFrom), Math.max(x, dragFrom));
  dragFrom = null;
  showCursor(xOf(event));
});
root.addEventListener("pointercancel", hideCursor);
// A finger leaves as it lifts, and its values should stay.
root.addEventListener("pointerleave", event => event.pointerType === "touch" || hideCursor());
root.addEventListener("dblclick", () => zoom(0, WIDTH));
reset.addEventListener("click", () => zoom(0, WIDTH));
addEventListener("resize", () => zoom(view.from, view.to));
zoom(0, WIDTH);
hideCursor();
