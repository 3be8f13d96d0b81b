const question = document.getElementById("question");
let answered = false;

// A double click must not send the form twice.
question.addEventListener("submit", (event) => {
  if (answered) event.preventDefault();
  answered = true;
});

// The request ends when the question is over, or when kalka has stopped. A browser
// may keep a page that was left, with its requests, so this one is ended by hand.
addEventListener("pageshow", () => {
  const leaving = new AbortController();
  addEventListener("pagehide", () => leaving.abort(), { once: true });
  function over() {
    if (answered || leaving.signal.aborted) return;
    question.hidden = true;
    document.getElementById("notice").hidden = false;
  }
  fetch(location.pathname + "/watch", { signal: leaving.signal }).then(over, over);
});
