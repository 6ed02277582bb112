// The inbox's keyboard shortcuts. No key approves: that takes reading the request.

const inbox = document.querySelector(".inbox");
const comment = document.getElementById("comment");
const rows = () => [...inbox.querySelectorAll(".requests > li")];
const boxes = () => [...inbox.querySelectorAll("[name=request]")];
const focusedRow = () => rows().findIndex((row) => row.contains(document.activeElement));

function focusRow(index) {
  const all = rows();
  all[Math.max(0, Math.min(index, all.length - 1))]?.querySelector("a").focus();
}

function showTicks() {
  if (!comment) return;
  const ticked = boxes().filter((box) => box.checked).length;
  Object.assign(document.getElementById("ticked-count"), { textContent: ticked, hidden: !ticked });
  const all = document.getElementById("tick-all");
  if (!all) return;
  all.parentElement.hidden = false;
  all.checked = ticked === boxes().length;
  all.indeterminate = ticked > 0 && !all.checked;
}

const shortcuts = {
  j: () => focusRow(focusedRow() + 1),
  k: () => focusRow(focusedRow() - 1),
  x: () => boxes()[focusedRow()]?.click(),
  // On a tick, Enter would submit the form and so reject.
  Enter: () => rows()[focusedRow()].querySelector("a").click(),
  r() {
    if (!boxes().some((box) => box.checked)) shortcuts.x();
    comment?.focus();
  },
  Escape() {
    const first = boxes().findIndex((box) => box.checked);
    if (document.activeElement === comment) focusRow(first);
    for (const box of boxes()) box.checked = false;
    showTicks();
  },
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.id === "tick-all") return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
  if (event.target === comment && event.key !== "Escape") return;
  if (event.key === "Enter" && focusedRow() < 0) return;
  event.preventDefault();
  shortcuts[event.key]();
});

// htmx gives focus back by id. When the row has gone, the one that took its place gets it.
let rowBeforeSwap = -1;
document.addEventListener("htmx:beforeSwap", () => (rowBeforeSwap = focusedRow()));
document.addEventListener("htmx:afterSettle", () => {
  if (rowBeforeSwap >= 0 && document.activeElement === document.body) focusRow(rowBeforeSwap);
  showTicks();
});

document.addEventListener("change", showTicks);
document.getElementById("shortcuts").hidden = false;
showTicks();
