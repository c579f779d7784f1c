
// Edges go on a canvas, and only the nodes in view become elements, so size costs little.
"use strict";
const LINE = 15, GAP = 10, FIRST_LEAVES = 16, READABLE = 0.3;
const byId = (id) => document.getElementById(id);
const view = byId("view"), canvas = byId("edges"), layer = byId("nodes");
const nodes = JSON.parse(byId("tree").textContent); // They come depth first.
const camera = { x: 0, y: 0, scale: 1 }, elements = new Map();
let shown = [], bottom = 0, frame = 0, drag = null, dragged = false, path = new Set();

for (const node of nodes) {
  node.children = [];
  node.parent = nodes[node.parent];
  node.depth = node.parent ? node.parent.depth + 1 : 0;
  node.parent?.children.push(node);
}

function foldToTheTop() {
  for (const node of nodes) node.open = false;
  const queue = [nodes[0]];
  let leaves = 1;
  for (const node of queue) {
    if (!node.children.length || (node.parent && leaves + node.children.length - 1 > FIRST_LEAVES)) continue;
    node.open = true;
    leaves += node.children.length - 1;
    for (const child of node.children) queue.push(child);
  }
}

function layOut() {
  shown = nodes.filter((node) => (node.shown = !node.parent || (node.parent.shown && node.parent.open)));
  const upwards = [...shown].reverse(), above = [], heights = [], tops = [];
  for (const node of upwards) {
    node.below = node.open ? node.children.reduce((sum, child) => sum + child.strip, 0) : 0;
    node.strip = Math.max(node.width + GAP, node.below);
    above[node.depth] = Math.max(above[node.depth] ?? 0, LINE * node.test.length + 18);
    heights[node.depth] = Math.max(heights[node.depth] ?? 0, node.height + 22);
  }
  bottom = 0;
  above.forEach((labelHeight, depth) => {
    tops[depth] = bottom + labelHeight;
    bottom += labelHeight + heights[depth];
  });
  for (const node of shown) {
    node.left = node.parent ? node.parent.free : 0;
    if (node.parent) node.parent.free += node.strip;
    node.free = node.left + (node.strip - node.below) / 2;
    node.y = tops[node.depth];
    node.fork = node.y - above[node.depth];
  }
  for (const node of upwards) {
    const half = (node.width + GAP) / 2;
    const middle = node.open ? (node.children[0].x + node.children.at(-1).x) / 2 : 0;
    node.x = Math.min(Math.max(middle, node.left + half), node.left + node.strip - half);
  }
}

function pathTo(node) {
  const steps = [];
  for (let step = node; step; step = step.parent) steps.push(step);
  return steps.reverse();
}

function make(tag, parent, className, lines = []) {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = lines.join("\n");
  return element;
}

function elementFor(node) {
  const element = make("div", layer, "node");
  make("div", element, "test", node.test);
  const card = make("button", element, node.is_dashed ? "card dashed" : "card");
  card.classList.toggle("stands-out", node.stands_out);
  card.style.background = node.fill;
  const conditions = pathTo(node).slice(1).map((step) => step.condition);
  card.title = [...node.number, ...conditions, node.answer.join(" "), node.facts.join(", ")].join("\n");
  make("small", card, "", node.number);
  make("b", card, "", node.answer);
  make("span", card, "", node.facts);
  const bars = node.bars.length && make("span", card, "bars");
  for (const [background, flex] of node.bars) Object.assign(make("i", bars, "").style, { background, flex });
  card.onclick = () => !dragged && node.children.length && toggle(node);
  return element;
}

function toggle(node) {
  const { x, y } = node;
  node.open = !node.open;
  layOut();
  move((x - node.x) * camera.scale, (y - node.y) * camera.scale); // It stays under the pointer.
}

function draw() {
  frame = 0;
  const { x, y, scale } = camera, width = view.clientWidth, height = view.clientHeight;
  const pen = canvas.getContext("2d"), density = devicePixelRatio, inView = new Set();
  Object.assign(canvas, { width: width * density, height: height * density });
  canvas.style.width = `${width}px`;
  pen.setTransform(scale * density, 0, 0, scale * density, x * density, y * density);
  pen.lineJoin = "round";
  for (const node of shown) {
    if (node.parent) {
      pen.strokeStyle = path.has(node) ? "#0072b2" : "#b8bec4";
      pen.lineWidth = Math.max(node.thickness, (path.has(node) ? 3 : 0.5) / scale);
      pen.beginPath();
      pen.moveTo(node.parent.x, node.parent.y + node.parent.height);
      pen.lineTo(node.parent.x, node.fork);
      pen.lineTo(node.x, node.fork);
      pen.lineTo(node.x, node.y);
      pen.stroke();
    }
    const across = x + node.x * scale, down = y + node.y * scale, reach = 300 * scale;
    if (across < -reach || across > width + reach || down < -reach || down > height + reach) continue;
    if (scale >= READABLE) inView.add(node);
    pen.fillStyle = node.fill;
    if (scale < READABLE) pen.fillRect(node.x - node.width / 2, node.y, node.width, node.height);
  }
  for (const [node, element] of elements) {
    if (!inView.has(node) && elements.delete(node)) element.remove();
  }
  for (const node of inView) {
    if (!elements.has(node)) elements.set(node, elementFor(node));
    const element = elements.get(node);
    element.style.cssText =
      `left:${node.x - node.width / 2}px;top:${node.y}px;width:${node.width}px;height:${node.height}px`;
    element.classList.toggle("on-path", path.has(node));
    if (node.children.length) element.lastChild.setAttribute("aria-expanded", node.open);
  }
  layer.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
}

function move(across, down) {
  camera.x += across;
  camera.y += down;
  frame ||= requestAnimationFrame(draw);
}

function zoom(factor, x = view.clientWidth / 2, y = view.clientHeight / 2) {
  const change = Math.min(Math.max(camera.scale * factor, 1e-4), 4) / camera.scale;
  camera.scale *= change;
  move((camera.x - x) * (change - 1), (camera.y - y) * (change - 1));
}

function fit(leastScale) {
  layOut();
  const whole = Math.min((view.clientWidth - 20) / nodes[0].strip, view.clientHeight / bottom, 1.2);
  const middle = whole < leastScale ? nodes[0].x : nodes[0].strip / 2;
  camera.scale = Math.max(whole, leastScale);
  move(view.clientWidth / 2 - middle * camera.scale - camera.x, -camera.y);
}

function showPath(rule) {
  const number = Number(rule.firstChild.dataset.value), end = nodes.find((node) => node.id === number);
  document.querySelector(".chosen")?.classList.remove("chosen");
  rule.classList.add("chosen");
  path = new Set(end ? pathTo(end) : []); // The page may be cut above that node.
  for (const node of path) node.open ||= node !== end;
  fit(0.6);
  if (end && camera.scale * nodes[0].strip > view.clientWidth) move(view.clientWidth / 2 - camera.x - end.x * camera.scale, 0);
  if (end) move(0, Math.min(view.clientHeight - 20 - (end.y + end.height) * camera.scale, 0));
  view.scrollIntoView({ block: "nearest" });
}

function sortRules(button) {
  const buttons = [...button.parentNode.children], column = buttons.indexOf(button);
  const isSorted = button.getAttribute("aria-pressed") === "true";
  const rules = [...byId("rules").children], value = (rule) => Number(rule.children[column].dataset.value);
  if (isSorted) rules.reverse();
  else rules.sort((a, b) => (column ? value(b) - value(a) : value(a) - value(b)) || 0);
  for (const rule of rules) byId("rules").append(rule);
  for (const other of buttons) other.setAttribute("aria-pressed", other === button);
}

for (const button of document.querySelectorAll("#sort button")) button.onclick = () => sortRules(button);
for (const rule of document.querySelectorAll(".rule")) {
  rule.onclick = () => showPath(rule);
  rule.onkeydown = (event) => event.key === "Enter" && showPath(rule);
}
view.onpointerdown = (event) => ([drag, dragged] = [event, false]);
onpointerup = onpointercancel = () => {
  drag = null;
  setTimeout(() => (dragged = false));
};
onpointermove = (event) => {
  if (!drag) return;
  const across = event.clientX - drag.clientX, down = event.clientY - drag.clientY;
  if (!dragged && Math.hypot(across, down) < 4) return;
  [drag, dragged] = [event, true];
  move(across, down);
};
view.onwheel = (event) => {
  event.preventDefault();
  const corner = view.getBoundingClientRect(), pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoom(Math.exp(-pixels / 400), event.clientX - corner.left, event.clientY - corner.top);
};
onresize = () => move(0, 0);
byId("fit").onclick = () => fit(0);
byId("closer").onclick = () => zoom(1.5);
byId("further").onclick = () => zoom(1 / 1.5);
byId("close").onclick = () => {
  foldToTheTop();
  fit(0.6);
};
byId("open").onclick = () => {
  for (const node of nodes) node.open = node.children.length > 0;
  fit(0.6);
};
byId("close").click();
