// Runs in an isolated world, where the page can neither see it nor replace what
// it calls. It makes the object that sends a tab's requests.
(() => {
  const running = new Map();

  // No Blob is used: the browser may keep one on disk.
  const decode = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

  const streamOf = (bytes) =>
    new ReadableStream({
      start(stream) {
        if (bytes.length > 0) stream.enqueue(bytes);
        stream.close();
      },
    });

  // Gives the body in base64, up to one byte past the limit.
  async function read(response, limit) {
    const reader = response.body?.getReader();
    let text = "";
    while (reader && text.length <= limit) {
      const { done, value } = await reader.read();
      if (done) break;
      for (let i = 0; i < value.length; i += 8192) text += String.fromCharCode.apply(null, value.subarray(i, i + 8192));
    }
    return btoa(text.slice(0, limit + 1));
  }

  return {
    origin: () => location.origin,

    isOn: (page) => location.origin === new URL(page).origin,

    abort: (marker) => running.get(marker)?.abort(),

    async send({ url, marker, method, headers, referrer, body, stream, limit }) {
      const controller = new AbortController();
      running.set(marker, controller);
      try {
        const init = { method, headers, credentials: "include", redirect: "manual", cache: "no-store", signal: controller.signal };
        if (referrer) init.referrer = referrer;
        if (stream) {
          init.body = streamOf(decode(body));
          init.duplex = "half";
        } else if (body) {
          init.body = decode(body);
        }
        return { body: await read(await fetch(url + marker, init), limit) };
      } catch {
        return { failed: true }; // the reason may quote the request
      } finally {
        running.delete(marker);
        controller.abort();
      }
    },
  };
})()
