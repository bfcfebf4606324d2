// The release history, from messages in the JSON of ListReleases.

const momentOf = (stamp) => moment(Date.parse(stamp) / 1000);

function releaseStatus({ live, promotions = [], origin }) {
  const past = promotions.length
    ? "Was live"
    : origin === "experiment"
      ? "An experiment's arm"
      : "Never live";
  const promotion = ({ action, time, actor }) =>
    html(
      "p",
      { class: "quiet small" },
      `${action}, ${momentOf(time)}`,
      actor && [", ", html("bdi", {}, actor)],
    );
  return [live ? html("strong", {}, "Live") : past, " ", promotions.map(promotion)];
}

function releasesSection(releases) {
  const [page, controls] = paged("releases", releases, "releases", 8);
  const rows = page.map((release) => {
    const compared = release.provenance?.comparison;
    return [
      html("code", {}, release.id),
      releaseStatus(release),
      ...[
        momentOf(release.createTime),
        release.origin,
        release.revision,
        release.model,
        release.teacher,
      ],
      compared
        ? [compared.baselineLogLoss, compared.logLoss]
            .map((loss = 0) => Number(loss).toFixed(4))
            .join(" → ")
        : "",
    ];
  });
  const header = [
    "Release",
    "Status",
    "Made",
    "Made by",
    "Course version",
    "Model",
    "Teaching rule",
    "Held-out log loss",
  ];
  return section(
    "releases",
    "Release history",
    quiet(
      "A release is a version of the course with a model and a teaching rule. A lower log loss means better predictions.",
    ),
    table("Releases", header, rows, "top"),
    controls,
  );
}
