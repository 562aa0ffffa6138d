// The list of applicants and each one's page. All text arrives formatted, and enters the page as text nodes.
"use strict";

const PAGE_SIZE = 20;
const byId = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS(byId("hatch").namespaceURI, tag), attributes, children);

// Data is gzipped JSON. Pages come in blocks, so that opening the report unpacks only the list.
const unpacked = new Map();
function unpack(id) {
  if (!unpacked.has(id)) {
    const text = atob(byId(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(id, new Response(stream).json());
  }
  return unpacked.get(id);
}

const address = (id) => `#applicant=${encodeURIComponent(id)}`;
const badge = (data, status) => html("span", { class: `status ${status}` }, data.headings[status]);
const bullets = (lines) => html("ul", {}, lines.map((line) => html("li", {}, line)));
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));
const note = (text) => text && html("p", { class: "note" }, withCode(text));

function table(label, classes, header, bodies) {
  const head = header.map(([text, kind]) => html("th", { scope: "col", class: kind }, text));
  const grid = html("table", { class: classes }, html("thead", {}, html("tr", {}, head)), bodies);
  return html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, grid);
}

class List {
  constructor(data) {
    this.data = data;
    this.order = data.ids.map((_, index) => index);
    this.columns = [data.ids, data.statuses, data.scores, data.costs, ...data.groups];
    byId("search").addEventListener("input", () => this.filter());
    byId("status").addEventListener("change", () => this.filter());
    byId("previous").addEventListener("click", () => this.turn(-1));
    byId("next").addEventListener("click", () => this.turn(1));
    this.headers = [...document.querySelectorAll("#list th")];
    this.headers.forEach((header, column) => header.addEventListener("click", () => this.sort(column)));
    this.filter();
  }

  sort(column) {
    const sign = this.headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const cells = this.columns[column];
    const numeric = cells.every((cell) => cell === "" || !Number.isNaN(Number(cell)));
    const natural = (cell) => cell.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));
    const keys = cells.map(numeric ? Number : natural);
    const compare = (a, b) => (a < b ? -1 : Number(a > b));
    const blank = (index) => Number(cells[index] === "");
    this.order.sort((a, b) => blank(a) - blank(b) || sign * compare(keys[a], keys[b]) || a - b);
    this.filter();
  }

  filter() {
    const { ids, statuses, groups, denied } = this.data;
    const query = byId("search").value.trim().toLowerCase();
    const status = byId("status").value;
    const wanted = (index) =>
      status === "all" || statuses[index] === status || (status === "denied" && denied.includes(statuses[index]));
    const matches = (index) => [ids, ...groups].some((cells) => cells[index].toLowerCase().includes(query));
    const found = query ? this.order.filter(matches) : this.order;
    this.shown = found.filter(wanted);
    this.elsewhere = query ? found.length - this.shown.length : 0;
    const exact = query ? this.shown.findIndex((index) => ids[index].toLowerCase() === query) : -1;
    if (exact > 0) this.shown.unshift(...this.shown.splice(exact, 1));
    this.first = 0;
    this.turn(0);
  }

  turn(pages) {
    const { data, shown } = this;
    this.first += pages * PAGE_SIZE;
    const rows = shown.slice(this.first, this.first + PAGE_SIZE).map((index) =>
      html("tr", {},
        html("td", {}, html("a", { href: address(data.ids[index]) }, data.ids[index] || "(blank)")),
        html("td", {}, badge(data, data.statuses[index])),
        [data.scores, data.costs].map((cells) => html("td", { class: "n" }, cells[index])),
        data.groups.map((cells) => html("td", { class: "wide" }, cells[index]))));
    document.querySelector("#list tbody").replaceChildren(...rows);
    const [from, to, of, more] = [this.first + 1, this.first + rows.length, shown.length, this.elsewhere]
      .map((count) => count.toLocaleString("en"));
    byId("count").textContent = (rows.length ? `Showing ${from} to ${to} of ${of}.` : "No applicant matches.")
      + (this.elsewhere ? ` ${more} with another outcome also match.` : "");
    byId("previous").disabled = this.first === 0;
    byId("next").disabled = this.first + PAGE_SIZE >= shown.length;
  }
}

// A line from today's score to where each option, or the best allowed action, takes it.
function scorePicture(data, status, score, page) {
  const lines = (page.options ?? []).map((option, i) => [`Option ${i + 1}`, option.score]).slice(0, 8);
  if (page.best) lines.push(["Best within reach", page.best]);
  if (status === "none_found") lines.push(["Not known", null]);
  const values = [score, data.cutoff, ...lines.map(([, end]) => end ?? score)].map(Number);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const at = (value) => (high > low ? 17 + (66 * (Number(value) - low)) / (high - low) : 50);
  const [today, cutoff, bottom] = [at(score), at(data.cutoff), 34 + 34 * Math.max(lines.length, 1)];
  const text = (x, y, anchor, words, more = {}) => svg("text", { x: `${x}%`, y, "text-anchor": anchor, ...more }, words);
  const rising = data.sign > 0;
  const marks = lines.map(([name, end], i) => {
    const [x, y] = [end === null ? cutoff : at(end), 54 + 34 * i];
    return [
      svg("line", { class: `trace ${status}`, x1: `${today}%`, x2: `${x}%`, y1: y, y2: y }),
      end !== null && svg("circle", { class: status, cx: `${x}%`, cy: y, r: 5 }),
      text(today, y - 8, rising ? "start" : "end", name, { dx: rising ? 6 : -6 }),
      text(x, y + 4, rising ? "start" : "end", end ?? "?", { dx: rising ? 10 : -10, class: "strong" }),
    ];
  });
  const label = `The ${data.quantity} is ${score} today, and the cut-off is ${data.cutoff}.`;
  return html("figure", { class: "flush" }, svg("svg", { height: bottom + 22, role: "img", "aria-label": label },
    svg("rect", { class: "zone", x: `${rising ? cutoff : 0}%`, width: `${rising ? 100 - cutoff : cutoff}%`, y: 22, height: bottom - 22 }),
    text(rising ? 100 : 0, 36, rising ? "end" : "start", "Passes", { dx: rising ? -8 : 8 }),
    svg("line", { class: "rule", x1: `${cutoff}%`, x2: `${cutoff}%`, y1: 20, y2: bottom }),
    text(cutoff, 14, "middle", `Cut-off ${data.cutoff}`, { class: "strong" }),
    svg("line", { class: "axis", x1: `${today}%`, x2: `${today}%`, y1: 34, y2: bottom + 4 }),
    text(today, bottom + 18, "middle", `Today ${score}`, { class: "strong" }),
    marks));
}

function flipset(data, page) {
  const totals = [["Time", "time"], ["Cost", "cost"], [data.title, "score"], ["Margin", "margin"]]
    .filter(([, key]) => key in page.options[0]);
  const bodies = page.options.map((option, number) =>
    html("tbody", {},
      option.lines.map(([label, now, required, effect], line) =>
        html("tr", { class: effect ? "effect" : "" },
          html("td", {}, !line && number + 1),
          html("td", { class: "name" }, label, effect && " (effect)"),
          html("td", { class: "value" }, now),
          html("td", { class: "value required" }, required),
          totals.map(([, key]) => html("td", { class: "n wide" }, !line && option[key])))),
      html("tr", { class: "narrow" }, html("td", {}), html("td", { colspan: 3, class: "note" },
        totals.map(([name, key]) => `${name}\u00a0${option[key]}`).join(" \u00b7 ")))));
  const header = [["Option", ""], ["Feature", ""], ["Now", "n"], ["Required", "n"],
    ...totals.map(([name]) => [name, "n wide"])];
  const effects = page.options.some((option) => option.lines.some((line) => line[3]));
  return [
    html("h3", {}, "Flipset: the ways to be approved"),
    table("Ways to be approved", "options", header, bodies),
    note(page.standing + (effects ? " An effect follows from the actions above it, and costs nothing." : "")),
  ];
}

function reasons(data, page) {
  const rows = (page.reasons ?? []).map(([label, value, points, fixed]) =>
    html("tr", {},
      html("td", { class: "name" }, label, " ", fixed && html("span", { class: "tag" }, "cannot be acted on")),
      html("td", { class: "value" }, value),
      html("td", { class: "n" }, points)));
  const header = [["Reason", ""], ["Value", "n"], ["Score lost", "n"]];
  return [
    html("h3", {}, "Principal reasons for the denial"),
    page.knock_outs && bullets(page.knock_outs.map((rule) => `Fails the knock-out rule ${rule}`)),
    rows.length > 0 && table("Principal reasons", "", header, html("tbody", {}, rows)),
    note(page.reasons ? data.method : !page.score_passes && data.no_reasons),
  ];
}

async function applicantPage(data, index) {
  const status = data.statuses[index];
  const block = `pages-${Math.floor(index / data.block)}`;
  const page = byId(block) ? (await unpack(block))[index % data.block] : { absent: true };
  const score = data.scores[index];
  const denied = data.denied.includes(status);
  const groups = data.group_names.map((name, k) => `${name}: ${data.groups[k][index]}`);
  const section = (title, lines) => lines?.length > 0 && [html("h3", {}, title), bullets(lines)];
  return [
    html("p", { class: "screen" }, html("a", { href: "#applicants" }, "\u2190 Back to the list")),
    html("h1", { tabindex: -1 }, `Applicant ${data.ids[index]}`),
    html("p", { class: "note" }, groups.join(" \u00b7 ")),
    html("div", { class: `callout ${status}` },
      html("p", {}, badge(data, status)),
      html("p", {}, data.meanings[status]),
      (page.facts ?? []).map((fact) => html("p", {}, fact))),
    score && [
      html("p", {}, `The ${data.quantity} is ${score} today. Approval needs ${data.requirement}.`),
      scorePicture(data, status, score, page),
    ],
    page.absent && status !== "approved" && note(data.no_page),
    page.options && flipset(data, page),
    page.verdict && [html("h3", {}, "Why there is no recourse"), html("p", {}, page.verdict)],
    section("What blocks, taken together", page.blocks),
    section("What would help: any one of these", page.helps),
    section("What would help, but cannot be acted on", page.fixed),
    section("The best allowed action", page.best_action),
    status === "infeasible" && !page.verdict && !page.absent && note(data.no_explanation),
    denied && score && !page.absent && reasons(data, page),
  ];
}

async function start() {
  const data = await unpack("list-data");
  new List(data);
  const [view, overview] = [byId("applicant"), byId("overview")];
  let opened = null;
  async function route() {
    const hash = location.hash;
    const index = data.ids.indexOf(new URLSearchParams(hash.slice(1)).get("applicant"));
    const open = index >= 0;
    const content = open ? await applicantPage(data, index) : [];
    if (hash !== location.hash) return;
    view.replaceChildren(html("div", {}, ...content));
    [view.hidden, overview.hidden] = [!open, open];
    if (open) {
      scrollTo(0, 0);
      view.querySelector("h1").focus({ preventScroll: true });
    } else if (opened) {
      byId(hash.slice(1))?.scrollIntoView();
      if (hash === "#applicants" || !hash) overview.querySelector(`#list a[href="${opened}"]`)?.focus();
    }
    opened = open ? address(data.ids[index]) : null;
  }
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && opened) location.hash = "applicants";
  });
  await route();
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
start();
