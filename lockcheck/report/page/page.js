// The page: tabs, the filtered list, and what is shown for its chosen row. The address after `#` is the whole state.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SEVERITIES = ["error", "warning", "note"];
const STEP_KEYS = ["path", "line", "column", "end_line", "end_column", "function", "message"];
// Rows are made a page at a time, so that thousands of findings cost no more than a few.
const PAGE = 200;

const findings = data.findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
const byFingerprint = new Map(findings.map((finding) => [finding.fingerprint, finding]));
const TABS = new Map([
  ["findings", { title: "Findings", all: findings, row: findingRow, detail: findingDetail }],
  ["machines", { title: "State machines", all: data.machines, row: machineRow, detail: machineDetail }],
  ["cycles", { title: "Lock cycles", all: data.cycles, row: cycleRow, detail: cycleDetail }],
  ["skipped", { title: "Skipped", all: data.skipped, row: skippedRow, detail: skippedDetail }],
  ["unread", { title: "Not read", all: data.unread, row: unreadRow, detail: unreadDetail }],
]);
for (const [name, { all }] of TABS) {
  all.forEach((item, index) => (item.address = `#${name}/${name === "findings" ? item.fingerprint : index}`));
}

const view = { tab: null, items: [], rows: 0, chosen: null, move: null };

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const place = (item) => element("span", { class: "place" }, `${item.path}:${item.line}`);
const code = (text) => element("code", {}, text);
const link = (item, ...text) => element("a", { href: item.address }, text);
const tag = ({ severity, rule }) => element("div", { class: `tag ${severity}` }, `${severity} \u00b7 ${rule}`);
const ring = (cycle) => [...cycle.locks, cycle.locks[0]].join(" \u2192 ");

function table(headings, rows) {
  const row = (cell, cells) => element("tr", {}, cells.map((content) => element(cell, {}, content)));
  const body = rows.map((cells) => row("td", cells));
  return element("div", { class: "wide" }, element("table", {}, row("th", headings), body));
}

function picture(svg) {
  if (!svg) return element("p", { class: "help" }, prose(`Not drawn: ${data.undrawn}.`));
  const drawing = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const figure = element("figure", { click: () => figure.classList.toggle("zoomed") }, drawing);
  return figure;
}

function findingRow(finding) {
  return [tag(finding), element("p", {}, prose(finding.message)), place(finding)];
}

function findingDetail(finding) {
  const cycle = data.cycles.find((other) => other.fingerprint === finding.fingerprint);
  const machines = data.machines.filter((machine) => finding.fields.includes(machine.field));
  const links = machines.map((machine) => link(machine, "State machine of ", code(machine.field)));
  if (cycle) links.push(link(cycle, "Picture of this cycle"));
  const folded = (title, text) => text && element("details", {}, element("summary", {}, title), element("pre", {}, text));
  return [
    element("div", {}, tag(finding), element("h2", {}, prose(finding.message)), place(finding)),
    ...finding.open.map((fact) => element("p", { class: "help" }, element("b", {}, "Not shown: "), prose(fact))),
    ...finding.assumes.map((fact) => element("p", { class: "help" }, element("b", {}, "Assumes: "), prose(fact))),
    finding.help && element("p", { class: "help" }, element("b", {}, "Help: "), prose(finding.help)),
    links.length && element("div", { class: "links" }, links),
    traceViewer(finding),
    folded("Details", finding.details.join("\n")),
    folded(`About ${finding.rule}`, data.rules[finding.rule]),
  ];
}

function traceViewer(finding) {
  const steps = finding.trace.map((values) => Object.fromEntries(STEP_KEYS.map((key, at) => [key, values[at]])));
  steps[finding.primary].message ||= "reported here";
  const buttons = steps.map((step, at) => element("button", { class: "step", click: () => show(at) }, stepLabel(step, at)));
  const list = steps.map((step, at) => [
    step.function !== steps[at - 1]?.function && element("h3", {}, step.function),
    buttons[at],
  ]);
  const arrow = (id, label, by) =>
    element("button", { id, title: `${id} step (${label})`, "aria-label": `${id} step`, click: () => view.move(by) }, label);
  const [back, forth] = [arrow("previous", "\u2190", -1), arrow("next", "\u2192", 1)];
  const position = element("span", { id: "position" });
  const file = element("span", { class: "place" });
  const source = element("div", { id: "source", tabindex: 0 });
  let current = 0;

  function show(at) {
    current = Math.max(0, Math.min(at, steps.length - 1));
    const step = steps[current];
    buttons.forEach((button, index) => button.setAttribute("aria-current", index === current));
    back.disabled = current === 0;
    forth.disabled = current === steps.length - 1;
    position.textContent = `Step ${current + 1} of ${steps.length}`;
    file.textContent = `${step.path}:${step.line}`;
    source.replaceChildren(element("div", {}, excerpt(data.source[step.path], steps, current)));
    source.scrollTop = source.querySelector(".lit").offsetTop - source.clientHeight / 3;
    if (at) buttons[current].scrollIntoView({ block: "nearest" });
  }

  view.move = (by) => show(current + by);
  return element(
    "div",
    { class: "trace" },
    element("div", { class: "bar" }, position, back, forth),
    element("div", { class: "bar" }, file),
    element("div", { id: "steps" }, list),
    source,
  );
}

function machineRow(machine) {
  const reverts = machine.transitions.filter((transition) => transition.revert).length;
  const size = `${counted(machine.states.length, "state")}, ${counted(machine.transitions.length, "transition")}`;
  const alarm = reverts && element("span", { class: "error" }, `, ${counted(reverts, "revert")}`);
  return [element("b", {}, code(machine.field)), element("p", { class: "faint" }, size, alarm)];
}

function machineDetail(machine) {
  const related = findings.filter((finding) => finding.fields.includes(machine.field));
  const rows = machine.transitions.map((move) => [
    code(move.from),
    code(move.to),
    move.revert ? element("b", { class: "error" }, "revert") : move.exchange ? "exchange" : "store",
    [code(move.function), place(move)],
    move.locks.map((lock) => element("div", {}, code(lock))),
  ]);
  return [
    element("h2", {}, "State machine of ", code(machine.field)),
    picture(machine.svg),
    related.length && table(["Finding", ""], related.map((finding) => [tag(finding), link(finding, prose(finding.message))])),
    table(["From", "To", "By", "Function", "Locks held"], rows),
  ];
}

function cycleRow(cycle) {
  return [tag(byFingerprint.get(cycle.fingerprint)), code(ring(cycle))];
}

function cycleDetail(cycle) {
  const finding = byFingerprint.get(cycle.fingerprint);
  const witnesses = cycle.edges.flatMap((edge) => [
    element("h3", {}, code(edge.to), " is taken inside ", code(edge.from)),
    table(["Function", "Step", "Place"], edge.witness.map((note) => [code(note.function), prose(note.message), place(note)])),
  ]);
  return [
    element("div", {}, tag(finding), element("h2", {}, code(ring(cycle))), link(finding, "Step through it in the source")),
    picture(cycle.svg),
    ...witnesses,
  ];
}

function skippedRow(skipped) {
  return [element("b", {}, code(skipped.function || "the whole file")), element("span", { class: "place" }, skipped.path)];
}

function skippedDetail(skipped) {
  return [
    element("div", {}, skippedRow(skipped)),
    element("p", {}, prose(`Not analysed: ${skipped.reason}.`)),
    element("p", { class: "help" }, "This report says nothing about the locks in skipped code."),
  ];
}

function unreadRow(unread) {
  const name = unread.name && element("b", {}, code(unread.name));
  return [element("div", { class: "tag" }, unread.kind), name, element("span", { class: "place" }, unread.path)];
}

function unreadDetail(unread) {
  return [
    element("div", {}, unreadRow(unread)),
    element("p", {}, prose(`Not read: ${unread.reason}.`)),
    element("p", { class: "help" }, "This report says nothing about the locks in code that was not read."),
  ];
}

function notice({ level, title, text, tab, pack }) {
  return element(
    "div",
    { class: `notice ${level}`, role: level === "error" ? "alert" : "note" },
    element("b", {}, `${title}: `),
    element("span", {}, prose(text), " "),
    tab && element("a", { href: `#${tab}` }, "Show the list"),
    pack && element("details", {}, element("summary", {}, "The lines"), element("pre", {}, pack)),
  );
}

function foldersOf(path) {
  return [...path.matchAll(/\//g)].filter((slash) => slash.index).map((slash) => path.slice(0, slash.index + 1));
}

function fillFilter(id, everything, values, order) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const options = [...counts.keys()].sort(order).map((value) => new Option(`${value} (${counts.get(value)})`, value));
  byId(id).append(new Option(everything, ""), ...options);
}

function filtered() {
  const [severity, rule, folder, search] = ["severity", "rule", "folder", "search"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return findings.filter((finding) => {
    finding.words ??= [finding.message, finding.rule, finding.path, finding.function, ...finding.locks].join(" ").toLowerCase();
    return (
      (!severity || finding.severity === severity) &&
      (!rule || finding.rule === rule) &&
      finding.path.startsWith(folder) &&
      words.every((word) => finding.words.includes(word))
    );
  });
}

function fillList() {
  const { tab } = view;
  view.items = tab.all === findings ? filtered() : tab.all;
  view.rows = 0;
  byId("filters").hidden = tab.all !== findings;
  byId("count").textContent = `${view.items.length.toLocaleString("en")} of ${counted(findings.length, "finding")}`;
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  addRows(PAGE);
}

function addRows(upTo) {
  byId("more")?.remove();
  for (const item of view.items.slice(view.rows, upTo)) {
    byId("list").append(element("a", { class: "row", href: item.address }, view.tab.row(item)));
  }
  view.rows = Math.min(upTo, view.items.length);
  if (view.rows < view.items.length) {
    const text = `Show more (${(view.items.length - view.rows).toLocaleString("en")} left)`;
    byId("list").append(element("button", { id: "more", click: () => addRows(view.rows + PAGE) }, text));
  }
}

function choose(item) {
  const index = view.items.indexOf(item);
  if (index >= view.rows) addRows(index + PAGE);
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("list").children[index]?.setAttribute("aria-current", true);
  byId("list").children[index]?.scrollIntoView({ block: "nearest" });
  view.chosen = item;
  view.move = null;
  const caveat = view.tab.all === findings && data.notices.length ? " in what was checked; see the notices above" : "";
  const nothing = view.tab.all.length ? "No finding passes the filters." : `${view.tab.title}: none${caveat}.`;
  const parts = item ? view.tab.detail(item) : [element("p", { class: "empty" }, nothing)];
  byId("detail").replaceChildren(...parts.filter(Boolean));
  byId("detail").scrollTop = 0;
  view.move?.(0);
}

function route() {
  const name = location.hash.slice(1).split("/")[0];
  const tab = TABS.get(name) ?? TABS.get("findings");
  const wanted = tab.all.find((item) => item.address === location.hash);
  const filteredOut = wanted && tab.all === findings && !filtered().includes(wanted);
  if (filteredOut) for (const field of byId("filters").querySelectorAll("input, select")) field.value = "";
  if (tab !== view.tab || filteredOut) {
    view.tab = tab;
    for (const other of TABS.values()) other.link.setAttribute("aria-current", other === tab);
    fillList();
  }
  choose(wanted ?? view.items[0]);
}

function refilter() {
  fillList();
  choose(view.items.includes(view.chosen) ? view.chosen : view.items[0]);
  history.replaceState(null, "", view.chosen?.address ?? "#findings");
}

function onKey(event) {
  if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
  const row = { j: 1, k: -1 }[event.key];
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const item = row && view.items[view.items.indexOf(view.chosen) + row];
  if (item) {
    choose(item);
    history.replaceState(null, "", item.address);
  } else if (step && view.move) {
    event.preventDefault();
    view.move(step);
  }
}

byId("summary").textContent = data.summary;
byId("notices").append(...data.notices.map(notice));
for (const [name, tab] of TABS) {
  tab.link = element("a", { href: `#${name}` }, tab.title, element("span", {}, tab.all.length.toLocaleString("en")));
  byId("tabs").append(tab.link);
}
const gravestFirst = (a, b) => SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b);
fillFilter("severity", "All severities", findings.map((finding) => finding.severity), gravestFirst);
fillFilter("rule", "All rules", findings.map((finding) => finding.rule));
fillFilter("folder", "All folders", findings.flatMap((finding) => foldersOf(finding.path)));
byId("filters").addEventListener("input", refilter);
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
route();
