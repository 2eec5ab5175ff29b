// The sidebar: the chosen definition, late imports, risks and notes.

const MOST_LINKS = 24;
const MOST_CODE_LINES = 1500;
const TOKENS = /(#.*)|("""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\b(def|class|return|if|elif|else|for|while|in|not|and|or|is|import|from|as|with|try|except|finally|raise|yield|lambda|async|await|pass|assert|del|global|None|True|False)\b/g;
const TABS = {
  Definition: { draw: definitionPanel },
  "Late imports": { draw: latePanel, size: () => state.late.filter((late) => !late.free).length },
  Risks: { draw: risksPanel, size: openRisks },
  Notes: { draw: notesPanel, size: () => state.warnings.length },
};
let tab = "Definition";
let drawing = 0;

function openTab(name) {
  tab = name;
  drawSidebar();
}

async function drawSidebar() {
  const turn = ++drawing;
  const buttons = Object.entries(TABS).map(([name, { size }]) => {
    const properties = { id: `tab-${name.split(" ")[0]}`, role: "tab", "aria-selected": String(name === tab) };
    const badge = size?.() > 0 && el("span", { class: "badge" }, String(size()));
    return el("button", { ...properties, onclick: () => openTab(name) }, name, badge);
  });
  replaceKeepingFocus($("tabs"), buttons);
  const content = await TABS[tab].draw(turn);
  if (turn === drawing) replaceKeepingFocus($("panel"), content.flat().filter(Boolean));
}

function replaceKeepingFocus(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...children);
  if (focused) $(focused)?.focus();
}

function faint(...content) {
  return el("p", { class: "reason" }, ...content);
}

function welcomePanel() {
  return [
    el("h3", null, "Make the layout yours"),
    el("p", null, "Drag definitions between modules, or select some and press ", el("kbd", null, "M"), "."),
    el("p", null, "Click a module's name to rename it. Drag one module onto another to merge them."),
    faint("The planner answers each edit: it brings along what must come, and refuses what would break."),
    faint("Saving writes only the plan. Your code changes when you run ", el("code", null, "splitter apply"), "."),
  ];
}

async function definitionPanel(turn) {
  if (!selection.size) return welcomePanel();
  const chosen = [...selection].map((id) => units.get(id));
  const actions = el(
    "div",
    { class: "actions" },
    el("button", { onclick: openMover }, "Move to… ", el("kbd", null, "M")),
    el("button", { onclick: () => openNamer(null, [...selection]) }, "New module… ", el("kbd", null, "N")),
  );
  if (chosen.length > 1) {
    const lines = chosen.reduce((sum, unit) => sum + unit.lines, 0);
    const title = `${count(chosen.length, "definition")}, ${count(lines, "line")}`;
    return [el("h3", null, title), actions, links("", [...selection])];
  }
  // While an arrow key is held, only the last definition is worth asking for.
  await queue;
  const [unit] = chosen;
  const details = turn === drawing && (await ask("details", { units: [unit.id] })).result?.[0];
  if (!details) return [];
  const why = details.why ? `It ${details.why}.` : !unit.module.old && unit.module.reason && `Why this module: ${unit.module.reason}`;
  return [
    el("h3", null, el("code", null, unit.name)),
    faint(`${sentence(unit.kind + " ")}at line ${details.line.toLocaleString("en")}, ${count(unit.lines, "line")}, in `, moduleLabel(unit.module)),
    why && el("p", { id: "why" }, prose(sentence(why))),
    actions,
    links("Only works beside", details.tiedTo),
    links("Uses", details.uses),
    links("Used by", details.usedBy),
    codeView(details),
  ];
}

function links(title, ids) {
  const known = ids.filter((id) => units.has(id));
  if (!known.length) return null;
  const chips = known.slice(0, MOST_LINKS).map((id) => unitChip(units.get(id)));
  const more = known.length > MOST_LINKS && el("span", { class: "reason" }, `and ${known.length - MOST_LINKS} more`);
  const all = () => selectAll([...new Set([...selection, ...known])]);
  const heading = title && el("h4", null, title, el("button", { class: "quiet", onclick: all }, "Select too"));
  return el("div", null, heading, el("div", { class: "chips" }, chips, more));
}

function unitChip(unit) {
  const go = () => {
    select(unit.id);
    revealCursor();
  };
  return el("button", { class: "module-label", style: tint(unit.module), title: unit.module.name, onclick: go }, unit.name);
}

function codeView({ code, firstLine }) {
  const text = code.slice(0, MOST_CODE_LINES).join("\n");
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(TOKENS)) {
    const kind = found[1] ? "comment" : found[2] ? "string" : "keyword";
    parts.push(text.slice(end, found.index), el("span", { class: kind }, found[0]));
    end = found.index + found[0].length;
  }
  const numbers = code.slice(0, MOST_CODE_LINES).map((_, at) => firstLine + at);
  const rest = code.length > MOST_CODE_LINES && `\n… and ${count(code.length - MOST_CODE_LINES, "more line")}`;
  return el(
    "div",
    { class: "code", tabindex: 0 },
    el("pre", { class: "numbers", "aria-hidden": "true" }, numbers.join("\n")),
    el("pre", { id: "code" }, parts, text.slice(end), rest),
  );
}

function latePanel() {
  const byName = new Map([...units.values()].map((unit) => [unit.name, unit]));
  const item = (late) =>
    el(
      "div",
      { class: "item" },
      el("div", null, moduleLabel(moduleAt(late.in)), " needs ", byName.has(late.name) ? unitChip(byName.get(late.name)) : el("code", null, late.name)),
      faint(prose(sentence(`${late.cost}.`))),
    );
  const [free, paid] = [true, false].map((isFree) => state.late.filter((late) => late.free === isFree));
  const advice = "Where two modules need each other, one of them imports late. Put the two definitions together to avoid it.";
  return [
    faint(paid.length ? advice : "Every import that runs stands at the top of its module."),
    paid.map(item),
    free.length > 0 && el("h4", null, "Only for type checkers"),
    free.map(item),
  ];
}

function toggle(id, label, isOn, isDisabled, change) {
  const properties = { id, type: "checkbox", role: "switch", checked: isOn, disabled: isDisabled };
  return el("label", { class: "switch" }, label, el("input", { ...properties, onchange: (event) => change(event.target.checked) }));
}

// Those of one kind and one precaution count once, as in the plan's summary.
function openRisks() {
  return new Set(state.risks.filter((risk) => !risk.allowed).map((risk) => `${risk.kind} ${risk.action}`)).size;
}

function risksPanel() {
  const inOrder = [...state.risks].sort((a, b) => (a.place + a.waiver).localeCompare(b.place + b.waiver, "en", { numeric: true }));
  const item = (risk, at) => {
    const cost = risk.lines ? ` (${count(risk.lines, "line")})` : "";
    const action = risk.action && !risk.allowed ? `, so ${risk.action}${cost}` : "";
    const label = risk.bySettings ? "Allowed by the settings" : "Allow";
    const allow = (on) => edit("allow", { waiver: risk.waiver, on });
    return el(
      "div",
      { class: risk.allowed ? "item allowed" : "item" },
      el("div", { class: "bar" }, el("span", null, el("span", { class: "tag" }, risk.kind), " ", risk.place.replace(`${state.sources[state.split]}:`, "line ")), toggle(`risk-${at}`, label, risk.allowed, risk.bySettings, allow)),
      el("p", null, prose(sentence(`${risk.cause}${action}.`))),
    );
  };
  const advice = "splitter takes care where it can't read what code does. Allow a risk if you know it is harmless, and check the result with `splitter apply --run`.";
  return [faint(prose(state.risks.length ? advice : "This layout needs no precautions.")), inOrder.map(item)];
}

function notesPanel() {
  const tidy = toggle("tidy", "Tidy: the old path keeps only public and used names", state.tidy, false, (on) => edit("tidy", { on }));
  return [
    state.warnings.map((text) => el("p", { class: "warnings" }, prose(text))),
    el("div", { class: "item" }, tidy, state.dropped.length > 0 && faint(`Dropped: ${state.dropped.join(", ")}`)),
    state.notes.map((text) => el("p", { class: "item" }, prose(text))),
  ];
}
