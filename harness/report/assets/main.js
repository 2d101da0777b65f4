// Starts the page and, under --live, follows the ledger.

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, [data-copy]");
  if (!target) return;
  const { copy, run, game, verdict } = target.dataset;
  if (copy !== undefined) {
    navigator.clipboard?.writeText(target.previousElementSibling.textContent).then(() => { target.textContent = "Copied"; });
  } else if (openSheet(target.hash)) event.preventDefault();
  else if (run) {
    if (target.closest("#viewer")) event.preventDefault();
    $("sheet").close();
    choose(run, game, Number(target.dataset.step ?? 0));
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
  document.body.classList.remove("broken");
  data = JSON.parse(fresh.getElementById("data").textContent);
  listClaims();
}

// Takes null for a log that the audit did not accept: nothing of that is shown.
function takeLog(grown) {
  const atEnd = !play || step === play.steps - 1, atNewest = !play || play === log.plays.at(-1);
  if (log) blocks.delete(log.roots.length - 1);
  log = grown;
  $("integrity").hidden = !log;
  if (!log?.plays.length) {
    setPlaying(false);
    play = null;
    $("replay").hidden = true;
  } else if (atEnd && atNewest) showNewest();
  else choose(play.run, play.game, atEnd ? Infinity : step);
}

async function follow() {
  const headAfter = async (size) => (await fetch(`head/${size}`)).json();
  try {
    const head = await headAfter(log?.size ?? 0), renewed = head.edition !== data.edition;
    if (renewed) {
      const longest = await headAfter(0);
      await takeNewAudit();
      blocks.clear(); // Their notes may have changed, or the whole history.
      takeLog(longest.edition === data.edition ? longest.log : data.log);
      watchThumbnails(document);
    } else if (head.log) takeLog(head.log);
    if (!document.body.classList.contains("broken")) $("alarm").hidden = true;
    if (log && (renewed || head.log)) await checkIntegrity();
  } catch {
    raiseAlarm("The live report does not answer, so this page may be out of date.");
  }
  setTimeout(follow, 700);
}

listClaims();
openSheet(location.hash);
if (log) {
  showNewest();
  watchThumbnails(document);
  setTimeout(checkIntegrity, 100);
}
if (data.live) follow();
