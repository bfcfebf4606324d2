// The sample course's animals. Each faces right, with its feet at the origin.

const shape = (d, fill) => svg("path", { d, fill });
const stroke = (d, colour, width) =>
  svg("path", {
    d,
    fill: "none",
    stroke: colour,
    "stroke-width": width,
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
  });
const oval = (cx, cy, rx, ry, fill) => svg("ellipse", { cx, cy, rx, ry, fill });
const DARK = "#2b2622";

const ANIMALS = {
  dog: () => [
    stroke("M-30 -38 q-14 -6 -14 -22", "#c58b4b", 6),
    stroke("M-16 -28 l4 25 M16 -28 l-3 25", "#a8733a", 8),
    stroke("M-25 -30 l-7 27 M23 -30 l7 27 M22 -38 l10 -16", "#c58b4b", 9),
    oval(0, -35, 33, 14, "#c58b4b"),
    oval(35, -58, 14, 13, "#c58b4b"),
    oval(50, -47, 3.5, 6, "#e0707a"),
    oval(50, -54, 13, 7, "#e6c393"),
    stroke("M23 -48 l12 5", "#c0392b", 4),
    shape("M29 -70 q-14 2 -11 22 q12 2 14 -18z", "#6f4620"),
    oval(62, -57, 3.5, 3, DARK),
    oval(40, -62, 2, 2, DARK),
  ],
  cat: (asleep) => [
    stroke("M-16 -5 q-24 0 -20 -22 q2 -9 -3 -14", "#7d8791", 6),
    shape("M-20 0 q-8 -34 20 -44 h14 q8 20 4 44z", "#7d8791"),
    stroke("M-15 -22 l9 3 M-11 -31 l9 4 M-17 -12 l9 2", "#565f68", 3),
    shape("M-4 -56 l0 -19 l13 10z M24 -56 l0 -19 l-13 10z", "#7d8791"),
    oval(10, -52, 16, 14, "#7d8791"),
    [oval(6, -2, 5, 3, "#eef0f2"), oval(16, -2, 5, 3, "#eef0f2"), oval(10, -46, 7, 5, "#eef0f2")],
    [4, 16].map((x) =>
      asleep
        ? stroke(`M${x - 3} -55 q3 3 6 0`, DARK, 1.2)
        : [oval(x, -55, 3, 3, "#cfe06a"), oval(x, -55, 1, 2.6, DARK)],
    ),
    shape("M7.5 -50 h5 l-2.5 3z", "#d9828b"),
    stroke("M3 -47 l-15 -2 M3 -45 l-14 3 M17 -47 l15 -2 M17 -45 l14 3", DARK, 0.8),
  ],
  horse: () => [
    shape("M-40 -68 q-24 0 -20 48 q14 -12 20 -38z", DARK),
    stroke("M-22 -50 l2 26 l-2 21 M20 -50 l-2 47", "#6b3d1f", 7),
    stroke("M-32 -52 l-5 26 l1 23 M29 -52 l3 49", "#8a4f28", 8),
    stroke("M-38 -2 h5 M-24 -2 h5 M16 -2 h5 M30 -2 h5", DARK, 5),
    oval(-2, -60, 41, 18, "#8a4f28"),
    shape("M14 -72 q12 -28 28 -36 l2 -11 l7 10 l23 24 q0 10 -10 8 l-16 -9 q-4 16 -11 30z", "#8a4f28"),
    shape("M43 -110 q-24 6 -35 35 l10 1 q9 -22 27 -30z", DARK),
    [oval(53, -99, 2, 2, DARK), oval(69, -84, 1.5, 1.5, DARK)],
  ],
  cow: () => [
    stroke("M-43 -58 q-10 10 -8 32", "#5a544e", 2.5),
    oval(-51, -24, 3, 6, DARK),
    oval(-14, -25, 10, 8, "#f0b3b8"),
    stroke("M-35 -30 v27 M-26 -30 v27 M20 -30 v27 M31 -30 v27", "#e9e4da", 8),
    stroke("M-36 -2 h2 M-27 -2 h2 M19 -2 h2 M30 -2 h2", DARK, 6),
    stroke("M-24 -47 H20", "#fbf9f4", 42),
    shape("M-30 -67 h24 q4 16 -10 20 q-14 -2 -14 -20z M6 -27 q-6 -22 10 -22 q14 4 10 22z", DARK),
    stroke("M37 -76 q-6 -4 -4 -11 M55 -76 q6 -4 4 -11", "#c9a86a", 3.5),
    [oval(28, -70, 8, 4, DARK), oval(64, -70, 8, 4, DARK), oval(46, -63, 14, 17, "#efeae0")],
    [oval(40, -68, 2, 2, DARK), oval(52, -68, 2, 2, DARK), oval(46, -51, 13, 9, "#f0b3b8")],
    [oval(41, -51, 1.6, 2, "#a8626a"), oval(51, -51, 1.6, 2, "#a8626a")],
  ],
  bird: () => [
    stroke("M-2 -12 v12 h5 M5 -12 v12 h5", "#b5701c", 1.8),
    shape("M-12 -24 l-22 -6 l4 12 l18 4z", "#27618f"),
    [oval(0, -22, 18, 13, "#3f86bf"), oval(6, -18, 11, 8, "#f2c98a"), oval(14, -35, 10, 10, "#3f86bf")],
    shape("M6 -27 q-12 -8 -24 -2 q8 16 24 2z", "#27618f"),
    shape("M22 -39 l13 4 l-13 4z", "#e69a28"),
    oval(17, -37, 1.8, 1.8, DARK),
  ],
  fish: () => [
    shape("M-18 -14 l-20 -14 q5 14 0 28z M-8 -24 q6 -14 16 0z M-2 -4 q2 10 10 0z", "#d95f18"),
    oval(2, -14, 24, 13, "#f08a34"),
    stroke("M11 -22 q-4 8 0 16 M-2 -19 q-3 5 0 10 M-10 -18 q-3 4 0 8", "#d95f18", 1.5),
    [oval(17, -17, 3.2, 3.2, "#fff"), oval(17.5, -17, 1.6, 1.6, DARK)],
  ],
};
