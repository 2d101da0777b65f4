// The log as this page holds it, and the checks of its hashes. blocks.py states the format.

const GRID_BYTES = 4096;
const KEPT_BLOCKS = 24;
const $ = (id) => document.getElementById(id);
const utf8 = new TextEncoder();
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
const canHash = Boolean(crypto.subtle);
const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

let data = JSON.parse($("data").textContent);
let log = data.log;
const blocks = new Map();

// Strings among the children become text nodes. Nothing from the evidence is ever parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const badge = (word, tone = word) => element("span", { className: `badge ${tone}` }, word);
const terms = (pairs) => pairs.flatMap(([name, ...value]) => [element("dt", {}, name), element("dd", {}, ...value)]);

function fromBase64(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

async function merkleRoot(hashes) {
  while (hashes.length > 1) {
    const above = [];
    for (let i = 0; i < hashes.length; i += 2) {
      if (!hashes[i + 1]) above.push(hashes[i]);
      else {
        const node = new Uint8Array(65).fill(1);
        node.set(hashes[i], 1);
        node.set(hashes[i + 1], 33);
        above.push(sha256(node));
      }
    }
    hashes = await Promise.all(above);
  }
  return hashes[0];
}

// The root and the key are held to those at the foot of the page, which a reader can compare with their own.
const isShown = (id, value, { size }) => (data.live && size > data.audited) || $(id).textContent === value;

async function rootMatches(known) {
  const [, signedSize, signedRoot] = known.checkpoint.split("\n"), root = hex(await merkleRoot(known.roots.map(fromHex)));
  return Number(signedSize) === known.size && root === hex(fromBase64(signedRoot)) && isShown("root", root, known);
}

async function signatureMatches(known) {
  if (!isShown("key", known.key, known)) return false;
  const { checkpoint } = known, [name, , ...rest] = known.key.split("+"), raw = fromBase64(rest.join("+")).subarray(1);
  const key = await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]);
  const end = checkpoint.lastIndexOf("\n\n"), text = utf8.encode(checkpoint.slice(0, end + 1));
  for (const [, signer, signature] of checkpoint.slice(end + 2).split("\n").map((line) => line.split(" "))) {
    if (signer === name && await crypto.subtle.verify("Ed25519", key, fromBase64(signature).subarray(4), text)) return true;
  }
  return false;
}

// `signed` is null where the browser has no Ed25519.
function checkHead(known) {
  return known.checked ??= Promise.all([
    rootMatches(known).catch(() => false),
    signatureMatches(known).catch((error) => error.name === "NotSupportedError" ? null : false),
  ]).then(([rooted, signed]) => ({ rooted, signed }));
}

class Block {
  constructor(number, bytes, known) {
    const { roots, size, block } = this.known = known;
    const length = new DataView(bytes.buffer).getUint32(0);
    const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, 4 + length)));
    const frames = bytes.slice(4 + length), words = new Uint32Array(frames.buffer);
    for (let i = GRID_BYTES / 4; i < words.length; i++) words[i] ^= words[i - GRID_BYTES / 4];
    this.first = number * block;
    this.root = roots[number];
    // A live ledger may have grown since its head was read.
    this.lines = data.live ? header.lines.slice(0, size - this.first) : header.lines;
    this.receipts = this.lines.map((line) => JSON.parse(line));
    this.frames = new Map(header.framed.map((at, i) => [at, frames.subarray(i * GRID_BYTES, (i + 1) * GRID_BYTES)]));
    this.notesOf = (position) => (header.noted[position] ?? []).map((index) => header.notes[index]);
    this.steps = new Map();
    this.receipts.forEach(({ kind, run, game }, index) => {
      if (kind !== "action/1" && kind !== "opening/1") return;
      if (!this.steps.has(`${run}/${game}`)) this.steps.set(`${run}/${game}`, []);
      this.steps.get(`${run}/${game}`).push(this.first + index);
    });
  }

  receipt(position) {
    return this.receipts[position - this.first];
  }

  linesMatch() {
    const leaves = () => Promise.all(this.lines.map((line) => sha256(utf8.encode(`\0${line}`))));
    return this.matched ??= leaves().then(merkleRoot).then((root) => Boolean(root) && hex(root) === this.root);
  }

  // A block that matches its own root shows nothing, unless that root leads to the signed one.
  async standing() {
    if (!canHash) return "unchecked";
    const [lines, { rooted, signed }] = await Promise.all([this.linesMatch(), checkHead(this.known)]);
    return lines && rooted && signed !== false ? "intact" : "tampered";
  }

  async frameMatches(position) {
    return `blob:${hex(await sha256(this.frames.get(position)))}` === this.receipt(position)?.frame;
  }
}

// Gives null for a block that this file leaves out, and throws for one that is damaged.
async function unpack(number) {
  const known = log, held = $(`block-${number}`);
  if (!held && !data.live) return null;
  const source = held ? new Response(fromBase64(held.textContent)) : await fetch(`block/${number}`);
  const bytes = await new Response(source.body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  return new Block(number, new Uint8Array(bytes), known);
}

function loadBlock(number) {
  const loading = blocks.get(number) ?? unpack(number);
  loading.catch(() => blocks.delete(number));
  blocks.delete(number);
  blocks.set(number, loading);
  if (blocks.size > KEPT_BLOCKS) blocks.delete(blocks.keys().next().value);
  return loading;
}

function raiseAlarm(text) {
  Object.assign($("alarm"), { hidden: false, textContent: text });
}

// No verdict of a changed file may go on looking like a pass.
function showTampered(why) {
  raiseAlarm(`This report has been tampered with. ${why}`);
  document.body.classList.add("broken");
  document.title = "proofbook: tampered";
  $("verdict").replaceChildren(badge("tampered"));
  $("summary").className = "tampered";
  $("headline").textContent = "This report has been changed.";
  $("meaning").textContent = "It no longer matches the signed log, so rely on nothing in it. Audit the evidence yourself.";
}

async function checkBlocks(known) {
  const found = { receipts: 0, steps: 0, frames: 0, badBlocks: [], badFrames: [] };
  for (const number of known.roots.keys()) {
    if (!$(`block-${number}`)) continue;
    const block = await loadBlock(number).catch(() => null);
    if (!block || !await block.linesMatch()) found.badBlocks.push(number * known.block);
    const framed = [...block?.frames.keys() ?? []], matches = await Promise.all(framed.map((at) => block.frameMatches(at)));
    found.badFrames.push(...framed.filter((_, index) => !matches[index]));
    found.receipts += block?.lines.length ?? 0;
    found.frames += framed.length;
    for (const positions of block?.steps.values() ?? []) found.steps += positions.length;
  }
  return found;
}

async function checkIntegrity() {
  const known = log, rows = [];
  const add = (result, good, bad) => rows.push([result ? "intact" : "tampered", result ? good : bad]);
  if (!canHash) rows.push(["unchecked", "This browser offers no hashing here. Open the file itself, or serve it over HTTPS."]);
  else {
    const { rooted, signed } = await checkHead(known);
    add(rooted,
      `The log's root, rebuilt from ${counted(known.roots.length, "block")}, is the checkpoint's.`,
      "The log's root is not the checkpoint's.");
    if (signed === null) rows.push(["unchecked", "This browser cannot check an Ed25519 signature."]);
    else add(signed, "The checkpoint is signed by the key at the foot of this page.", "The checkpoint's signature is wrong.");
    const { receipts, steps, frames, badBlocks, badFrames } = await checkBlocks(known);
    if (receipts || badBlocks.length) {
      add(!badBlocks.length, `${counted(receipts, "receipt")} hash to the roots of their blocks.`,
        `Receipts were changed in the block from receipt ${badBlocks.slice(0, 5).join(", ")}.`);
    }
    if (frames) {
      add(!badFrames.length, `${counted(frames, "frame")} hash to the names in their receipts.`,
        `${counted(badFrames.length, "frame")} changed, at receipt ${badFrames.slice(0, 5).join(", ")}.`);
    }
    if (frames < steps) rows.push(["unchecked", `The frames of ${counted(steps - frames, "step")} are withheld.`]);
    if (receipts < known.size && !badBlocks.length) {
      rows.push(["unchecked", data.live ? "Receipts and frames are hashed as you open them."
        : `${counted(known.size - receipts, "receipt")} and their frames are not in this file. proofbook report --live serves them all.`]);
    }
  }
  $("checks").replaceChildren(...rows.map(([word, text]) => element("li", {}, badge(word), element("span", {}, text))));
  $("checks").dataset.done = "";
  const broken = rows.filter(([word]) => word === "tampered").map(([, text]) => text);
  if (broken.length) showTampered(broken.join(" "));
}
