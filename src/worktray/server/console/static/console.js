// Pages are whole without this. It adds the session's key, the viewer's time zone, updates, and a few conveniences.
"use strict";

const byId = (id) => document.getElementById(id);

// The cookie is sealed with this, which no other port of the host can read. See session.py.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "post") return;
  localStorage.worktrayKey ??= crypto.getRandomValues(new Uint32Array(8)).join("-");
  formData.set("key", localStorage.worktrayKey);
});

function tellZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `worktray_zone=${encodeURIComponent(zone)}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  if (isSet()) return;
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (isSet() && byId("live") && zone !== document.documentElement.dataset.zone) location.reload();
}

const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

async function untilSeen() {
  while (document.hidden) {
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

// The server says how long to wait, by what the last update cost it. A hidden tab asks for nothing.
async function keepUpToDate() {
  for (let least = 0; byId("live")?.dataset.refresh; least = 5) {
    await pause(Math.max(least, Number(byId("live").dataset.refresh)));
    await untilSeen();
    const live = byId("live");
    const before = new Map(liveButtons().map((button) => [button, meaningOf(button)]));
    await htmx.ajax("GET", location.href, { source: live, target: live, select: "#live", swap: "outerMorph" });
    // An update may move a button, or turn Pause into Resume. As a new element, it takes no press at first.
    for (const button of liveButtons()) {
      if (before.get(button) !== meaningOf(button)) button.replaceWith(button.cloneNode(true));
    }
  }
}

const liveButtons = () => [...document.querySelectorAll("#live [method=post] button")];
const meaningOf = (button) => [button.outerHTML, button.offsetTop, button.offsetLeft].join();

const file = document.querySelector("#import .drop input");

// The preview's hidden inputs stay, because the next request needs them.
function clearPreview() {
  byId("preview").querySelectorAll(":scope > :not(input)").forEach((part) => part.remove());
}

// An update must not lead away to the sign-in while something is typed. Sending the form does, and keeps it.
let hasTyped = false;
document.addEventListener("input", ({ target }) => (hasTyped ||= target.form?.method === "post"));
document.addEventListener("htmx:after:request", (event) => {
  const { sourceElement, response } = event.detail.ctx;
  if (hasTyped && sourceElement.id === "live" && response.headers.has("HX-Redirect")) event.preventDefault();
});

// A refusal that htmx does not swap in means that the page's queue or item is gone. The reload says so.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  const status = ctx.response.status;
  const isGone = ctx.sourceElement.id === "live" ? status >= 400 && status < 500 : status === 404;
  if (isGone) location.reload();
  byId("offline").hidden = status < 500;
  if (file) byId("signed-out").hidden = status !== 401;
  if (file && status === 401) byId("signed-out").scrollIntoView({ block: "nearest" });
});
// On a phone, a preview or its refusal comes below the screen. It must not pull away an option that is being typed.
document.addEventListener("htmx:after:swap", () => {
  if (file && !document.activeElement.closest("#options .field")) byId("preview").scrollIntoView({ block: "nearest" });
});
// A browser refuses to send a file that has changed since it was chosen, and reports that as a network error.
document.addEventListener("htmx:error", async () => {
  try {
    await file?.files[0]?.slice(0, 1).arrayBuffer();
    byId("offline").hidden = false;
  } catch {
    file.value = "";
    clearPreview();
    byId("file-changed").hidden = false;
    byId("file-changed").scrollIntoView({ block: "nearest" });
  }
});

// Lets the box `all` tick all boxes of this name, and calls `show` whenever the ticks change.
function tickAll(all, name, show) {
  if (!all) return;
  const boxes = [...all.form.querySelectorAll(`[type=checkbox][name=${name}]`)];
  const update = () => {
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    show(new FormData(all.form).getAll(name));
  };
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  all.form.addEventListener("change", update);
  addEventListener("pageshow", update);
}

tickAll(byId("tick-all"), "tick", (ticks) => {
  document.querySelectorAll(".several [data-count]").forEach((count) => (count.textContent = `${ticks.length} ticked`));
});

// Ticks travel in the address, so they outlast paging, sorting and Cancel.
tickAll(byId("pick-all"), "pick", (picks) => {
  const words = byId("picked");
  words.dataset.none ??= words.textContent;
  words.textContent = picks.length ? `Actions and Export apply to the ${picks.length} that you ticked.` : words.dataset.none;
  byId("untick").hidden = !picks.length;
  for (const link of document.querySelectorAll("[data-with-ticks]")) {
    const address = new URL(link.href);
    address.searchParams.delete("pick");
    picks.forEach((pick) => address.searchParams.append("pick", pick));
    link.href = address;
  }
});

// An address that is shared should hold only the filters in use.
byId("filters")?.addEventListener("formdata", ({ formData }) => {
  for (const name of new Set(formData.keys())) {
    if (name !== "column" && formData.getAll(name).join("") === "") formData.delete(name);
  }
});

// Choosing the same file again, once it is corrected, must count as a change.
file?.addEventListener("click", () => {
  file.value = "";
  clearPreview();
});
const drop = document.querySelector(".drop");
drop?.addEventListener("dragover", (event) => event.preventDefault());
drop?.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.control.files = event.dataTransfer.files;
  drop.control.dispatchEvent(new Event("change", { bubbles: true }));
});
// Only the browser can save a download, so htmx must not send the form for that button.
const keepFromHtmx = (event) => event.submitter?.hasAttribute("formaction") && event.stopPropagation();
if (file) document.addEventListener("submit", keepFromHtmx, { capture: true });

// Pressing a button also ends the edit of an option. A preview at that moment would take the button away.
let isPressingButton = false;
byId("import")?.addEventListener("pointerdown", ({ target }) => (isPressingButton = !!target.closest("button")));
byId("import")?.addEventListener("keydown", () => (isPressingButton = false));
byId("import")?.addEventListener("change", ({ target }) => {
  if (target === file) byId("file-changed").hidden = true;
  if (target === file || (file.files.length && !isPressingButton)) byId("import").dispatchEvent(new Event("preview"));
});

// A double click sends a form once. Its second request would cancel the first, whose answer may show a secret once.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.defaultPrevented) return;
  if (event.timeStamp - sentAt < 2000) event.preventDefault();
  else sentAt = event.timeStamp;
});
// This makes a reload ask for the page, and not send its form again.
history.replaceState(null, "", location.href);

document.addEventListener("click", async ({ target }) => {
  document.querySelectorAll("details.menu[open]").forEach((menu) => (menu.open = !!target.closest(".menu summary")));
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(byId(target.dataset.copy).textContent);
  target.textContent = "Copied";
});

document.addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && document.querySelector("details[open]:has(> summary.button)");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

document.querySelector("#filters [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
document.querySelector("[aria-invalid]")?.scrollIntoView({ block: "center" });
document.querySelector("form[data-send]")?.requestSubmit();
tellZone();
keepUpToDate();
