// The sample course's pictures, by caption. Later parts are drawn over earlier ones.

/** A negative size faces left. */
const animal = (name, x, y, size = 1, tilt = 0, asleep = false) =>
  svg(
    "g",
    { transform: `translate(${x} ${y}) rotate(${tilt}) scale(${size} ${Math.abs(size)})` },
    ANIMALS[name](asleep),
  );

const bareGround = () => shape("M0 145 H280 V175 H0z", "#e2d5bd");

const grass = () => [
  shape("M0 120 q140 -16 280 0 V175 H0z", "#8cc269"),
  Array.from({ length: 14 }, (_, n) =>
    stroke(`M${10 + n * 20} ${n % 2 ? 168 : 138} l-4 -9 m4 9 v-12 m0 12 l4 -9`, "#4e8c3a", 1.6),
  ),
];

const water = (top) => [
  shape(`M0 ${top} ${"q10 -7 20 0 t20 0 ".repeat(7)} V175 H0z`, "#58aee0d0"),
  [30, 120, 210].map((x, n) => stroke(`M${x} ${n % 2 ? 165 : 158} q8 -6 16 0 t16 0`, "#fff", 1.6)),
];

const SCENES = new Map(
  Object.entries({
    "a dog running over the grass": () => [grass(), animal("dog", 128, 152, 1.5, -5)],
    "a dog in the water after a bird": () => [animal("dog", 85, 150, 1.3), water(118), animal("bird", 228, 72, 1, -15)],
    "a cat asleep against a dog": () => [
      bareGround(),
      animal("dog", 178, 158, 1.3),
      animal("cat", 92, 160, 1.5, 14, true),
    ],
    "a cat watching a fish in water": () => [
      [bareGround(), animal("cat", 78, 160, 1.6)],
      shape("M165 80 a50 50 0 1 0 64 0z", "#e6f3fb"),
      shape("M151 100 a50 50 0 1 0 92 0z", "#8cc8ec"),
      animal("fish", 194, 144, -1),
    ],
    "a horse eating grass": () => [
      grass(),
      animal("horse", 128, 158, 1.2),
      stroke("M210 63 l12 16 m-12 -16 l3 20 m-3 -20 l-6 18", "#4e8c3a", 2),
    ],
    "a horse and a dog crossing water": () => [animal("horse", 170, 158, 1.2), animal("dog", 45, 152, 0.7), water(132)],
    "a bird just out of a cat's reach": () => [
      [bareGround(), stroke("M200 160 V85", "#9a7b55", 12)],
      [animal("cat", 80, 160, 1.4), animal("bird", 200, 79, -1.5)],
    ],
    "a bird at water in the grass": () => [
      grass(),
      oval(185, 150, 78, 17, "#6db9e6"),
      animal("bird", 100, 150, 2.3, 8),
    ],
    "a fish leaping from the water": () => [water(118), animal("fish", 152, 98, 2.2, -22)],
    "a fish in a bird's beak": () => [bareGround(), animal("bird", 100, 158, 2.4), animal("fish", 166, 98, -1.4, 95)],
    "a cow in the grass with a bird on it": () => [grass(), animal("cow", 132, 160, 1.5), animal("bird", 108, 59, 0.7)],
    "a cow beside a horse": () => [bareGround(), animal("horse", 222, 158, -0.9), animal("cow", 68, 162, 1.15)],
  }),
);

/** Null unless the caption is one of the sample's. */
function drawScene(caption) {
  if (!SCENES.has(caption)) return null;
  return svg("svg", { viewBox: "0 0 280 175" }, shape("M0 0 H280 V175 H0z", "#dcebf2"), SCENES.get(caption)());
}
