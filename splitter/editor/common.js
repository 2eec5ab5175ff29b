// What the page's scripts share. The server holds the plan and its history; the page holds only the selection.

const HUES = [212, 28, 152, 330, 262, 48, 188, 4, 96, 292];
const $ = (id) => document.getElementById(id);

let state = null;
const units = new Map(); // id -> the unit, with its `module`
const selection = new Set();
let cursor = null; // the id of the unit that the keys act on
const colours = new Map(); // path -> colour, which a module keeps while others come and go

// Builds an element. Strings among the children become text, never markup.
function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// A message in which `backticks` mark code.
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", null, part) : part));
}

function sentence(text) {
  return /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function tint(module) {
  if (!module || module.old) return "--c:var(--stays)";
  if (!colours.has(module.path)) {
    const number = new Set(colours.values()).size;
    colours.set(module.path, `hsl(${HUES[number % 10]} 62% ${[54, 42, 66][Math.floor(number / 10) % 3]}%)`);
  }
  return `--c:${colours.get(module.path)}`;
}

function moduleAt(path) {
  return state.modules.find((module) => module.path === path) ?? state.modules.at(-1);
}

function moduleLabel(module) {
  return el("span", { class: "module-label", style: tint(module) }, module.name);
}

function sizeBar(module) {
  const most = state.limit ?? Math.max(1, ...state.modules.map((each) => each.lines));
  const fill = el("i", { style: `width:${Math.min(100, (100 * module.lines) / most)}%` });
  return el("div", { class: module.over ? "meter over" : "meter", style: tint(module) }, fill);
}

function sizeText(module) {
  const text = module.lines.toLocaleString("en") + (state.limit ? ` / ${state.limit.toLocaleString("en")}` : "");
  return el("span", { class: module.over ? "size over" : "size", title: "Lines" }, module.over && "▲ ", text);
}

let queue = Promise.resolve();
let waiting = 0;

// Sends one request after those before it, and shows the state that comes back.
function ask(action, fields = {}) {
  document.body.setAttribute("aria-busy", ++waiting > 0);
  queue = queue.then(async () => {
    let reply;
    try {
      const split = Number(location.hash.slice(1)) || 0;
      const body = JSON.stringify({ action, split, ...fields });
      reply = await (await fetch(`/api${location.search}`, { method: "POST", body })).json();
    } catch {
      reply = { error: "splitter is no longer running. Start `splitter edit` again, and open the address it prints." };
    }
    if (reply.state) show(reply.state);
    document.body.setAttribute("aria-busy", --waiting > 0);
    return reply;
  });
  return queue;
}

function say(kind, ...content) {
  $("message").className = kind;
  $("message").replaceChildren(...content.flat(2).filter(Boolean));
}

// Makes an edit, and says what it did and cost. Returns the refusal, if there is one.
async function edit(action, fields) {
  const before = state;
  const { error } = await ask(action, fields);
  if (error) {
    const mayWaive = action !== "rename" && state.risks.some((risk) => risk.action && !risk.allowed);
    const hint = mayWaive && el("button", { class: "quiet", onclick: () => openTab("Risks") }, "Allowing a risk may help.");
    say("refused", el("b", null, "That can't be done. "), prose(sentence(error)), hint);
  } else if (state.revision !== before.revision) {
    const done = action === "undo" ? `Undone: ${state.next}` : state.last;
    const along = action === "undo" ? [] : state.cameAlong;
    const more = along.length > 3 && ` Others came along with those, for ${count(along.length - 3, "more reason")}.`;
    say("done", el("b", null, prose(`${done}. `)), prose(along.slice(0, 3).join(" ")), more, costs(before));
  }
  return error;
}

function costs(before) {
  const measures = {
    "Late imports": (each) => each.late.filter((late) => !late.free).length,
    "Files over the limit": (each) => each.modules.filter((module) => module.over).length,
  };
  return Object.entries(measures).map(([name, measure]) => {
    const [was, is] = [measure(before), measure(state)];
    return was !== is && el("span", { class: is > was ? "cost worse" : "cost better" }, `${name}: ${was} → ${is}`);
  });
}
