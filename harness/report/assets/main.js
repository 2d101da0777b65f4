// Starts the page and, under --live, follows the ledger.

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, [data-copy]");
  if (!target) return;
  const { copy, run, game, verdict } = target.dataset;
  if (copy !== undefined) {
    navigator.clipboard?.writeText(target.previousElementSibling.textContent).then(() => { target.textContent = "Copied"; });
  } else if (openSheet(target.hash)) event.preventDefault();
  else if (run) {
    $("sheet").close();
    choose(run, game);
  } else if (verdict) {
    $("claim-verdict").value = verdict;
    listClaims();
  }
});

function showNewest() {
  const held = log.plays.filter((other) => data.live || $(`block-${other.blocks.at(-1)[0]}`));
  const last = held.at(-1) ?? log.plays.at(-1);
  if (!last) return;
  const chosen = data.live ? last : held.find((other) => other.run === last.run) ?? last;
  const start = chosen.blocks.find(([index]) => $(`block-${index}`))?.[1] ?? 0;
  choose(chosen.run, chosen.game, data.live ? Infinity : start);
}

async function takeNewAudit() {
  const fresh = new DOMParser().parseFromString(await (await fetch(".")).text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-audited]")) $(part.id).replaceWith(part);
  document.title = fresh.title;
  data = JSON.parse(fresh.getElementById("data").textContent);
  blocks.clear(); // Their notes may have changed.
  listClaims();
  go(step);
}

function takeNewReceipts(grown) {
  const atEnd = !play || step === play.steps - 1, atNewest = !play || play === log.plays.at(-1);
  if (log) blocks.delete(log.roots.length - 1);
  log = grown;
  if (atEnd && atNewest) showNewest();
  else choose(play.run, play.game, atEnd ? Infinity : step);
}

async function follow(edition) {
  try {
    const head = await (await fetch(`head/${log?.size ?? 0}`)).json();
    if (!$("checks").querySelector(".tampered")) $("alarm").hidden = true;
    if (head.log) takeNewReceipts(head.log);
    if (head.edition !== edition) await takeNewAudit();
    if (head.log) await checkIntegrity();
    edition = head.edition;
  } catch {
    raiseAlarm("The live report does not answer, so this page may be out of date.");
  }
  setTimeout(follow, 700, edition);
}

listClaims();
openSheet(location.hash);
if (log) {
  showNewest();
  setTimeout(checkIntegrity, 100);
}
if (data.live) follow(0);
