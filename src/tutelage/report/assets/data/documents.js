// Unpacking what documents.py writes: gzip around a line of JSON, and perhaps some bytes.

function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < binary.length; n++) bytes[n] = binary.charCodeAt(n);
  return bytes;
}

/** Takes the document as pieces of base64. Its bytes come back as `rest`. */
async function unpack(pieces) {
  const stream = new Blob(pieces.map(fromBase64))
    .stream()
    .pipeThrough(new DecompressionStream("gzip"));
  const whole = await new Response(stream).arrayBuffer();
  const end = new Uint8Array(whole).indexOf(10);
  const facts = JSON.parse(new TextDecoder().decode(new Uint8Array(whole, 0, end)));
  return { ...facts, rest: whole.slice(end + 1) };
}

/** The outline of a course, with its topics looked up by id. */
function courseOf(outline) {
  return { ...outline, index: new Map(outline.topics.map((id, topic) => [id, topic])) };
}
