// Shows times in the reader's zone, and sends runs and choices without leaving the page.
const byId = (id) => document.getElementById(id);
// The countdown follows the server's clock, which is the one that the deadline goes by.
const skew = Date.parse(byId("standing")?.dataset.now) - Date.now() || 0;

function showTimes() {
  const day = { year: "numeric", month: "short", day: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
  for (const time of document.querySelectorAll("time:not([title])")) {
    const second = "seconds" in time.dataset ? "2-digit" : undefined;
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString([], { ...day, ...clock, second });
  }
  for (const countdown of document.querySelectorAll("[data-until]")) {
    const seconds = Math.ceil((Date.parse(countdown.dataset.until) + 1000 - Date.now() - skew) / 1000);
    const units = [[86400, "days"], [3600, "hours"], [60, "minutes"], [1, "seconds"]];
    const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [];
    const rest = unit ? `for ${Math.floor(seconds / size)} more ${unit}` : "which is now past";
    countdown.textContent = seconds === 1 ? "" : `, ${rest}`;
  }
}

function tell(heading, lines, refused) {
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const box = make(
    "div",
    { className: refused ? "outcome refused" : "outcome" },
    make("p", {}, make("strong", {}, heading)),
    make("ul", {}, ...lines.map((line) => make("li", {}, line))),
  );
  byId("outcome").replaceChildren(box);
  box.scrollIntoView({ block: "nearest" });
}

async function refresh() {
  const reply = await fetch("./");
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of document.querySelectorAll("[data-refresh]")) {
    part.replaceWith(fresh.getElementById(part.id) ?? part);
  }
  showTimes();
}

// Gives the reply, or shows why there is none.
async function post(address, body, failure) {
  try {
    const reply = await fetch(address, { method: "POST", body });
    const answer = await reply.json();
    if (reply.ok) return answer;
    tell(reply.status < 500 ? failure : "The server is in trouble.", answer.faults, true);
  } catch {
    const causes = "The connection broke, or the file changed after you chose it.";
    tell("No answer came.", [causes, "Try again: the same file never counts twice."], true);
  }
}

function showReceipt({ run, repeated, notices }) {
  const scores = Object.entries(run.metrics ?? {}).map(
    ([name, value]) => `${name} ${value?.toFixed(4) ?? "unrated"}`,
  );
  tell(
    repeated
      ? `This file is run ${run.number} already (${run.status}), so it took no try.`
      : `Run ${run.number} is accepted in ${run.phase}.`,
    [
      run.faults || scores.join(", ") || "Its scores are hidden until the results are released.",
      `SHA-256 of ${run.file}: ${run.sha256}`,
      ...notices,
    ],
  );
}

function prepareUpload(form) {
  const [input, button] = [form.elements.file, form.querySelector("button")];
  const [zone, invitation] = [form.querySelector(".drop"), byId("picked").textContent];
  const showPicked = () => {
    byId("picked").textContent = input.files[0]?.name ?? invitation;
    button.disabled = !input.files.length;
  };
  input.addEventListener("change", showPicked);

  // A file dropped anywhere is meant for the form. The browser would leave the page to show it.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind !== "drop") return;
      if (event.dataTransfer.files.length > 1) return tell("Drop one file at a time.", [], true);
      input.files = event.dataTransfer.files;
      showPicked();
    });
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [file, { phase, description }] = [input.files[0], form.elements];
    const failure = "The run was refused, and took no try.";
    if (file.size > form.dataset.limit) {
      return tell(failure, [`${file.name} is over the limit of ${form.dataset.limit / 1e6} MB.`], true);
    }
    const query = { name: file.name, phase: phase.value, description: description.value };
    Object.assign(button, { disabled: true, textContent: "Sending" });
    const receipt = await post(`${form.action}?${new URLSearchParams(query)}`, file, failure);
    // A file that is mended must be chosen again, or the browser would not read it.
    input.value = "";
    button.textContent = "Send";
    showPicked();
    if (!receipt) return;
    description.value = "";
    showReceipt(receipt);
    await refresh();
  });
  showPicked();
}

document.addEventListener("click", async ({ target }) => {
  const { post: address, ask } = target.dataset ?? {};
  if (!address || (ask && !confirm(ask))) return;
  if (await post(address, null, "Nothing was changed.")) await refresh();
});

for (const place of document.querySelectorAll("[data-server]")) {
  place.textContent = new URL(place.dataset.server, location).href.replace(/\/$/, "");
}
if (byId("upload")) prepareUpload(byId("upload"));
showTimes();
setInterval(showTimes, 1000);
