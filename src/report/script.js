// Draws the explanation. Names come from the traced program, so they are only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PARTS = Object.keys(data.parts_ns);
const COLOURS = [
  "#3f8f5f", "#7b5cc4", "#2f86c9", "#e69f00", "#d1495b", "#b5651d", "#cc79a7", "#56b4c4", "#9aa4b2",
];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function time(ns) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => ns >= size) ?? [];
  return size ? `${(ns / size).toFixed(2)} ${unit}` : `${Math.round(ns)} ns`;
}

const percent = (part, whole) => `${(100 * part / whole).toFixed(1)}%`;
const visible = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);
const withoutFolders = (site) => visible(site).replace(/^\/[^:]*\//, "");
const cut = (text, size) => text.length > size ? `${text.slice(0, size)}…` : text;

function showTip(event, text) {
  const tip = Object.assign(byId("tip"), {hidden: !text, textContent: text});
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
}

function withTip(made, textAt) {
  made.onpointermove = (event) => showTip(event, textAt(event));
  made.onpointerleave = (event) => showTip(event, "");
  return made;
}

// A column is [title, value of a row, text of a value]. It starts sorted by the first.
function sortableTable(place, rows, columns) {
  let [sortedBy, direction, shown] = [0, -1, 15];
  const draw = () => {
    const value = columns[sortedBy][1];
    const sorted = rows.slice().sort((a, b) => direction * ((value(a) > value(b)) - (value(a) < value(b))));
    const heads = columns.map(([title], index) => {
      const onclick = () => {
        [sortedBy, direction] = [index, index === sortedBy ? -direction : -1];
        draw();
        place.querySelectorAll("th button")[index].focus();
      };
      const ariaSort = index !== sortedBy ? null : direction < 0 ? "descending" : "ascending";
      return element("th", {ariaSort}, element("button", {onclick}, title));
    });
    const body = element("tbody");
    for (const row of sorted.slice(0, shown)) {
      body.append(element("tr", {}, ...columns.map(([, value, text], index) =>
        element("td", index === columns.length - 1 ? {className: "name", title: visible(`${value(row)}`)} : {},
          text(value(row))))));
    }
    place.replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body));
    const onclick = () => { shown = Infinity; draw(); };
    if (shown < rows.length) place.append(element("p", {}, element("button", {onclick}, `Show all ${rows.length}`)));
  };
  draw();
}

function drawBreakdown() {
  byId("heading").textContent = data.steps
    ? `A step takes ${time(data.step_ns)}` : `No step repeats in these ${time(data.step_ns)}`;
  byId("subheading").textContent = [
    data.steps ? `${data.steps} steps, after ${data.warm_up_steps} of warm-up` : "From the first GPU work to the last",
    data.gpus.length > 1 ? `the mean of ${data.gpus.length} GPUs` : visible(data.gpus[0].label),
  ].join("; ");
  PARTS.forEach((part, index) => {
    const ns = data.parts_ns[part];
    if (!ns) return;
    const text = `${data.part_titles[index]}: ${time(ns)} (${percent(ns, data.step_ns)})`;
    const background = COLOURS[index];
    byId("bar").append(withTip(styled(element("div"), {flexGrow: ns / data.step_ns, background}), () => text));
    if (ns >= data.step_ns / 1000) byId("legend").append(element("li", {}, styled(element("i"), {background}), text));
  });
}

function drawFindings() {
  if (!data.findings.length) {
    byId("findings").replaceWith(element("p", {}, "Nothing that tracecup looks for would save 2% of that."));
  }
  for (const each of data.findings) {
    byId("findings").append(element("li", {},
      element("div", {}, element("b", {}, visible(each.title)),
        `: could save ${time(each.saving_ns)} (${each.saving_percent.toFixed(0)}%)`),
      element("div", {}, element("code", {title: visible(each.site)}, withoutFolders(each.site))),
      element("div", {className: "quiet"}, visible(each.evidence)),
      element("div", {}, each.remedy)));
  }
  byId("notes").hidden = !data.diagnostics.length;
  for (const each of data.diagnostics) {
    byId("diagnostics").append(element("li", {}, `${each.severity}: ${visible(each.message)}`));
  }
}

function drawRanks() {
  byId("ranks").hidden = data.gpus.length < 2;
  const rows = PARTS.map((part, index) => [data.part_titles[index], (gpu) => gpu.parts_ns[part], COLOURS[index]]);
  rows.push(["waiting for the last rank", (gpu) => gpu.waiting_for_ranks_ns ?? 0, COLOURS[1]]);
  for (const [title, value, background] of rows) {
    const values = data.gpus.map(value);
    const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
    if (most < data.step_ns / 1000) continue;
    const cells = element("div", {className: "cells"});
    data.gpus.forEach((gpu, index) => {
      // Small differences stay pale.
      const opacity = 0.08 + 0.92 * (values[index] - least) / Math.max(most - least, data.step_ns / 10);
      cells.append(withTip(styled(element("div"), {background, opacity}),
        () => `${visible(gpu.label)}\n${title}: ${time(values[index])}`));
    });
    byId("heat").append(element("span", {}, title), cells);
  }
  const ends = [data.gpus[0], data.gpus.at(-1)].map((gpu) => element("span", {}, visible(gpu.label)));
  byId("heat").append(element("span"),
    styled(element("div", {className: "quiet"}, ...ends), {display: "flex", justifyContent: "space-between"}));
  const idleOf = (gpu) => PARTS.slice(3).reduce((sum, part) => sum + gpu.parts_ns[part], 0);
  sortableTable(byId("rank-table"), data.gpus, [
    ["Idle", idleOf, time],
    ["Compute", (gpu) => gpu.parts_ns.compute, time],
    ["Communication", (gpu) => gpu.communication_ns, time],
    ["Waiting", (gpu) => gpu.waiting_for_ranks_ns ?? -1, (ns) => ns < 0 ? "-" : time(ns)],
    ["Step", (gpu) => gpu.step_ns, time],
    ["GPU", (gpu) => `${gpu.label} ${gpu.host}`, visible],
  ]);
}

function drawTimeline(gpu) {
  const [LEFT, TOP, ROW] = [86, 20, 26];
  const canvas = byId("timeline");
  const pen = canvas.getContext("2d");
  const place = (lane) => lane === "Host" ? 0 : lane === "GPU idle" ? 2 : 1;
  const lanes = [...new Set(gpu.slices.map(([lane]) => lane))]
    .sort((a, b) => place(a) - place(b) || a.localeCompare(b, "en", {numeric: true}));
  const whole = Math.max(gpu.typical_step_ns, 1);
  let [from, length] = [0, whole];
  const scale = () => (canvas.clientWidth - LEFT) / length;
  const timeAt = (x) => from + (x - LEFT) / scale();

  const draw = () => {
    const [width, height] = [canvas.clientWidth, TOP + ROW * lanes.length];
    Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
    canvas.style.height = `${height}px`;
    canvas.dataset.shownNs = Math.round(length);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: "12px system-ui, sans-serif", textBaseline: "middle"});
    const perNs = scale();
    for (const [lane, name, , part, start, duration] of gpu.slices) {
      const left = Math.max(LEFT + (start - from) * perNs, LEFT);
      const size = Math.min(LEFT + (start + duration - from) * perNs, width) - left;
      if (size < 0) continue;
      const top = TOP + ROW * lanes.indexOf(lane);
      Object.assign(pen, {fillStyle: COLOURS[part], globalAlpha: size < 1 ? 0.6 : 1});
      pen.fillRect(left, top, size > 3 ? size - 1 : Math.max(size, 0.4), ROW - 4);
      if (size < 40) continue;
      pen.fillStyle = "#fff";
      pen.fillText(cut(visible(gpu.texts[name]), Math.floor(size / 7) - 2), left + 4, top + ROW / 2 - 1, size - 8);
    }
    Object.assign(pen, {fillStyle: getComputedStyle(canvas).color, globalAlpha: 1});
    lanes.forEach((lane, row) => pen.fillText(lane, 0, TOP + ROW * row + ROW / 2 - 1, LEFT - 6));
    const tick = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(length / 8)))
      .find((each) => each >= length / 8);
    for (let at = Math.ceil(from / tick) * tick; at < from + length * 0.95; at += tick) {
      const x = LEFT + (at - from) * perNs;
      pen.fillRect(x, 4, 1, TOP - 6);
      pen.fillText(tick < at / 500 ? `${(at / 1e3).toFixed(2)} µs` : time(at), x + 4, TOP / 2);
    }
  };
  const show = (start, duration) => {
    length = Math.min(duration, whole);
    from = Math.max(0, Math.min(start, whole - length));
    draw();
  };
  const zoom = (factor, at) => {
    const next = Math.max(length * factor, 500);
    show(at - (at - from) * next / length, next);
  };

  withTip(canvas, (event) => {
    if (event.buttons) return show(from - event.movementX / scale(), length) ?? "";
    const [at, near] = [timeAt(event.offsetX), 1 / scale()];
    const lane = lanes[Math.floor((event.offsetY - TOP) / ROW)];
    const found = gpu.slices.find(([own, , , , start, duration]) =>
      own === lane && start - near <= at && at <= start + duration + near);
    if (!found) return "";
    return [cut(visible(gpu.texts[found[1]]), 400), time(found[5]), visible(gpu.texts[found[2]])].join("\n").trim();
  });
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 400), timeAt(event.offsetX));
  };
  canvas.ondblclick = () => show(0, whole);
  canvas.onkeydown = ({key}) => {
    if (key === "+" || key === "-") zoom(key === "+" ? 0.5 : 2, from + length / 2);
    if (key === "ArrowLeft" || key === "ArrowRight") show(from + length / (key === "ArrowLeft" ? -4 : 4), length);
  };
  window.onresize = draw;
  byId("cut").textContent = gpu.is_cut ? `Only its first ${gpu.slices.length} slices are shown.` : "";
  draw();
}

function drawFlame(gpu) {
  const ROW = 20;
  const node = (name, parent) => ({name, parent, ns: 0, children: new Map()});
  const root = node("all", null);
  for (const {frames, time_ns} of gpu.stacks) {
    let at = root;
    root.ns += time_ns;
    for (const frame of frames) {
      if (!at.children.has(frame)) at.children.set(frame, node(gpu.texts[frame], at));
      at = at.children.get(frame);
      at.ns += time_ns;
    }
  }
  const draw = (focus) => {
    const boxes = document.createDocumentFragment();
    let deepest = 0;
    const add = (frame, left, depth) => {
      const share = frame.ns / focus.ns;
      if (!(share >= 0.002)) return;
      deepest = Math.max(deepest, depth);
      const background = !frame.children.size ? "#9fd3b2" : frame.name.includes("-packages/") ? "#dde1e7" : "#f5cf87";
      const box = element("div", {onclick: () => draw(frame === focus ? frame.parent ?? root : frame)},
        cut(withoutFolders(frame.name), 300));
      styled(box, {left: `${100 * left}%`, width: `${100 * share}%`, top: `${ROW * depth}px`, background});
      boxes.append(withTip(box, () => `${cut(visible(frame.name), 400)}\n${time(frame.ns)} (${percent(frame.ns, root.ns)})`));
      for (const child of [...frame.children.values()].sort((a, b) => b.ns - a.ns)) {
        add(child, left, depth + 1);
        left += child.ns / focus.ns;
      }
    };
    add(focus, 0, 0);
    styled(byId("flame"), {height: `${ROW * (deepest + 1)}px`}).replaceChildren(boxes);
  };
  draw(root);
}

function drawGpu(gpu) {
  drawTimeline(gpu);
  drawFlame(gpu);
  const shared = [
    ["Time in a step", (row) => row.time_ns, time],
    ["Share", (row) => row.time_ns, (ns) => percent(ns, gpu.step_ns)],
    ["Count", (row) => row.count, (count) => count ? `${count}` : ""],
  ];
  const kind = (part) => data.part_titles[PARTS.indexOf(part)].replace("exposed ", "");
  sortableTable(byId("sites"), gpu.sites,
    [...shared, ["Kind", (row) => kind(row.part), visible], ["Site", (row) => row.name || "not known", withoutFolders]]);
  sortableTable(byId("kernels"), gpu.kernels, [...shared, ["Name", (row) => row.name, (name) => cut(visible(name), 240)]]);
}

drawBreakdown();
drawFindings();
drawRanks();
const detailed = data.gpus.filter((gpu) => gpu.slices);
byId("gpu").append(...detailed.map((gpu) => element("option", {}, visible(gpu.label))));
byId("gpu").hidden = data.gpus.length < 2;
byId("gpu").onchange = () => drawGpu(detailed[byId("gpu").selectedIndex]);
if (detailed.length) drawGpu(detailed[0]);
