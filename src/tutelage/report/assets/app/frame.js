// What surrounds every view: the title, the tabs, the filters and the footer.

const tabs = (course) => [
  [undefined, "Class"],
  ["questions", `${capital(course.words.item)}s`],
  ["course", "Course"],
  ["model", "Model"],
  ...(source.live ? [["try", "Try it"]] : []),
];

function drawFrame(course, view) {
  const here = address().view === "learner" ? undefined : address().view;
  const tab = ([name, text]) =>
    html(
      "a",
      {
        id: `tab-${name ?? "class"}`,
        href: elsewhere(name),
        "aria-current": name === here ? "page" : undefined,
      },
      text,
    );
  const home =
    source.live && address().course
      ? link("#", "Tutelage · all courses")
      : source.live
        ? "A teaching engine"
        : "Class report";
  const tools = source.live && [
    course && button("refresh", "Refresh", () => act(() => source.forget())),
    source.calls.hasKey && button("forget-key", "Forget the key", () => act(() => changeKey(""))),
  ];
  show(
    "masthead",
    html(
      "div",
      {},
      html("p", { class: "eyebrow" }, home),
      html("h1", {}, html("bdi", {}, course?.title ?? "Tutelage")),
    ),
    html(
      "div",
      { class: "tools" },
      view.time && html("span", { class: "quiet small" }, `As of ${moment(view.time)}`),
      tools,
    ),
    course && html("nav", { "aria-label": "Views" }, tabs(course).map(tab)),
  );
  const name = view.title ?? (course && tabs(course).find(([key]) => key === here)?.[1]);
  document.title = visible([name, course?.title, "Tutelage"].filter(Boolean).join(" · "));
  show(
    "footer",
    "These are estimates from answers, not grades.",
    !source.live && " This file holds every learner in the report, whatever is filtered.",
  );
}

/** The filter that is being typed in stays in place, so that its caret and any composition survive. */
function drawFilters(filters = []) {
  const [fresh, box, typing] = [nodes(filters), byId("filters"), document.activeElement];
  const same = (node) =>
    node.lastChild?.id === typing.id &&
    typing.matches("input") &&
    node.lastChild.value === typing.value;
  const at = box.contains(typing) ? fresh.findIndex(same) : -1;
  box.className = fresh.length ? "filters" : "";
  if (at < 0) return box.replaceChildren(...fresh);
  const kept = typing.parentElement;
  for (const node of [...box.children]) if (node !== kept) node.remove();
  kept.before(...fresh.slice(0, at));
  kept.after(...fresh.slice(at + 1));
}

/** Progress is drawn for the eye alone, since a screen reader would speak every step of it. */
function showProgress(text) {
  if (document.querySelector("main[aria-busy]")) byId("status").dataset.progress = text;
}
