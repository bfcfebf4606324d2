// How a state looks. Each has a word or a sign as well as a colour.

const shade = (share) => `shade${Math.min(Math.floor(share * 5), 4)}`;

function look({ words }, { state, level }) {
  const mastered = capital(words.mastered);
  const [style, sign, name] = {
    [NOT_STARTED]: ["unstarted", "", "Not started"],
    [LEARNING]: [shade(Math.min(level / 125, 0.5)), "", "Learning"],
    [STRUGGLING]: ["struggling", "? ", "Struggling"],
    [STUCK]: ["stuck", "! ", "Stuck"],
    [DEMONSTRATED]: ["shade4", "✓ ", mastered],
    [INFERRED]: ["shade4", "✓ ", `${mastered}, inferred`],
    [MARKED]: ["shade4", "✓ ", `${mastered}, marked by a teacher`],
    [SEEDED]: ["shade4", "✓ ", `${mastered}, carried over`],
  }[state];
  return { style, sign, name };
}

function stateBadge(course, standing, suffix = "") {
  const { style, name } = look(course, standing);
  return html("span", { class: `badge ${style}` }, name + suffix);
}

function levelBar({ state, level }) {
  const style = isMastered(state)
    ? "mastered"
    : ({ [STUCK]: "stuck", [STRUGGLING]: "struggling" }[state] ?? "learning");
  return html("span", { class: "level" }, bar([style, level / 100]), state ? `${level}%` : "–");
}
