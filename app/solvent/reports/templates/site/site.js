// The pages work without this. It adds monitoring's verdicts, and scores a file that is dropped.

async function showHealth() {
  // One at a time: a worker lets only a few monitoring requests wait.
  for (const line of document.querySelectorAll("[data-health]")) {
    const answer = await fetch(line.dataset.health);
    if (!answer.ok) continue;
    const [light, words] = new DOMParser().parseFromString(await answer.text(), "text/html").body.children;
    line.firstElementChild.replaceWith(light);
    line.lastElementChild.replaceWith(words);
  }
}

async function scoreFile(form) {
  const status = form.querySelector("[role=status]"), button = form.querySelector("button");
  const say = (light, ...parts) => { status.className = `box ${light}`; status.replaceChildren(...parts); };
  const file = form.file.files[0], kind = form.querySelector("#answer-in").selectedOptions[0];
  const url = new URL(form.action);
  for (const box of form.querySelectorAll("[data-option]")) {
    if (box.value) url.searchParams.set(box.dataset.option, box.value);
  }
  button.disabled = true;
  say("", `Scoring ${file.name}…`);
  try {
    const answer = await fetch(url, {method: "POST", body: new FormData(form), headers: {Accept: kind.dataset.media}});
    if (answer.status === 401) return say("red", "The sign-in has ended. Load the page again.");
    if (!answer.ok) return say("red", `${file.name} was not scored. ${(await answer.json()).detail}`);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await answer.blob());
    link.download = link.textContent = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}_scored.${kind.value}`;
    const notes = decodeURIComponent(answer.headers.get("solvent-notes") ?? "");
    say("green", "Done: ", link, `. A row that could not be scored says why in the column “error”. ${notes}`);
    link.click();
  } catch {
    say("red", "No answer came from the service. Look a borrower up before you send the file again.");
  } finally {
    button.disabled = false;
  }
}

function acceptFiles(form) {
  const hasFiles = event => event.dataTransfer.types.includes("Files");
  for (const part of form.querySelectorAll("[data-scripted]")) part.hidden = false;
  form.addEventListener("submit", event => { event.preventDefault(); scoreFile(form); });
  addEventListener("dragover", event => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", event => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    if (form.querySelector("button").disabled) return;
    form.file.files = event.dataTransfer.files;
    form.scrollIntoView({block: "nearest"});
    form.requestSubmit();
  });
}

document.querySelectorAll(".drop").forEach(acceptFiles);
showHealth();
