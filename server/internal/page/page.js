const question = document.getElementById("question");
let answered = false;

// A double click must not send the form twice.
question.addEventListener("submit", (event) => {
  if (answered) event.preventDefault();
  answered = true;
});

// The request ends when the question is over, or when kalka has stopped.
function over() {
  if (answered) return;
  question.hidden = true;
  document.getElementById("notice").hidden = false;
}
fetch(location.pathname + "/watch").then(over, over);
