"use strict";
// Whatever the server sends goes into the page as text, never as markup.
const $ = (id) => document.getElementById(id);
let openBoard = "";
let lastState = "";
let busy = false;

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

async function call(action, fields = {}) {
  const response = await fetch(`/api/${action}`, {
    method: "POST",
    headers: { "X-Token": location.hash.slice(1) },
    body: JSON.stringify({ board: openBoard, ...fields }),
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

async function act(action, fields) {
  if (busy) return null;
  busy = true;
  $("message").textContent = "Working…";
  try {
    const answer = await call(action, fields);
    if (answer.board) openBoard = answer.board.id;
    await refresh();
    $("message").textContent = "";
    return answer;
  } catch (error) {
    $("message").textContent = error.message;
    return null;
  } finally {
    busy = false;
  }
}

function check(text) {
  if (busy) return;
  // An earlier verdict must not stand under a claim that turns out to get none.
  openBoard = lastState = "";
  $("board").hidden = true;
  $("claim").value = text;
  act("check", { text });
}

async function refresh() {
  const asked = openBoard;
  const state = await call("state");
  if (asked !== openBoard || JSON.stringify(state) === lastState) return;
  lastState = JSON.stringify(state);
  const open = (result) => ({ onclick: () => act("state", { board: result.board }) });
  const boards = state.boards.map((result) => element("button", `${result.verdict}: ${result.checked}`, open(result)));
  $("boards").replaceChildren(...boards.reverse());
  const examples = Object.values(state.examples);
  $("examples").replaceChildren(...examples.map((text) => element("button", text, { onclick: () => check(text) })));
  if (state.board) show(state.board);
}

function show(board) {
  const chosen = $("board-id").textContent === board.id ? $("step").value : "";
  $("board").hidden = false;
  $("board-id").textContent = board.id;
  Object.assign($("verdict"), { textContent: board.headline, className: board.result.verdict });
  for (const part of ["lines", "remarks"]) $(part).replaceChildren(...board[part].map((line) => element("p", line)));
  const marked = (step) => (step.status === "unchallenged" ? step.text : `${step.text} (${step.status})`);
  $("steps").replaceChildren(...board.steps.map((step) => element("li", marked(step))));
  $("step").replaceChildren(...board.steps.map(({ number }) => element("option", `Step ${number}`, { value: number })));
  $("step").value = chosen || board.steps.length;
  $("patch").hidden = board.result.verdict !== "refuted";
  if (document.activeElement !== $("assumption")) $("assumption").value = board.suggestion;
}

function onSubmit(id, handle) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

onSubmit("ask", () => check($("claim").value));
onSubmit("challenge", () => act("challenge", { step: Number($("step").value), text: $("objection").value }));
onSubmit("patch", () => act("patch", { text: $("assumption").value }));
onSubmit("confirm", () => {
  $("confirm").hidden = true;
  check($("transcription").value);
});
$("autopsy").onclick = () => act("autopsy");
$("cite").onclick = () => act("cite");

for (const button of document.querySelectorAll("[data-form]")) {
  button.onclick = async () => {
    const answer = await act("export", { text: button.dataset.form });
    if (!answer) return;
    const href = URL.createObjectURL(new Blob([answer.text]));
    element("a", "", { href, download: `board-${openBoard}.${button.dataset.form}` }).click();
  };
}

for (const symbol of "≤≥≠²³√∀∃∈ℤℝ") {
  const onclick = () => {
    $("claim").setRangeText(symbol, $("claim").selectionStart, $("claim").selectionEnd, "end");
    $("claim").focus();
  };
  $("symbols").append(element("button", symbol, { onclick }));
}

const canvas = $("canvas");
const pen = Object.assign(canvas.getContext("2d"), { lineWidth: 3, lineCap: "round", fillStyle: "white" });
const place = (event) => [event.offsetX, event.offsetY].map((at) => (at * canvas.width) / canvas.clientWidth);
$("clear").onclick = () => pen.fillRect(0, 0, canvas.width, canvas.height);
$("clear").click();
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  pen.beginPath();
  pen.moveTo(...place(event));
  canvas.onpointermove(event);
};
canvas.onpointermove = (event) => {
  if (!event.buttons) return;
  pen.lineTo(...place(event));
  pen.stroke();
};
$("transcribe").onclick = async () => {
  const answer = await act("transcribe", { text: canvas.toDataURL("image/png").split(",")[1] });
  if (!answer) return;
  $("transcription").value = answer.text;
  $("confirm").hidden = false;
};

// The terminal writes to the same ledger.
act("state");
setInterval(() => busy || refresh().catch((error) => ($("message").textContent = error.message)), 1500);
