// Calling the server that sent the page. The key stays in this object, and so in memory.

class CallError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

class Calls {
  #key = "";

  get hasKey() {
    return Boolean(this.#key);
  }

  useKey(key) {
    this.#key = key;
  }

  async #post(method, type, body, signal) {
    const headers = {
      "Content-Type": type,
      ...(this.#key && { Authorization: `Bearer ${this.#key}` }),
    };
    const response = await fetch(`./tutelage.v1.${method}`, {
      method: "POST",
      headers,
      body,
      signal,
    }).catch((error) => {
      throw signal?.aborted ? error : new Error("the server cannot be reached");
    });
    if (response.ok) return response;
    throw new CallError(
      await response.json().catch(() => ({ message: `the server answered ${response.status}` })),
    );
  }

  async unary(method, request) {
    return (await this.#post(method, "application/json", JSON.stringify(request))).json();
  }

  /** Every entry of a listing that comes in pages. */
  async list(method, field, request) {
    const entries = [];
    for (let pageToken = ""; ;) {
      const page = await this.unary(method, { ...request, pageSize: 1000, pageToken });
      entries.push(...page[field]);
      if (!(pageToken = page.nextPageToken)) return entries;
    }
  }

  /** A stream's messages. In the Connect protocol each follows a flag and its length. */
  async *stream(method, request, signal) {
    const message = new TextEncoder().encode(JSON.stringify(request));
    const body = new Uint8Array([0, 0, 0, 0, 0, ...message]);
    new DataView(body.buffer).setUint32(1, message.length);
    const response = await this.#post(method, "application/connect+json", body, signal);
    const reader = response.body.getReader();
    let unread = new Uint8Array();
    const take = async (size) => {
      const parts = [unread];
      for (let held = unread.length; held < size; held += parts.at(-1).length) {
        const { value, done } = await reader.read();
        if (done) throw new Error("the server's answer was cut short");
        parts.push(value);
      }
      const whole = parts.length > 1 ? new Uint8Array(await new Blob(parts).arrayBuffer()) : unread;
      unread = whole.subarray(size);
      return whole.slice(0, size);
    };
    for (;;) {
      const envelope = new DataView((await take(5)).buffer);
      const found = JSON.parse(new TextDecoder().decode(await take(envelope.getUint32(1))));
      if (found.error) throw new CallError(found.error);
      if (envelope.getUint8(0)) return;
      yield found;
    }
  }
}
