"use strict";
// Every number here was worked out in Python. This only picks a frame and shows it.
const data = JSON.parse(document.getElementById("frames").textContent);
const minus = (text) => String(text).replace("-", "−");

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function place(section, selector, attributes) {
  const element = section.querySelector(selector);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function wire(section, draw) {
  const form = section.querySelector("form");
  for (const group of form.querySelectorAll("[data-choice]")) {
    const name = group.dataset.choice;
    for (const value of data.choices[name]) {
      const label = add(group, "label", { textContent: minus(value).replace("relu", "ReLU") });
      add(label, "input", { type: "radio", name, value, checked: value === group.dataset.first });
    }
  }
  const show = () => {
    const readings = draw(Object.fromEntries(new FormData(form)));
    for (const slot of section.querySelectorAll("[data-shows]")) {
      slot.textContent = readings[slot.dataset.shows];
    }
  };
  form.addEventListener("input", show);
  show();
  return show;
}

const cliff = document.getElementById("cliff");
const sweep = cliff.querySelector("[name=sweep]");
sweep.max = Object.values(data.cliffs)[0].sweeps.length - 1;
const showCliff = wire(cliff, (chosen) => {
  const run = data.cliffs[`${chosen.slip} ${chosen.step} ${chosen.discount}`];
  const frame = run.sweeps[chosen.sweep];
  const cells = cliff.querySelector(".cells");
  cells.replaceChildren();
  [...data.layout.join("")].forEach((kind, k) => {
    if (kind === "C") return add(cells, "div", { className: "end", textContent: "cliff" });
    if (kind === "G") return add(cells, "div", { className: "end goal", textContent: "goal" });
    const cell = add(cells, "div", kind === "S" ? { className: "start", title: "start" } : {});
    const shade = frame.shades[k];
    cell.style.background = `color-mix(in srgb, ${shade < 0 ? "#e08a36" : "#2f7fd0"} ${Math.abs(shade)}%, #f5f7f9)`;
    add(cell, "b", { textContent: frame.arrows[k] });
    add(cell, "span", { textContent: frame.values[k] });
  });
  ["true", "contraction", "stopping"].forEach((name, line) => {
    place(cliff, `polyline.${name}`, { points: run.curves[line].map((y, k) => `${k},${y}`).join(" ") });
  });
  place(cliff, ".cursor", { x1: chosen.sweep, x2: chosen.sweep });
  return { ...frame, sweep: chosen.sweep };
});
for (const button of cliff.querySelectorAll("[data-move]")) {
  button.addEventListener("click", () => {
    sweep.valueAsNumber += Number(button.dataset.move);
    showCliff();
  });
}

const network = document.getElementById("network");
const sliders = [...network.querySelectorAll("[type=range]")];
for (const slider of sliders) slider.max = data.places.length - 1;
const showNetwork = wire(network, (chosen) => {
  const shape = data.networks[`${chosen.scale} ${chosen.activation}`];
  const point = shape.points[chosen.x * data.places.length + Number(chosen.y)];
  const [x, y] = [data.places[chosen.x], data.places[chosen.y]];
  place(network, ".positive", { d: shape.positive });
  place(network, ".boundary", { d: shape.boundary });
  place(network, ".disk", { cx: x, cy: y, r: point.radius });
  place(network, ".point", { cx: x, cy: y });
  place(network, ".nearest", { x1: x, y1: y, x2: point.nearest[0], y2: point.nearest[1] });
  return { ...shape, ...point, x: minus(x), y: minus(y) };
});
network.querySelector(".plane").addEventListener("click", (event) => {
  const toPlane = network.querySelector(".boundary").getScreenCTM().inverse();
  const clicked = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPlane);
  [clicked.x, clicked.y].forEach((value, axis) => {
    const gaps = data.places.map((at) => Math.abs(at - value));
    sliders[axis].value = gaps.indexOf(Math.min(...gaps));
  });
  showNetwork();
});
