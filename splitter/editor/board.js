// The modules as cards, with selecting, dragging and the arrow keys.

const rows = new Map(); // id -> element, kept between edits, since there may be thousands
const cards = new Map(); // path -> element
let anchor = null; // where a range that is selected with Shift starts
let dragged = null; // the path of the module being dragged; null while it is the selection

function drawBoard() {
  for (const [path, card] of cards) {
    if (!state.modules.some((module) => module.path === path)) {
      card.remove();
      cards.delete(path);
    }
  }
  const wanted = [...state.modules.map(drawCard), newModuleCard];
  wanted.forEach((card, at) => $("board").children[at] === card || $("board").insertBefore(card, $("board").children[at]));
  filterRows();
  drawSelection();
}

function drawCard(module) {
  if (!cards.has(module.path)) {
    const list = el("ul", { role: "listbox", tabindex: 0, "aria-multiselectable": "true", "aria-label": module.name });
    const card = el("section", { class: "card", "data-path": module.path, style: tint(module) }, el("div"), list);
    acceptDrops(card, () => dropOn(module.path));
    cards.set(module.path, card);
  }
  const card = cards.get(module.path);
  const [head, list] = card.children;
  const hadFocus = head.contains(document.activeElement);
  head.replaceWith(cardHead(module));
  if (hadFocus) card.querySelector("button")?.focus();
  const wanted = module.units.map(rowOf);
  if (wanted.length !== list.children.length || wanted.some((row, at) => list.children[at] !== row)) {
    list.replaceChildren(...wanted);
  }
  list.dataset.empty = module.old ? "Only imports stay here." : "Drop definitions here.";
  return card;
}

function cardHead(module) {
  const rename = { class: "name", title: "Rename (R)", onclick: () => openNamer(module) };
  const join = { class: "quiet", title: "Merge or remove (J)", onclick: () => openMerger(module) };
  const cut = module.name.lastIndexOf("/") + 1;
  const label = [cut > 0 && el("small", null, module.name.slice(0, cut)), module.name.slice(cut)];
  const name = module.old ? el("span", { class: "name" }, label) : el("button", rename, label);
  const startDrag = (event) => beginDrag(event, module.path, module.name);
  return el(
    "div",
    { class: "head", draggable: String(!module.old), ondragstart: startDrag },
    el("h2", null, name, sizeText(module)),
    sizeBar(module),
    el(
      "p",
      null,
      el("b", { title: "Definitions" }, String(module.units.length)),
      el("span", { title: module.reason }, module.old ? "Stays at the old path" : prose(module.summary)),
      !module.old && el("button", join, module.units.length ? "Merge…" : "Remove"),
    ),
  );
}

function rowOf(unit) {
  if (rows.get(unit.id)?.dataset.key !== `${unit.name} ${unit.lines} ${unit.fixed}`) {
    const row = el(
      "li",
      { id: `unit-${unit.id}`, role: "option", draggable: "true", title: unit.name },
      el("i", { class: `kind ${unit.kind}`, "aria-hidden": "true" }),
      el("code", null, unit.name),
      unit.fixed && el("span", { class: "tag" }, "must stay"),
      el("span", { class: "size" }, unit.lines.toLocaleString("en")),
    );
    Object.assign(row.dataset, { id: unit.id, key: `${unit.name} ${unit.lines} ${unit.fixed}` });
    rows.set(unit.id, row);
  }
  return rows.get(unit.id);
}

const newModuleCard = el("button", { id: "add", onclick: () => openNamer(null, []) }, "+ New module");
acceptDrops(newModuleCard, dropOnNew);

function filterRows() {
  const text = $("query").value.trim().toLowerCase();
  for (const [id, unit] of units) rows.get(id).hidden = !unit.name.toLowerCase().includes(text);
  for (const card of cards.values()) card.classList.toggle("dim", Boolean(text) && !visibleIds(card).length);
}

function visibleIds(parent) {
  return Array.from(parent.querySelectorAll("li:not([hidden])"), (row) => Number(row.dataset.id));
}

function drawSelection() {
  for (const [id, row] of rows) {
    const isSelected = String(selection.has(id));
    if (row.getAttribute("aria-selected") !== isSelected) row.setAttribute("aria-selected", isSelected);
    row.classList.toggle("cursor", id === cursor);
  }
  for (const card of cards.values()) {
    const list = card.lastChild;
    if (list.contains(rows.get(cursor) ?? null)) list.setAttribute("aria-activedescendant", `unit-${cursor}`);
    else list.removeAttribute("aria-activedescendant");
  }
}

// `how` is "only", "toggle", "range" or "none", which only moves the cursor.
function select(id, how = "only") {
  const neighbours = visibleIds(rows.get(id).parentElement);
  if (how === "range" && neighbours.includes(anchor)) {
    const [first, last] = [neighbours.indexOf(anchor), neighbours.indexOf(id)].sort((a, b) => a - b);
    neighbours.forEach((each, at) => (first <= at && at <= last ? selection.add(each) : selection.delete(each)));
  } else if (how !== "none") {
    if (how === "only") selection.clear();
    if (!selection.delete(id)) selection.add(id);
    anchor = id;
  }
  cursor = id;
  selectionChanged();
}

function selectAll(ids) {
  selection.clear();
  ids.forEach((id) => selection.add(id));
  anchor = cursor = ids[0] ?? cursor;
  selectionChanged();
}

function selectionChanged() {
  drawSelection();
  openTab("Definition");
}

function revealCursor() {
  if (!units.has(cursor)) return;
  if (rows.get(cursor).hidden) {
    $("query").value = "";
    filterRows();
  }
  rows.get(cursor).parentElement.focus({ preventScroll: true });
  rows.get(cursor).scrollIntoView({ block: "nearest" });
}

$("board").addEventListener("click", (event) => {
  const row = event.target.closest("li");
  if (row) select(Number(row.dataset.id), event.shiftKey ? "range" : event.ctrlKey || event.metaKey ? "toggle" : "only");
});

$("board").addEventListener("keydown", (event) => {
  const list = event.target.closest("ul");
  if (!list) return;
  const ids = visibleIds(list);
  const at = ids.indexOf(cursor);
  const isControl = event.ctrlKey || event.metaKey;
  const place = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: ids.length }[event.key];
  const side = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const how = event.shiftKey ? "range" : isControl ? "none" : "only";
  if (place !== undefined && ids.length) {
    select(ids[Math.max(0, Math.min(place, ids.length - 1))], how);
    revealCursor();
  } else if (side && !event.altKey) {
    const lists = Array.from($("board").querySelectorAll(".card:not(.dim) ul"));
    const next = lists[lists.indexOf(list) + side] ?? list;
    next.focus();
    if (visibleIds(next).length) select(visibleIds(next)[0], isControl ? "none" : "only");
  } else if (event.key === " " && ids.length) {
    select(at < 0 ? ids[0] : cursor, "toggle");
  } else if (event.key === "a" && isControl) {
    selectAll(ids);
  } else {
    return;
  }
  event.preventDefault();
});

$("board").addEventListener("dragstart", (event) => {
  const id = Number(event.target.dataset?.id);
  if (!units.has(id)) return;
  if (!selection.has(id)) select(id);
  beginDrag(event, null, selection.size > 1 ? count(selection.size, "definition") : units.get(id).name);
});

// While something is dragged, the sidebar lists every module, so that a far one needs no scrolling.
function beginDrag(event, path, label) {
  dragged = path;
  const ghost = document.body.appendChild(el("div", { class: "ghost" }, label));
  event.dataTransfer.setData("application/x-splitter", label);
  event.dataTransfer.effectAllowed = "move";
  event.dataTransfer.setDragImage(ghost, -8, -8);
  setTimeout(() => ghost.remove());
  const targets = state.modules.map((module) =>
    acceptDrops(el("div", null, moduleLabel(module), sizeText(module)), () => dropOn(module.path)),
  );
  $("dock").replaceChildren(el("h3", null, "Drop on a module"), ...targets, acceptDrops(el("div", null, "+ New module"), dropOnNew));
  $("dock").hidden = false;
}

function endDrag() {
  $("dock").hidden = true;
  document.querySelectorAll(".target").forEach((each) => each.classList.remove("target"));
}
document.addEventListener("dragend", endDrag);

function acceptDrops(element, drop) {
  element.ondragenter = element.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("application/x-splitter")) return;
    event.preventDefault();
    element.classList.add("target");
  };
  element.ondragleave = (event) => element.contains(event.relatedTarget) || element.classList.remove("target");
  element.ondrop = (event) => {
    event.preventDefault();
    endDrag();
    drop();
  };
  return element;
}

function dropOn(path) {
  if (!dragged) moveSelection(path);
  else if (dragged !== path) edit("merge", { path: dragged, to: path });
}

function dropOnNew() {
  if (dragged) openNamer(moduleAt(dragged));
  else openNamer(null, [...selection]);
}

async function moveSelection(path) {
  const error = await edit("move", { units: [...selection], to: path });
  if (!error) setTimeout(revealCursor);
  return error;
}

// Lets the rows that have just changed module light up.
function flash(ids) {
  for (const id of ids.slice(0, 200)) {
    rows.get(id).animate({ backgroundColor: ["var(--flash)", "transparent"] }, { duration: 1400, easing: "ease-in" });
  }
}
