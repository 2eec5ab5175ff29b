// Shows each new state, and connects the toolbar and the keys.

let renaming = null; // the module whose new name is awaited, so that it keeps its colour

function show(next) {
  const places = new Map([...units].map(([id, unit]) => [id, unit.module.path]));
  const isOtherFile = state?.split !== next.split;
  const renamed = renaming && next.modules[state.modules.findIndex((module) => module.path === renaming.path)];
  if (renamed) colours.set(renamed.path, colours.get(renaming.path));
  state = next;
  units.clear();
  for (const module of state.modules) for (const unit of module.units) units.set(unit.id, { ...unit, module });
  for (const id of selection) if (isOtherFile || !units.has(id)) selection.delete(id);
  drawHeader();
  drawBanners();
  drawBoard();
  drawSidebar();
  if (!isOtherFile && !renamed) flash([...units.keys()].filter((id) => places.get(id) !== units.get(id).module.path));
}

function drawHeader() {
  const source = state.sources[state.split];
  document.title = `${state.saved ? "" : "• "}${source} – splitter`;
  $("source").textContent = source;
  $("source").hidden = state.sources.length > 1;
  $("sources").hidden = state.sources.length === 1;
  $("sources").replaceChildren(...state.sources.map((each, at) => el("option", { selected: at === state.split }, each)));
  $("headline").textContent = state.headline;
  $("headline").classList.toggle("over", state.modules.some((module) => module.over));
  for (const [id, title] of [["undo", state.last], ["redo", state.next]]) {
    Object.assign($(id), { disabled: !title, title: title.replaceAll("`", "") });
  }
  Object.assign($("save"), { disabled: state.saved, textContent: state.saved ? "Saved" : "Save" });
}

function drawBanners() {
  const banner = (text, ...buttons) => el("div", { class: "warnings bar" }, el("span", null, prose(text)), ...buttons);
  const banners = [];
  if (state.problem) banners.push(banner(`As it stands, this plan can't be applied. ${state.problem}`));
  if (state.stale.length) {
    const reload = state.saved ? "Load it" : "Load it, and drop my edits";
    banners.push(
      banner(
        `${state.stale.join(" and ")} changed on disk after this page read it.`,
        !state.saved && el("button", { onclick: download }, "Download my version"),
        el("button", { onclick: reloadFromDisk }, reload),
      ),
    );
  }
  $("banners").replaceChildren(...banners);
}

async function reloadFromDisk() {
  selection.clear();
  const { error } = await ask("reload");
  say(error ? "refused" : "done", prose(error ? sentence(error) : `Loaded ${state.plan} afresh.`));
}

async function download() {
  const { result, error } = await ask("text");
  if (error) return say("refused", prose(sentence(error)));
  el("a", { href: URL.createObjectURL(new Blob([result])), download: state.plan }).click();
}

async function save() {
  const { error } = await ask("save");
  const next = state.plan === "splitter-plan.toml" ? "splitter apply" : `splitter apply ${state.plan}`;
  if (error) say("refused", el("b", null, "Not saved. "), prose(sentence(error)));
  else say("done", el("b", null, `Saved ${state.plan}. `), prose(`Next: \`${next} --dry-run\`.`));
}

function withFocusedModule(act) {
  const card = document.activeElement.closest(".card");
  const module = card ? moduleAt(card.dataset.path) : units.get(cursor)?.module;
  if (module && !module.old) act(module);
}

const COMMANDS = {
  "Control+z": () => edit("undo"),
  "Control+Shift+z": () => edit("redo"),
  "Control+y": () => edit("redo"),
  "Control+s": save,
  "/": () => $("query").select(),
  "?": () => $("help").showModal(),
  m: openMover,
  n: () => openNamer(null, [...selection]),
  r: () => withFocusedModule(openNamer),
  f2: () => withFocusedModule(openNamer),
  j: () => withFocusedModule(openMerger),
  p: openPicture,
  d: openDiff,
  escape: () => selectAll([]),
};

document.addEventListener("keydown", (event) => {
  const modifiers = event.ctrlKey || event.metaKey ? `Control+${event.shiftKey ? "Shift+" : ""}` : "";
  const key = modifiers + event.key.toLowerCase();
  const isTyping = event.target.matches("input:not([type=checkbox]), select") && key !== "Control+s";
  if (!state || !Object.hasOwn(COMMANDS, key) || event.altKey || isTyping || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  COMMANDS[key]();
});

$("query").oninput = () => {
  filterRows();
  const found = visibleIds($("board"));
  const names = found.length === 1 ? "1 name matches. Enter selects it." : `${found.length} names match. Enter selects them.`;
  say("", $("query").value.trim() && (found.length ? names : "No name matches."));
  rows.get(found[0])?.scrollIntoView({ block: "nearest" });
};
$("query").onkeydown = (event) => {
  const found = visibleIds($("board"));
  if (!["Enter", "ArrowDown"].includes(event.key) || !found.length) return;
  event.preventDefault();
  selectAll(event.key === "Enter" && $("query").value.trim() ? found : [found[0]]);
  revealCursor();
};
$("sources").onchange = () => (location.hash = $("sources").selectedIndex);
$("undo").onclick = COMMANDS["Control+z"];
$("redo").onclick = COMMANDS["Control+y"];
$("save").onclick = save;
$("show-picture").onclick = openPicture;
$("show-diff").onclick = openDiff;
$("show-help").onclick = COMMANDS["?"];

async function refresh() {
  const { error } = await ask("show");
  if (error) say("refused", prose(error));
}
window.addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
