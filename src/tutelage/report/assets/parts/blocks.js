// The small things that every view is built from.

const quiet = (...text) => html("p", { class: "quiet" }, text);
const empty = (...text) => html("p", { class: "empty" }, text);
const notice = (...text) => html("p", { class: "notice" }, text);
const unseen = (text) => html("span", { class: "unseen" }, text);
const pair = (...sections) => html("div", { class: "pair" }, sections);
const section = (id, heading, ...content) =>
  html("section", { id }, html("h2", {}, heading), content);

/** A name wraps and is never cut, since two may differ only at the end. */
const link = (href, text) => html("a", { href, dir: "auto" }, text);
const button = (id, text, onclick, more = {}) =>
  html("button", { id, type: "button", onclick, ...more }, text);

const learnerLink = (id, skill) => link(elsewhere("learner", { learner: id, skill }), id);
const topicLink = (course, topic) =>
  link(elsewhere("model", { skill: course.topics[topic] }), course.titles[topic]);

/** Each entry is a name, a value and perhaps a style. */
function tiles(...entries) {
  const tile = ([name, value, style]) =>
    html("div", { class: style }, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { id: "tiles", class: "tiles" }, entries.filter(Boolean).map(tile));
}

/** Each part is a style and its share of the width. */
const bar = (...parts) =>
  html(
    "span",
    { class: "bar", "aria-hidden": true },
    parts.map(([style, share]) => html("i", { class: style, style: { width: `${100 * share}%` } })),
  );

/** The first few of some entries, with the rest a click away. */
function firstFew(entries, few = 3) {
  const lines = (some) =>
    html(
      "ul",
      {},
      some.map((entry) => html("li", {}, entry)),
    );
  if (entries.length <= few + 1) return lines(entries);
  const more = html("summary", {}, `and ${number(entries.length - few)} more`);
  return [
    lines(entries.slice(0, few)),
    html("details", { class: "more" }, more, lines(entries.slice(few))),
  ];
}

const rules = (course) =>
  html(
    "dl",
    { id: "rules", class: "rules" },
    course.rules.map(([term, text]) => html("div", {}, html("dt", {}, term), html("dd", {}, text))),
  );
