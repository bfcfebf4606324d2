// What a live page shows before any course: the request for a key, and the list of courses.

function keyView(error) {
  const input = html("input", {
    id: "key",
    type: "password",
    autocomplete: "off",
    required: "",
    pattern: "\\s*[!-~]+\\s*",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    act(() => changeKey(input.value.trim()), "", "view");
  };
  return {
    focus: "key",
    content: () =>
      section(
        "entrance",
        "Your key",
        quiet(
          "This server needs an API key. The page keeps it in memory only, so it asks again after a reload.",
        ),
        source.calls.hasKey &&
          html("p", { class: "notice alert", role: "alert" }, `${capital(error.message)}.`),
        html(
          "form",
          { class: "filters", onsubmit },
          field("API key", input),
          html("button", {}, "Open"),
        ),
      ),
  };
}

function changeKey(key) {
  source.useKey(key);
  trials.clear();
}

async function coursesView() {
  const courses = (await source.courses()).toSorted((a, b) => naturally(a.id, b.id));
  const card = ({ id, kind }) =>
    html(
      "li",
      {},
      html(
        "a",
        { href: hashOf({ course: id }), class: "node shade0" },
        html("strong", { dir: "auto" }, id),
        html("span", {}, capital(kind)),
      ),
    );
  return {
    content: () =>
      section(
        "courses",
        "Choose a course",
        courses.length
          ? html("ul", { class: "nodes" }, courses.map(card))
          : empty(
              "There is no course yet. Add one with ",
              html("code", {}, "tutelage course apply"),
              ".",
            ),
      ),
  };
}
