// Shared by the shop's pages and workers.
const payURL = (by, host = "shop.test") => `https://${host}/api/pay?by=${by}`;
const payment = JSON.stringify({ card: "4276380012345679", amount: "179.80" });

// Resolves to the status of the answer, or 0 if there was none.
const pay = (url, init) =>
  fetch(url, { method: "POST", body: payment, credentials: "include", ...init }).then((r) => r.status, () => 0);
