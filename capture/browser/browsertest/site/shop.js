// Takes the steps named in the URL's fragment, and offers each as a button.
let token;

async function api(method, url, body) {
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), credentials: "include" });
  return response.json();
}

const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
const next = (source, event) => new Promise((resolve) => source.addEventListener(event, resolve, { once: true }));

function ask(worker, by) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(by, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

async function popup(by) {
  const opened = open(`/frame.html#${by}`);
  const { data } = await next(window, "message");
  opened.close();
  return data;
}

const steps = {
  async login() {
    token = (await api("POST", "/api/login", { email: "planted.buyer@example.org", password: "plantedPassword6Tb3YdE" })).access_token;
  },
  async browse() {
    const { products } = await api("GET", "/api/products?q=milk");
    await api("GET", `/api/products/${products[0].id}`);
    await api("GET", "https://api.shop.test/api/profile");
    await api("POST", "/api/cart/items", { id: products[0].id, quantity: 2 });
    return (await api("GET", "/api/cart")).total;
  },

  fetch: (by) => pay(payURL(by)),
  "cross-origin": (by) => pay(payURL(by, "api.shop.test"), { headers: { "Content-Type": "application/json" } }),
  form(by) {
    const frame = add("iframe", { name: `form-${Date.now()}` });
    const form = add("form", { method: "POST", action: payURL(by), target: frame.name });
    form.append(add("input", { type: "hidden", name: "card", value: JSON.parse(payment).card }));
    form.submit();
    return next(frame, "load");
  },
  beacon: (by) => navigator.sendBeacon(payURL(by), payment),
  ping: (by) => add("a", { href: "#", ping: payURL(by) }).click(),
  download: (by) => add("a", { href: payURL(by), download: "" }).click(),
  redirect: () => pay("/api/checkout"),
  async iframe(by) {
    add("iframe", { src: `https://pay-frame.test/frame.html#${by}` });
    return (await next(window, "message")).data;
  },
  popup,
  worker: (by) => ask(new Worker("/worker.js"), by),
  "shared-worker": (by) => ask(new SharedWorker("/worker.js").port, by),
  async "service-worker"(by) {
    // A worker that an earlier run left in the profile is used as it is.
    if (!(await navigator.serviceWorker.getRegistration())) await navigator.serviceWorker.register("/worker.js");
    return ask((await navigator.serviceWorker.ready).active, by);
  },
  "closing-beacon": popup,
  "closing-keepalive": popup,
};

async function take(name) {
  const outcome = await Promise.resolve().then(() => steps[name](name)).catch(String);
  document.getElementById("log").append(`${name}: ${outcome ?? "done"}\n`);
}

for (const name in steps) {
  document.getElementById("buttons").append(add("button", { textContent: name, onclick: () => take(name) }), " ");
}

(async () => {
  const names = location.hash.slice(1).split(",").filter(Boolean);
  if (names.length === 0) return;
  for (const name of names) await take(name);
  await fetch("/finish").catch(() => {});
  close();
})();
