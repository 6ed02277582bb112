// The permission grid: presses on cells, ticks and the bar, and arrow keys.

const PRESS_TIMEOUT = 30_000;
// Presses that have no answer yet, oldest first, and by cell, the last press if it failed.
const unanswered = new Set();
const failed = new Map();
let pressesSent = 0;

function all(selector) {
  return [...document.querySelectorAll(selector)];
}

on("click", "[name=set]", async (button, event) => {
  event.preventDefault();
  const [source, tool, action, effect, state] = button.value.split("_");
  const cell = button.closest("td");
  const label = `${cell.querySelector(".switch").ariaLabel} → ${button.title}`;
  const press = { source, tool, action, effect, state, label, cell: cell.id };
  // Presses go at once and side by side, unless one can change what another's cell shows.
  const earlier = [...unanswered].filter((other) => reaches(other, press) || reaches(press, other));
  press.saved = send(press, earlier, button.form);
  unanswered.add(press);
  failed.delete(press.cell);
  markCells();
  if (effect === "inherit") cell.querySelector("[aria-pressed=true]").focus();
  if (await press.saved) failed.delete(press.cell);
  else failed.set(press.cell, press);
  unanswered.delete(press);
  markCells();
});

function reaches(press, other) {
  return press.source === other.source && press.action === other.action && ["0", other.tool].includes(press.tool);
}

async function send(press, earlier, form) {
  for (const other of earlier) {
    // What the person's own press did to this cell is no conflict.
    if ((await other.saved) && reaches(other, press)) press.state = stateOf(press.cell) ?? press.state;
  }
  const body = new URLSearchParams(new FormData(form));
  body.set("set", [press.source, press.tool, press.action, press.effect, press.state].join("_"));
  for (const box of all("[name=ticked]")) body.append("tools", box.value);
  for (const rows of all("tbody[data-source]")) body.append("sources", rows.dataset.source);
  try {
    const response = await fetch(form.getAttribute("action"), {
      method: "POST",
      body,
      // Each press is meant, so the server must not take it for a repeat of an earlier one.
      headers: { "HX-Request": "true", "X-Answers-Seen": pressesSent++ },
      redirect: "manual",
      signal: AbortSignal.timeout(PRESS_TIMEOUT),
    });
    if (response.headers.has("HX-Redirect")) {
      // The change waits for a second person.
      unanswered.clear();
      location.assign(response.headers.get("HX-Redirect"));
      return false;
    }
    if (response.headers.has("HX-Refresh") || response.type === "opaqueredirect") {
      // The sign-in has lapsed, or the agent or role has gone. The next page says so.
      unanswered.clear();
      location.reload();
      return false;
    }
    const answer = parse(await response.text());
    const { revision, refusal } = answer.getElementById("pressed").dataset;
    const shown = document.getElementById("grid").dataset;
    // Answers can overtake each other.
    if (Number(revision) >= Number(shown.revision)) {
      shown.revision = revision;
      redraw(answer);
    }
    if (refusal) toast("error", refusal);
    return !refusal;
  } catch {
    toast("error", form.dataset.unsure.replace("{cell}", () => press.label));
    return false;
  }
}

function stateOf(cell) {
  return document.getElementById(cell)?.dataset.state;
}

function markCells() {
  for (const cell of all("[data-press]")) delete cell.dataset.press;
  // A press that got no answer may have been saved all the same.
  const unsaved = [...failed.values()].filter((press) => stateOf(press.cell) !== press.effect);
  for (const press of unsaved) mark(press, "failed");
  for (const press of unanswered) mark(press, "saving");
}

function mark(press, progress) {
  const cell = document.getElementById(press.cell);
  if (!cell) return;
  cell.dataset.press = progress;
  cell.querySelector(".press").textContent = document.getElementById("cells").dataset[progress];
}

addEventListener("beforeunload", (event) => unanswered.size && event.preventDefault());

// The ticks and the bar's choices live in the URL's fragment, so they outlast a filter, another page, a reload,
// Back and a cancelled preview.
const choice = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const ticked = new Set((choice.get("ticked") ?? "").split(",").filter(Boolean));

function showChoice() {
  choice.delete("ticked");
  if (ticked.size) choice.set("ticked", [...ticked]);
  if (choice.size) history.replaceState(history.state, "", `#${choice}`);
  for (const link of all("#grid nav a")) link.hash = choice;
  const bar = document.getElementById("bulk");
  if (!bar) return;
  const boxes = all("[name=ticked]");
  for (const box of boxes) box.checked = ticked.has(box.value);
  const shown = boxes.filter((box) => box.checked).length;
  const everything = document.getElementById("tick-all");
  everything.checked = shown > 0 && shown === boxes.length;
  everything.indeterminate = shown > 0 && shown < boxes.length;
  for (const select of bar.querySelectorAll("select")) select.value = choice.get(select.name) ?? select.value;
  const option = bar.querySelector("[value=ticked]");
  const text = shown === ticked.size ? option.dataset.counted : option.dataset.elsewhere;
  option.textContent = text.replace("{count}", ticked.size).replace("{hidden}", ticked.size - shown);
  bar.classList.toggle("in-use", ticked.size > 0);
  document.getElementById("untick").hidden = !ticked.size;
}

// Once tools have been ticked, only the person's own choice widens the bar to all that match.
function tick(ids, checked) {
  for (const id of ids) checked ? ticked.add(id) : ticked.delete(id);
  choice.set("scope", "ticked");
  showChoice();
}

on("change", "[name=ticked]", (box) => tick([box.value], box.checked));
on("change", "#tick-all", (box) => tick(all("[name=ticked]").map((other) => other.value), box.checked));
on("click", "#untick", () => tick([...ticked], false));
on("change", "#bulk select", (select) => {
  choice.set(select.name, select.value);
  showChoice();
});
on("formdata", "#bulk", (bar, event) => event.formData.set("ticked", [...ticked]));

showChoice();
on("htmx:afterSwap", "#grid", () => {
  // "All that match" was chosen of the filter before this one.
  if (ticked.size) choice.set("scope", "ticked");
  showChoice();
  markCells();
});

// Arrow keys only move the focus: passing over a button must not set it.
on("keydown", ".switch button", (button, event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const row = button.closest("tr");
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    const buttons = [...row.querySelectorAll(".switch button")];
    return buttons[buttons.indexOf(button) + step]?.focus();
  }
  const rows = all(".permissions tr:has(.switch)");
  const next = rows[rows.indexOf(row) + step];
  const pressed = "[aria-pressed=true]";
  (next?.cells[button.closest("td").cellIndex].querySelector(pressed) ?? next?.querySelector(pressed))?.focus();
});
