// Choosing a module, naming one, and the picture and the diff.

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
  dialog.addEventListener("mousedown", (event) => {
    const box = dialog.getBoundingClientRect();
    if (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom) dialog.close();
  });
}

function openDialog(dialog, title) {
  dialog.querySelector("h2").replaceChildren(...prose(title));
  dialog.querySelector(".error")?.replaceChildren();
  if (!dialog.open) dialog.showModal();
}

// A refused edit leaves its dialog open, with the reason.
function settle(dialog, error) {
  if (error) return dialog.querySelector(".error").replaceChildren(...prose(sentence(error)));
  dialog.close();
  revealCursor();
}

// `choose` gets a module's path. `create`, if given, gets a name that no module has.
function openPicker(title, modules, choose, create) {
  const [input, list] = [$("picker-query"), $("picker-options")];
  let options = [];
  let at = 0;
  const pick = async (option) => option && settle($("picker"), await option.act());
  const draw = () => {
    const text = input.value.trim();
    const label = (module) => (module.old ? `${module.name} (the old path)` : module.name);
    const rank = (module) => (module.name === `${text}.py` ? 0 : module.name.startsWith(text) ? 1 : 2);
    const matches = modules.filter((module) => label(module).includes(text)).sort((a, b) => rank(a) - rank(b));
    options = matches.map((module) => ({
      content: [moduleLabel({ ...module, name: label(module) }), sizeText(module)],
      act: () => choose(module.path),
    }));
    if (create && text && !state.modules.some((module) => [text, `${text}.py`].includes(module.name))) {
      options.push({ content: [el("span", null, "+ New module ", el("code", null, text))], act: () => create(text) });
    }
    at = Math.max(0, Math.min(at, options.length - 1));
    const item = (option, number) =>
      el("li", { role: "option", "aria-selected": String(number === at), onclick: () => pick(option) }, option.content);
    list.replaceChildren(...options.map(item));
    list.children[at]?.scrollIntoView({ block: "nearest" });
  };
  input.value = "";
  input.placeholder = create ? "A module, or a name for a new one" : "A module";
  input.oninput = () => {
    at = 0;
    draw();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") pick(options[at]);
    else if (step) at += step;
    else return;
    event.preventDefault();
    draw();
  };
  openDialog($("picker"), title);
  draw();
}

function openMover() {
  if (!selection.size) return say("", "Select a definition first.");
  const ids = [...selection];
  const what = ids.length > 1 ? count(ids.length, "definition") : `\`${units.get(ids[0]).name}\``;
  const others = state.modules.filter((module) => ids.some((id) => units.get(id).module !== module));
  openPicker(`Move ${what} to`, others, moveSelection, (name) => edit("add", { name, units: ids }));
}

function openMerger(module) {
  const merge = (to) => edit("merge", { path: module.path, to });
  if (!module.units.length) merge(state.modules.at(-1).path);
  else openPicker(`Merge \`${module.name}\` into`, state.modules.filter((other) => other.path !== module.path), merge);
}

// Renames `module` or, without one, adds a module for the units.
async function openNamer(module, ids = module.units.map((unit) => unit.id)) {
  const [name, summary] = [$("namer-name"), $("namer-summary")];
  name.value = module?.name.replace(/\.py$/, "") ?? "";
  summary.value = module?.summary ?? "";
  $("namer-docstring").hidden = !module;
  $("namer-folder").textContent = state.folder && `${state.folder}/`;
  $("namer-suggestions").replaceChildren();
  const submit = async () => {
    const fields = module ? { path: module.path, summary: summary.value } : { units: ids };
    renaming = module;
    settle($("namer"), await edit(module ? "rename" : "add", { ...fields, name: name.value }));
    renaming = null;
  };
  $("namer").firstElementChild.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  openDialog($("namer"), module ? `Rename \`${module.name}\`` : `New module${ids.length ? ` for ${count(ids.length, "definition")}` : ""}`);
  name.select();
  const { result } = await ask("names", { units: ids, path: module?.path ?? "" });
  const take = (text) => () => {
    name.value = text;
    name.focus();
  };
  const chips = (result ?? []).map((text) => el("button", { type: "button", onclick: take(text) }, text));
  $("namer-suggestions").replaceChildren(...chips);
}

async function openViewer(title, waitingText, action, draw) {
  const body = $("viewer-body");
  body.replaceChildren(faint(waitingText));
  openDialog($("viewer"), title);
  const { result, error } = await ask(action);
  body.replaceChildren(...(error ? [el("p", { class: "error" }, prose(sentence(error)))] : draw(result)));
}

function openPicture() {
  openViewer("Where the old file goes", "Drawing…", "picture", ({ svg, paths }) => {
    const picture = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
    const parts = [...picture.querySelectorAll("[data-modules]")];
    const trace = (number) => {
      parts.forEach((part) => part.classList.toggle("traced", part.dataset.modules.split(" ").includes(number)));
      picture.classList.toggle("tracing", Boolean(number));
    };
    for (const part of picture.querySelectorAll(".row, .flow")) {
      const path = paths[part.dataset.modules];
      part.style.cssText = tint(moduleAt(path));
      part.onpointerenter = () => trace(part.dataset.modules);
      part.onpointerleave = () => trace();
      part.onclick = (event) => {
        event.preventDefault();
        $("viewer").close();
        cards.get(path).lastChild.focus();
      };
    }
    return [el("div", { class: "scroll" }, picture), faint("Arcs are imports, and point at what is used. Dashed ones are late.")];
  });
}

function openDiff() {
  openViewer("What `splitter apply` would change", "Building and proving the change…", "preview", ({ files, notes }) => {
    const verdict = files.length ? `Proved a pure move. ${count(files.length, "file")} would change.` : "Nothing would change.";
    return [el("p", null, el("b", null, verdict)), ...notes.map((note) => faint(prose(note))), ...files.map(fileDiff)];
  });
}

// A file's lines are only built when it is opened, since a split may have tens of thousands.
function fileDiff({ path, rows: lines }) {
  const tally = (sign) => lines.filter((line) => line[0] === sign).length.toLocaleString("en");
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const fill = ({ target }) => {
    if (target.children.length > 1) return;
    const shown = el("pre", { class: "diff" });
    for (const line of lines) shown.append(el("div", { class: kinds[line[0]] }, line));
    target.append(shown);
  };
  const sizes = [el("span", { class: "plus" }, `+${tally("+")}`), el("span", { class: "minus" }, `−${tally("-")}`)];
  const module = state.modules.find((each) => each.path === path);
  return el("details", { style: tint(module), ontoggle: fill }, el("summary", null, el("code", { class: "path" }, path), sizes));
}
