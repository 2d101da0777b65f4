// The list of claims, and the sheet that shows one claim with its receipts and its command.

const PAGE = 12;
let listed = PAGE;

const claimLink = (index, text) => element("a", { href: `#claim-${index}` }, text);
const receiptLink = (position) => element("a", { href: `#receipt-${position}` }, `receipt ${position}`);
const heading = (text) => element("h4", {}, text);

function commandLine(text) {
  const copy = element("button", {}, "Copy");
  copy.dataset.copy = "";
  return element("p", { className: "command" }, element("code", {}, text), copy);
}

function listClaims() {
  const sought = $("claim-search").value.toLowerCase(), verdict = $("claim-verdict").value;
  const found = [...data.claims.entries()].filter(([, claim]) =>
    (!verdict || claim.verdict === verdict) && `${claim.id} ${claim.statement}`.toLowerCase().includes(sought));
  const rank = ({ verdict, supporting }) => verdict === "holds" ? 1 + supporting : 0;
  found.sort(([, one], [, other]) => rank(one) - rank(other));
  const rows = found.slice(0, listed).map(([index, claim]) =>
    element("li", {}, badge(claim.verdict), element("span", { className: "kind" }, claim.kind), claimLink(index, claim.statement)));
  $("claim-list").replaceChildren(...rows.length ? rows : [element("li", { className: "aside" }, "No such claim.")]);
  $("claim-more").hidden = found.length <= listed;
  $("claim-more").textContent = `Show more (${counted(found.length - listed, "claim")} left)`;
}

async function receiptParts(position) {
  const block = log && await loadBlock(Math.floor(position / log.block)).catch(() => null);
  const line = block?.lines[position - block.first] ?? data.cited[position];
  const word = await block?.standing() ?? "unchecked";
  if (!line) return [heading(`Receipt ${position}`), commandLine(`proofbook show ${position} --ledger ${data.evidence}`)];
  const label = word === "unchecked" ? "not hashed by this page" : word;
  const text = element("pre", {}, JSON.stringify(JSON.parse(line), null, 2));
  return [heading(`Receipt ${position}`), badge(label, word), " ", block ? stepLink(block, position) : "", text];
}

function stepLink(block, position) {
  const { run, game } = block.receipt(position) ?? {}, index = block.steps.get(`${run}/${game}`)?.indexOf(position) ?? -1;
  const of = log.plays.find((other) => other.run === run && other.game === game);
  if (!of || index < 0) return "";
  const link = element("a", { href: "#replay" }, "See it in the replay");
  Object.assign(link.dataset, { run, game, step: new Map(of.blocks).get(block.first / log.block) + index });
  return link;
}

async function claimParts(claim) {
  const indexes = new Map(data.claims.map(({ id }, index) => [id, index]));
  const under = claim.rests_on.filter((id) => indexes.has(id)).map((id) => indexes.get(id));
  const details = Object.entries(claim.details).map(([key, value]) =>
    [key.replaceAll("_", " "), typeof value === "string" ? value : JSON.stringify(value, null, 1).slice(0, 1500)]);
  const play = log?.plays.find(({ run, game }) => claim.id === `play:${run}/${game}`);
  const watch = element("a", { href: "#replay" }, "Watch its moves, each with its receipt");
  if (play) Object.assign(watch.dataset, { run: play.run, game: play.game });
  const part = (present, ...children) => present ? children : [];
  return [
    element("p", { className: "verdict" }, badge(claim.verdict), claim.kind),
    element("h3", {}, claim.statement),
    element("p", {}, claim.reason, claim.check ? ` [${claim.check}]` : ""),
    ...part(play, element("p", {}, watch)),
    heading("Recompute it"), commandLine(claim.command),
    ...part(claim.trusts.length, heading("It trusts"), element("p", {}, claim.trusts.join("; "))),
    ...claim.receipt === null ? [] : await receiptParts(claim.receipt),
    ...part(under.length, heading("It rests on"), element("ul", {}, ...under.slice(0, 300).map((index) =>
      element("li", {}, badge(data.claims[index].verdict), " ", claimLink(index, data.claims[index].statement))))),
    ...part(details.length, heading("Details"), element("dl", {}, ...terms(details))),
  ];
}

// Opens the sheet if `hash` names a claim or a receipt, and says whether it did.
function openSheet(hash) {
  const [, kind, number] = hash.match(/^#(claim|receipt)-(\d+)$/) ?? [];
  if (!kind || (kind === "claim" && !data.claims[number])) return false;
  (kind === "claim" ? claimParts(data.claims[number]) : receiptParts(Number(number))).then((parts) => {
    $("sheet-body").replaceChildren(...parts);
    if (!$("sheet").open) $("sheet").showModal();
    $("sheet").scrollTop = 0;
  });
  return true;
}

for (const id of ["claim-search", "claim-verdict"]) $(id).oninput = () => { listed = PAGE; listClaims(); };
$("claim-more").onclick = () => { listed += 200; listClaims(); };
$("sheet-close").onclick = () => $("sheet").close();
$("sheet").onclick = ({ target }) => { if (target === $("sheet")) target.close(); };
