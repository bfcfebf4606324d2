// Showing what an author attached to an item. The page loads nothing, so a web address is a link.

const PICTURE = /^data:image\/(png|jpeg|gif|webp|avif|svg\+xml)[;,]/i; // an <img> runs no script

function isWebAddress(text) {
  try {
    return /^https?:\/\/\S+$/i.test(text) && Boolean(new URL(text));
  } catch {
    return false;
  }
}

/** A picture, a link or plain text. `name` stands in for a payload that is empty. */
function payload(text, name) {
  if (PICTURE.test(text)) return html("img", { class: "picture", src: text, alt: `The picture for ${visible(name)}` });
  if (isWebAddress(text)) return html("a", { href: text, target: "_blank", rel: "noopener noreferrer" }, text);
  const drawing = drawInsect(text) ?? drawScene(text);
  if (drawing) return fill(drawing, { class: "picture", role: "img", "aria-label": text }, []);
  return html(
    "bdi",
    { class: "text" },
    (text || name).split(/\r?\n/).map((line, n) => [n > 0 && html("br"), line]),
  );
}
