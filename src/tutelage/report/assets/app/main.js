// Drawing whatever the address names, and starting up.
//
// A view is a function of the course. It gives `content`, which makes its elements and is called
// again for printing, and perhaps `filters`, a `status` line, a `title` and the `time` of its data.

const source = byId("saved-outline") ? new SavedSource() : new LiveSource();

const VIEWS = new Map([
  ["learner", learnerView],
  ["questions", questionsView],
  ["course", courseView],
  ["model", modelView],
  ...(source.live ? [["try", trialView]] : []),
]);

let shown = { content: () => null }; // the view on the screen
let place = {}; // its address
let drawing = 0; // counts the calls of `draw`, so that a slow one cannot replace a later one
let acting = false;

function chosenView() {
  const { view, learner } = address();
  return view === "learner" && !learner ? classView : (VIEWS.get(view) ?? classView);
}

async function load(retries = 1) {
  let course;
  try {
    if (source.live && !address().course) return [course, await coursesView()];
    course = await source.course();
    return [course, await chosenView()(course)];
  } catch (error) {
    if (error instanceof CourseChanged && retries) {
      source.forget();
      return load(retries - 1);
    }
    return error.code === "unauthenticated"
      ? [undefined, keyView(error)]
      : [course, failureView(error)];
  }
}

function failureView(error) {
  const advice =
    error.code === "permission_denied" ? " The Course and Try it tabs are open to every key." : "";
  return {
    content: () =>
      html(
        "p",
        { class: "notice alert", role: "alert" },
        `This cannot be shown: ${error.message}.${advice}`,
      ),
  };
}

/** `message` is added to the status line, and `focus` is the id of where the focus should go. */
async function draw(message = "", focus = "") {
  const [turn, here, main] = [++drawing, address(), document.querySelector("main")];
  main.setAttribute("aria-busy", true);
  source.abandonUnwanted?.(isWanted);
  showProgress("Loading…");
  const [course, view] = await load();
  if (turn !== drawing) return;

  const focused = document.activeElement.id;
  shown = view;
  drawFrame(course, view);
  drawFilters(view.filters);
  show("view", view.content());
  show("status", [view.status, message].filter(Boolean).join(" · "));
  delete byId("status").dataset.progress;
  main.removeAttribute("aria-busy");
  moveFocus(here, view.focus ?? focus, focused);
  place = here;
}

/** Whether a request that is still being answered could be for the view in the address. */
function isWanted({ courseId, classId, analyse }) {
  const { course, class: chosen, view } = address();
  return (
    (courseId ?? course) === course &&
    (classId ?? chosen) === chosen &&
    (!analyse || (classId === chosen && ["questions", "model"].includes(view)))
  );
}

/** The focus stays on the control that was used, or else goes to what that brought up. */
function moveFocus(here, wanted, before) {
  const moved = ["course", "view", "learner"].some((key) => here[key] !== place[key]);
  if (moved) scrollTo(0, 0);
  const trace =
    here.view === "learner" && here.skill && (moved || here.skill !== place.skill) && byId("trace");
  const target = byId(wanted) || trace || byId(before) || (drawing > 1 && byId("view"));
  if (!target) return;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: target.id === "view" });
}

/** Do what a button asks, once however often it is pressed meanwhile, and draw the result. */
async function act(work, message = "", focus = "") {
  if (acting) return;
  acting = true;
  try {
    await work();
    await draw(message, focus);
  } catch (error) {
    byId("failure")?.remove();
    byId("view").prepend(
      html(
        "p",
        { id: "failure", class: "notice alert", role: "alert" },
        `That did not work: ${error.message}.`,
      ),
    );
    byId("failure").scrollIntoView({ block: "nearest" });
  } finally {
    acting = false;
  }
}

addEventListener("hashchange", () => {
  source.forgetStale?.();
  draw();
});
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    printing = name === "beforeprint";
    show("view", shown.content());
    if (printing) for (const more of document.querySelectorAll("details.more")) more.open = true;
  });
}
show("view");
draw();
