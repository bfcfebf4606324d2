// The sample course's insects, drawn to one scale from the measurements in their captions.

const INSECT = /^head (\d\.\d) mm, wings (\d\d?) mm, (\d) spots?$/;
const SPOTS = [
  [-5, 14],
  [5, 20],
  [-5, 27],
  [5, 33],
  [-4, 40],
  [4, 46],
  [5, 7],
  [-2, 52],
  [-5, 2],
];
const PIXELS_A_MILLIMETRE = 6;

/** Null unless the caption is of that form. */
function drawInsect(caption) {
  const found = INSECT.exec(caption);
  if (!found) return null;
  const [head, wing] = [found[1], found[2]].map((size) => size * PIXELS_A_MILLIMETRE);
  const [crown, ink] = [-24 - head, "#3d3226"];
  const line = (d, width = 2) =>
    svg("path", { d, fill: "none", stroke: ink, "stroke-width": width, "stroke-linecap": "round" });
  const side = (flip) =>
    svg("g", { transform: `scale(${flip} 1)` }, [
      line("M6 -18 q14 -6 20 -22 M8 -6 q20 16 22 38 M6 -2 q14 34 16 62"),
      line(`M${head / 6} ${crown + 2} q2 -12 14 -17`, 1.5),
      svg("g", { transform: "translate(7 -13) rotate(10)", stroke: "#5d88a3" }, [
        svg("ellipse", {
          cx: wing / 2,
          rx: wing / 2,
          ry: 13,
          fill: "#d6ebf7",
          "fill-opacity": 0.85,
          "stroke-width": 1.5,
        }),
        svg("path", { d: `M0 0 H${wing * 0.92} M0 0 L${wing * 0.7} -8 M0 0 L${wing * 0.7} 8`, "stroke-width": 0.7 }),
      ]),
    ]);
  const eye = (flip) =>
    svg("circle", { cx: flip * head * 0.22, cy: crown + head * 0.33, r: head * 0.12, fill: "#fff" });
  return svg("svg", { viewBox: "-140 -95 280 175" }, [
    svg("rect", { x: -140, y: -95, width: 280, height: 175, fill: "#fbf8ef" }),
    [side(1), side(-1)],
    svg("ellipse", { cy: 27, rx: 14, ry: 33, fill: "#e9b44c", stroke: ink, "stroke-width": 1.5 }),
    SPOTS.slice(0, found[3]).map(([cx, cy]) => svg("circle", { cx, cy, r: 3, fill: ink })),
    svg("ellipse", { cy: -13, rx: 10, ry: 12, fill: "#8a5a2b", stroke: ink, "stroke-width": 1.5 }),
    svg("circle", { cy: -24 - head / 2, r: head / 2, fill: ink }),
    [eye(1), eye(-1)],
  ]);
}
