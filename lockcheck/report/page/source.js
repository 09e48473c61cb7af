"use strict";
// Elements from text, and C source with colours. Nothing here parses a string as HTML.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

// A message, with its `quoted` names as code.
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

const KEYWORDS = new Set(
  `bool break case char const continue default do double else enum extern float for goto if inline int long return
   short signed sizeof static struct switch typedef typeof union unsigned void volatile while`.split(/\s+/),
);
const TOKEN = /\/\/.*|\/\*.*?(?:\*\/|$)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^\s*#\s*\w+|\w+/gsu;
// Control characters and direction overrides could hide or reorder the code around them.
const INVISIBLE = /[^\P{C}\t]/u;

function tokenClass(token, rest) {
  if (token.startsWith("/")) return "comment";
  if (/^["']/.test(token)) return "string";
  if (KEYWORDS.has(token) || token.includes("#")) return "keyword";
  if (/^(\d|[A-Z_][A-Z\d_]+$)/.test(token)) return "constant";
  return rest.startsWith("(") ? "call" : "";
}

// The class of each UTF-16 unit of a line, and whether a comment is still open after it.
function classify(text, inComment) {
  const classes = new Array(text.length).fill("");
  TOKEN.lastIndex = 0;
  if (inComment) {
    const close = text.indexOf("*/");
    if (close < 0) return [classes.fill("comment"), true];
    classes.fill("comment", 0, (TOKEN.lastIndex = close + 2));
  }
  let open = false;
  for (let match; (match = TOKEN.exec(text)); ) {
    classes.fill(tokenClass(match[0], text.slice(TOKEN.lastIndex)), match.index, TOKEN.lastIndex);
    open = match[0].startsWith("/*") && !match[0].slice(2).endsWith("*/");
  }
  return [classes, open];
}

// Columns count code points from 1; those from `start` up to `end` are marked.
function colouredLine(text, classes, start, end) {
  const runs = [];
  let unit = 0;
  Array.from(text).forEach((character, index) => {
    const hidden = INVISIBLE.test(character);
    const marked = index + 1 >= start && index + 1 < end;
    const look = `${hidden ? "control" : classes[unit]}${marked ? " marked" : ""}`;
    const shown = hidden ? `\\u{${character.codePointAt(0).toString(16)}}` : character;
    unit += character.length;
    if (runs.length && runs.at(-1)[0] === look) runs.at(-1)[1] += shown;
    else runs.push([look, shown]);
  });
  return runs.map(([look, shown]) => (look ? element("span", { class: look }, shown) : shown));
}

// The unbroken run of known lines around the current step, with a remark under each step in it.
function excerpt(lines, steps, current) {
  const step = steps[current];
  let first = step.line;
  let last = step.line;
  while (first - 1 in lines && step.line - first < 80) first--;
  while (last + 1 in lines && last - step.line < 80) last++;
  while (last > step.end_line && !lines[last]) last--;
  const texts = Array.from({ length: last - first + 1 }, (_, index) => lines[first + index] ?? "");
  let inComment = texts.join("\n").match(/\/\*|\*\//)?.[0] === "*/";
  return texts.map((text, index) => {
    const number = first + index;
    const lit = number >= step.line && number <= step.end_line;
    const start = number === step.line ? step.column : text.search(/\S|$/) + 1;
    const end = !lit ? 0 : number === step.end_line ? step.end_column : Infinity;
    let classes;
    [classes, inComment] = classify(text, inComment);
    const line = element(
      "div",
      { class: lit ? "line lit" : "line" },
      element("span", { class: "gutter" }, String(number)),
      element("span", { class: "text" }, colouredLine(text, classes, start, end)),
    );
    const remarks = steps.map(
      (other, at) =>
        other.path === step.path &&
        Math.min(other.end_line, other.line + 3) === number &&
        element("div", { class: "remark", "aria-current": at === current }, stepLabel(other, at)),
    );
    return [line, ...remarks];
  });
}

function stepLabel(step, at) {
  return [element("span", { class: "number" }, String(at + 1)), element("span", {}, prose(step.message))];
}
