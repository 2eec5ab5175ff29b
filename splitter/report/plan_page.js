"use strict";

const MOST_RESULTS = 50;
const query = document.getElementById("query");
const results = document.getElementById("results");
const status = document.getElementById("found");
const members = Array.from(document.querySelectorAll("tr[data-line]"), (row) => ({
  row,
  name: row.cells[0].textContent.toLowerCase(),
}));

// Dims everything in the picture but one module's ribbons and imports, and marks a line of the old file.
function trace(id, line) {
  for (const picture of document.querySelectorAll("svg")) {
    let isHere = false;
    for (const part of picture.querySelectorAll("[data-modules]")) {
      isHere = part.classList.toggle("traced", part.dataset.modules.split(" ").includes(id)) || isHere;
    }
    picture.classList.toggle("tracing", isHere);
    const marker = picture.querySelector(".marker");
    const y = Number(picture.dataset.top) + ((line || 1) - 1) * picture.dataset.scale;
    marker.setAttribute("visibility", isHere && line ? "visible" : "hidden");
    marker.setAttribute("transform", `translate(0 ${y})`);
  }
}

function reveal(module, row) {
  module.open = true;
  document.querySelector(".chosen")?.classList.remove("chosen");
  if (row) {
    row.classList.add("chosen");
    row.tabIndex = -1;
  }
  (row ?? module.firstElementChild).focus({ preventScroll: true });
  (row ?? module).scrollIntoView({ block: row ? "center" : "start" });
}

function span(className, ...children) {
  const element = Object.assign(document.createElement("span"), { className });
  element.append(...children.map((child) => (child instanceof Node ? child.cloneNode(true) : child)));
  return element;
}

function result({ row }) {
  const module = row.closest("details");
  const why = row.cells[4].textContent.trim() ? row.cells[4] : module.querySelector(".reason");
  const button = document.createElement("button");
  button.style.cssText = module.style.cssText;
  button.append(
    span("what", row.cells[0].firstChild, ` line ${row.cells[2].textContent} → `, module.querySelector(".path")),
    span("reason", ...why.childNodes),
  );
  button.onfocus = button.onpointerenter = () => trace(module.id, Number(row.dataset.line));
  button.onclick = () => reveal(module, row);
  const item = document.createElement("li");
  item.append(button);
  return item;
}

function search() {
  const text = query.value.trim().toLowerCase();
  const found = text ? members.filter((member) => member.name.includes(text)) : [];
  // An entry is called `table[key]`, and its key alone is an exact match too.
  const rank = ({ name }) => (name === text || name.endsWith(`[${text}]`) ? 0 : name.length);
  found.sort((first, second) => rank(first) - rank(second));
  results.replaceChildren(...found.slice(0, MOST_RESULTS).map(result));
  const shown = found.length > MOST_RESULTS ? `, the first ${MOST_RESULTS} shown` : "";
  status.textContent = text && `${found.length || "No"} ${found.length === 1 ? "match" : "matches"}${shown}`;
  trace(found[0]?.row.closest("details").id, Number(found[0]?.row.dataset.line));
}

function steer(event) {
  const stops = [query, ...results.querySelectorAll("button")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    stops[stops.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.target === query) {
    stops[1]?.click();
  } else if (event.key === "Escape") {
    query.value = "";
    query.focus();
    search();
  } else {
    return;
  }
  event.preventDefault();
}

function followAddress() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) reveal(target);
}

query.parentElement.hidden = false;
query.parentElement.addEventListener("keydown", steer);
query.addEventListener("input", search);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== query && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    query.focus();
    query.select();
  }
});
for (const part of document.querySelectorAll(".row, .flow")) {
  for (const name of ["pointerenter", "focus"]) {
    // In SVG, listening for focus would make a ribbon a stop for the Tab key.
    if (name !== "focus" || part.matches("a")) part.addEventListener(name, () => trace(part.dataset.modules));
  }
  part.addEventListener("pointerleave", () => trace());
  part.addEventListener("click", () => reveal(document.getElementById(part.dataset.modules)));
}
document.addEventListener("focusout", () => trace());
// A link to the address that is shown already changes nothing, so clicks are followed too.
document.addEventListener("click", (event) => event.target.closest("a") && setTimeout(followAddress));
window.addEventListener("hashchange", followAddress);
followAddress();
