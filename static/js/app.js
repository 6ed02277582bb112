// What every page shares. Behaviour hangs on data attributes, since the Content-Security-Policy allows no inline script.

const root = document.documentElement;
const toasts = document.querySelector(".toasts");

function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

function toast(tone, text) {
  const notice = Object.assign(document.createElement("div"), { className: `notice ${tone}`, textContent: text });
  toasts.append(notice);
  setTimeout(() => notice.remove(), 8000);
}

document.cookie = `time_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// On a phone, the current tab can lie past the edge of its strip.
const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth - innerWidth + 48;

htmx.onLoad((loaded) => {
  // On a first visit the server did not know the zone yet.
  if (!root.dataset.zone) {
    const parts = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
    for (const time of loaded.querySelectorAll("time[data-exact]")) {
      time.textContent = new Date(time.dateTime).toLocaleString(root.lang, parts);
    }
  }
  for (const notice of toasts.querySelectorAll(".success")) setTimeout(() => notice.remove(), 5000);
});

on("click", ".toasts .notice", (notice) => notice.remove());

on("click", "[data-copy]", async (button) => {
  const code = button.parentElement.querySelector("pre");
  // The clipboard exists only over HTTPS and on localhost.
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent);
  if (navigator.clipboard) toast("success", button.dataset.copy);
});

on("change", "[data-tick-all]", (box) => {
  for (const other of document.querySelectorAll(box.dataset.tickAll)) other.checked = box.checked;
});

on("change", "form[data-submit-on-change]", (form) => form.requestSubmit());

on("click", "button[data-confirm]", (button, event) => {
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = button.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = button.textContent.trim() || button.ariaLabel;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && button.form.requestSubmit(button);
  dialog.showModal();
});

on("keydown", "body", (body, event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, (event) => {
    // A poll that fails simply tries again.
    if (event.detail.requestConfig.triggeringEvent) toast("error", toasts.dataset.failed);
  });
}
