// The filters, and starting up.

let school; // everything in the file
let view; // what the filters leave of it

/** Learners by class, with the classes in the order of their names. */
function byClass(learners) {
  const classes = new Map(school.classNames.map((name) => [name, []]));
  for (const learner of learners) classes.get(school.classes[learner]).push(learner);
  return [...classes];
}

function select() {
  const chosen = school.classNames[byId("class").selectedIndex - 1];
  const members = school.everyone.filter((n) => chosen === undefined || school.classes[n] === chosen);
  const learners = matching(members, school.learners, byId("learner").value);
  const topics = matching([...school.topics.keys()], school.topics, byId("topic").value);
  const [totals, standings] = [school.tally(learners), school.standings(learners, topics)];
  const grouped = school.classNames.length > 1 && chosen === undefined && !byId("learner").value;
  const classes = grouped ? byClass(learners) : null;

  // What nobody in view has started goes last, or in a large course it would fill the page.
  const weakest = byId("order").value === "weakest";
  const rank = (n) => (totals.started[n] ? weakest * (totals.mastered[n] / totals.started[n]) : 2);
  const level = (n) => weakest * (totals.level[n] / (totals.started[n] || 1));
  topics.sort((a, b) => rank(a) - rank(b) || level(a) - level(b));
  if (weakest) {
    const mastered = new Map(standings.map((own) => [own.learner, own.mastered]));
    const mean = new Map(classes?.map(([name, own]) => [name, sum(own, (n) => mastered.get(n)) / own.length]));
    classes?.sort(([a], [b]) => mean.get(a) - mean.get(b));
    standings.sort((a, b) => a.mastered - b.mastered || a.level - b.level);
  }
  view = { topics, totals, standings, classes };

  const sought = ["learner", "topic"].map((id) => byId(id).value && `matching ${byId(id).value}`);
  byId("showing").textContent =
    `${chosen === undefined ? "All classes" : className(chosen)}. ` +
    `Learners: ${number(learners.length)} ${sought[0]} · ${capital(school.words.topics)}: ${number(topics.length)} ${sought[1]}`;
}

function draw() {
  for (const part of [drawTiles, drawGrid, drawNeedy, drawTotals, drawParameters]) part();
}

function refresh() {
  for (const pager of Object.values(pagers)) pager.first = 0;
  select();
  draw();
}

// Each of these redraws the button that called it, so it hands the focus to the control that it set.

function chooseClass(name) {
  byId("class").selectedIndex = school.classNames.indexOf(name) + 1;
  refresh();
  byId("class").focus();
}

function chooseLearner(learner) {
  byId("learner").value = `"${school.learners[learner]}"`;
  refresh();
  byId("learner").focus();
}

function chooseCurve(topic) {
  byId("curve-topic").selectedIndex = topic + 1;
  drawCurve(school, topic + 1);
  byId("curve-topic").focus();
}

function clear() {
  byId("class").selectedIndex = 0;
  byId("learner").value = byId("topic").value = "";
  refresh();
}

function offer(id, names) {
  fill(byId(id), {}, names.map((name) => html("option", {}, name)));
}

async function start() {
  byId("waiting").textContent = "Loading…";
  school = await School.load();
  offer("class", ["All classes", ...school.classNames.map(className)]);
  offer("curve-topic", [`All ${school.words.topics}`, ...school.topics]);
  byId("class").parentElement.hidden = school.classNames.length < 2;
  for (const id of ["class", "learner", "topic", "order"]) byId(id).addEventListener("input", refresh);
  byId("clear").addEventListener("click", clear);
  byId("curve-topic").addEventListener("input", ({ target }) => drawCurve(school, target.selectedIndex));
  for (const moment of ["beforeprint", "afterprint"]) {
    addEventListener(moment, () => {
      Pager.printing = moment === "beforeprint";
      draw();
    });
  }
  refresh();
  drawCurve(school, 0);
  drawCalibration(school);
  byId("waiting").remove();
  document.querySelector("main").removeAttribute("aria-busy");
}

start().catch((error) => {
  byId("waiting").textContent = `This report is damaged, or needs a browser from 2023 or later (${error}).`;
  throw error;
});
