// The grid's ticks and arrow keys, and previews that replay past calls.

function ticks() {
  return [...document.querySelectorAll("[name=ticked]:checked")];
}

on("change", "#grid", (grid, event) => {
  if (event.target.type === "checkbox") document.querySelector("#bulk [name=scope]").value = ticks().length ? "ticked" : "matching";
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
  const rows = [...document.querySelectorAll(".permissions tr:has(.switch)")];
  const next = rows[rows.indexOf(row) + step];
  const pressed = "[aria-pressed=true]";
  (next?.cells[button.closest("td").cellIndex].querySelector(pressed) ?? next?.querySelector(pressed))?.focus();
});

// The answer is a stream of lines, each a JSON string with the panel's next state.
async function replay(form) {
  const panel = form.querySelector("[data-replay]");
  const body = new FormData(form);
  body.set("preview", "yes");
  panel.running?.abort();
  panel.running = new AbortController();
  try {
    const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, signal: panel.running.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      if (lines.length) panel.innerHTML = JSON.parse(lines.at(-1));
    }
  } catch (error) {
    if (error.name !== "AbortError") toast("error", toasts.dataset.failed);
  }
}

on("click", "[data-preview]", (button) => replay(button.form));
// A preview of what the form no longer says would mislead.
on("input", "form:has([data-preview])", (form) => form.querySelector("[data-replay]").replaceChildren());
for (const panel of document.querySelectorAll("[data-replay=now]")) replay(panel.closest("form"));
