// The replay viewer.

const COLOURS = "FFFFFF CCCCCC 999999 666666 333333 000000 E53AA3 FF7BCC F93C31 1E93FF 88D8F1 FFDC00 FF851B 921231 4FCC30 A356D6"
  .split(" ").map((colour) => [...fromHex(colour), 255]);
const SIDE = 64, CELL = 12;
const pen = $("grid").getContext("2d"), pixels = new OffscreenCanvas(SIDE, SIDE).getContext("2d");
let play = null, step = 0, timer = null, drawing = false, stale = false;

async function loadStep(of, number) {
  const [index, first] = of.blocks.findLast(([, start]) => start <= number);
  const block = await loadBlock(index), position = block?.steps.get(`${of.run}/${of.game}`)[number - first];
  return block && { block, position, receipt: block.receipt(position), frame: block.frames.get(position) };
}

async function standingOf({ block, position, frame }) {
  const lines = await block.standing();
  if (lines !== "intact") return lines;
  return !frame ? "unchecked" : await block.frameMatches(position) ? "intact" : "tampered";
}

function stroke(path) {
  for (const [colour, width] of [["#000", 5], ["#fff", 2]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "square" });
    pen.stroke(path);
  }
}

function paint(context, frame) {
  const image = context.createImageData(SIDE, SIDE);
  frame.forEach((colour, cell) => image.data.set(COLOURS[colour] ?? COLOURS[5], 4 * cell));
  context.putImageData(image, 0, 0);
}

// Draws a frame, and returns how many cells differ from the one before.
function draw(frame, before, move) {
  const edges = new Path2D();
  paint(pixels, frame);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(pixels.canvas, 0, 0, SIDE * CELL, SIDE * CELL);
  const differs = (x, y) => x >= 0 && x < SIDE && y >= 0 && y < SIDE && frame[y * SIDE + x] !== before[y * SIDE + x];
  const edge = (x, y, right, down) => { edges.moveTo(x * CELL, y * CELL); edges.lineTo((x + right) * CELL, (y + down) * CELL); };
  let changed = 0;
  for (let y = 0; before && y <= SIDE; y++) {
    for (let x = 0; x <= SIDE; x++) {
      changed += differs(x, y);
      if (differs(x, y) !== differs(x, y - 1)) edge(x, y, 1, 0);
      if (differs(x, y) !== differs(x - 1, y)) edge(x, y, 0, 1);
    }
  }
  if ($("outline").checked && changed < GRID_BYTES / 4) stroke(edges); // More would hide the frame.
  const [, x, y] = move.split(" ").map(Number), ring = new Path2D();
  if (y !== undefined) ring.arc((x + .5) * CELL, (y + .5) * CELL, 2 * CELL, 0, 2 * Math.PI);
  stroke(ring);
  return changed;
}

function veil(text, tone = "") {
  Object.assign($("veil"), { hidden: !text, textContent: text, className: tone });
}

function noteCard({ title, receipt, passages }) {
  const said = passages.map(([label, text]) => element("p", {}, label && element("b", {}, label), text));
  return element("div", { className: "note" }, element("h4", {}, title, receiptLink(receipt)), ...said);
}

function showNothing(text, tone) {
  pen.clearRect(0, 0, SIDE * CELL, SIDE * CELL);
  for (const id of ["move", "effect", "facts", "notes"]) $(id).replaceChildren();
  veil(text, tone);
}

// A play's claim covers its moves only up to the first fault in its run, so the run's claims count too.
function audited(of, position) {
  if (position >= data.audited) return badge("not audited yet", "unchecked");
  const own = data.claims.findIndex(({ id }) => id === `play:${of.run}/${of.game}`);
  const doubted = data.claims.findIndex(({ id, verdict }) => verdict !== "holds" && id.split("@")[0] === `run:${of.run}`);
  const index = doubted >= 0 && (own < 0 || data.claims[own].verdict === "holds") ? doubted : own;
  if (index < 0) return badge("no claim covers this play", "unchecked");
  const { kind, verdict } = data.claims[index];
  return Object.assign(claimLink(index, kind === "run" ? `its run is ${verdict}` : verdict), { className: `badge ${verdict}` });
}

async function showStep(of, number) {
  const [now, before] = await Promise.all([loadStep(of, number), number && loadStep(of, number - 1)]);
  if (!now) return showNothing("These frames would make the file too large. proofbook report --live has them all.");
  const { block, position, receipt, frame } = now;
  const word = await standingOf(now), linesMatch = await block.standing() !== "tampered";
  const changed = frame && draw(frame, before?.frame, receipt.move ?? "");
  if (!frame) showNothing("The evidence withholds this frame.");
  else veil("");
  if (word === "tampered") veil(`Tampered: ${linesMatch ? "this frame does not hash to its receipt" : "these receipts do not hash to the log's root"}.`, word);
  $("move").textContent = receipt.move ?? "Opening";
  $("effect").replaceChildren(receipt.effect && receipt.effect !== "played" ? badge(receipt.effect) : "");
  $("facts").replaceChildren(...terms([
    ["Step", `${number.toLocaleString("en")} of ${(of.steps - 1).toLocaleString("en")}`],
    ["Levels", `${receipt.levels} of ${of.baselines.length} gained, ${receipt.state.toLowerCase().replace("_", " ")}`],
    ["Changed", frame && before?.frame ? counted(changed, "cell") : "–"],
    ["Frame", badge(word), " ", element("code", {}, receipt.frame.slice(5, 17)), " in ", receiptLink(position)],
    ["Audit", word === "tampered" ? badge("does not apply", "unchecked") : audited(of, position)],
  ]));
  const notes = block.notesOf(position);
  $("notes").replaceChildren(...notes.map(noteCard),
    notes.length ? element("p", { className: "aside" }, "This page does not hash these notes.") : "");
}

// While one step is being drawn, only the latest request for another is kept.
async function go(number) {
  if (!play) return;
  $("scrub").value = step = Math.max(0, Math.min(number, play.steps - 1));
  stale = true;
  if (drawing) return;
  for (drawing = true; stale;) {
    stale = false;
    const shown = step;
    await showStep(play, shown).catch(() => data.live ? showNothing("The live report does not answer.")
      : showNothing("Tampered: this part of the file cannot be read.", "tampered"));
    $("viewer").dataset.step = shown;
  }
  drawing = false;
}

function setPlaying(playing) {
  clearInterval(timer);
  if (playing && !timer && step === play.steps - 1) go(0);
  timer = playing ? setInterval(() => step < play.steps - 1 ? go(step + 1) : setPlaying(false), 1000 / $("speed").value) : null;
  $("play").textContent = playing ? "Pause" : "Play";
}

function choose(run, game, number = 0) {
  const ofRun = log.plays.filter((other) => other.run === run);
  if (!ofRun.length) return showNewest();
  play = ofRun.find((other) => other.game === game) ?? ofRun[0];
  const offer = (id, choices, chosen) => {
    if ($(id).options.length !== choices.size || [...$(id).options].some(({ value }) => !choices.has(value))) {
      $(id).replaceChildren(...[...choices].map(([value, text]) => new Option(text, value)));
    }
    $(id).value = chosen;
  };
  offer("run-choice", new Map(log.plays.map((other) => [other.run, other.name])), run);
  offer("game-choice", new Map(ofRun.map((other) => [other.game, other.game])), play.game);
  showGames(ofRun);
  $("scrub").max = play.steps - 1;
  $("marks").replaceChildren(...play.solved.slice(0, 100).map((at) => element("button",
    { style: `left:${100 * at / (play.steps - 1)}%`, title: `A level is gained at step ${at}`, onclick: () => go(at) }, "▲")));
  $("replay").hidden = false;
  go(number);
}

const stepBy = (change) => { setPlaying(false); go(step + change); };
const KEYS = {
  ArrowLeft: () => stepBy(-1),
  ArrowRight: () => stepBy(1),
  " ": () => setPlaying(!timer),
  "[": () => go(play.solved.findLast((at) => at < step) ?? 0),
  "]": () => go(play.solved.find((at) => at > step) ?? Infinity),
  Home: () => go(0),
  End: () => go(Infinity),
};

document.addEventListener("keydown", (event) => {
  const { top, bottom } = $("viewer").getBoundingClientRect(), inView = top < innerHeight * .7 && bottom > innerHeight * .3;
  const taken = event.target.matches("select, [type=search]") || (event.key === " " && event.target.matches("[type=checkbox], summary"));
  if (!play || !inView || taken || $("sheet").open || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});
$("back").onclick = KEYS.ArrowLeft;
$("forth").onclick = KEYS.ArrowRight;
$("play").onclick = KEYS[" "];
$("speed").onchange = () => setPlaying(Boolean(timer));
$("outline").onchange = () => go(step);
$("scrub").oninput = ({ target }) => go(Number(target.value));
$("run-choice").onchange = $("game-choice").onchange = ({ target }) => {
  choose($("run-choice").value, $("game-choice").value);
  target.blur();
};
