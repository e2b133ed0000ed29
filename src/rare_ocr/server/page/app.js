// The web UI's entry point: select an image, a region and constraints, and send them to /explain.
import { createElement, getElement } from "./dom.js";
import { RegionEditor } from "./region-editor.js";
import { clearResult, renderResult } from "./result-view.js";
import { setAttributes } from "./svg.js";

const TOOL_HINTS = {
  whole: "Point at a character to see its attention weights.",
  box: "Drag a box around a word. Keys: arrows move, Space sets a corner.",
  polygon: "Click around a word, then on the first point. Keys: arrows, Space, Enter.",
};
const CONSTRAINT_FIELDS = ["lexicon", "pattern", "allow"];
const ALTERNATIVE_COUNT = 3;
const DEBOUNCE_MILLISECONDS = 150;
const STAGE_MARGIN_FRACTION = 0.05;

const input = { file: null, imageSize: [1, 1], region: null };
let abortController = new AbortController();
let latestLoadId = 0;

const regionEditor = new RegionEditor(getElement("stage"), getElement("region"), (region) => {
  input.region = region;
  requestExplanation();
});

function buildFormData() {
  const formData = new FormData();
  formData.append("image", input.file);
  formData.append("top", ALTERNATIVE_COUNT);
  if (input.region) formData.append("regions", JSON.stringify([input.region]));
  for (const name of CONSTRAINT_FIELDS) {
    const { value } = getElement(name);
    if (value.trim()) formData.append(name, value);
  }
  return formData;
}

async function requestExplanation() {
  abortController.abort();
  abortController = new AbortController();
  const { signal } = abortController;
  if (!input.file || (regionEditor.tool !== "whole" && !input.region)) return clearResult();
  try {
    const response = await fetch("explain", { method: "POST", body: buildFormData(), signal });
    const result = await response.json();
    if (result.error) clearResult(result.error);
    else renderResult(result);
  } catch {
    if (!signal.aborted) clearResult("The server did not respond.");
  }
}

function setTool(tool, region = null) {
  document.querySelector(`[name=tool][value=${tool}]`).checked = true;
  getElement("hint").textContent = TOOL_HINTS[tool];
  input.region = region;
  regionEditor.resetRegion(tool, input.imageSize, region ?? []);
  clearResult();
  requestExplanation();
}

function renderImage(url, [width, height]) {
  const imageElement = getElement("image");
  URL.revokeObjectURL(imageElement.getAttribute("href"));
  setAttributes(imageElement, { href: url, width, height });
  const margin = STAGE_MARGIN_FRACTION * Math.max(width, height);
  getElement("stage").setAttribute("viewBox", [-margin, -margin, width + 2 * margin, height + 2 * margin].join(" "));
}

async function loadImage(fileOrPromise, region = null) {
  latestLoadId += 1;
  const loadId = latestLoadId;
  const file = await fileOrPromise;
  if (!file) return;
  const image = createElement("img", { src: URL.createObjectURL(file) });
  // The server decodes formats that the browser cannot, and reports the error for an invalid file.
  await image.decode().catch(() => {});
  if (loadId !== latestLoadId) return;
  input.file = file;
  input.imageSize = [image.naturalWidth || 1, image.naturalHeight || 1];
  renderImage(image.naturalWidth ? image.src : "", input.imageSize);
  setTool(region ? "polygon" : "whole", region);
}

function addEventListeners() {
  let debounceTimer;
  for (const name of CONSTRAINT_FIELDS) {
    getElement(name).addEventListener("input", () => {
      clearTimeout(debounceTimer);
      debounceTimer = setTimeout(requestExplanation, DEBOUNCE_MILLISECONDS);
    });
  }
  for (const radio of document.getElementsByName("tool")) radio.addEventListener("change", () => setTool(radio.value));
  getElement("file").addEventListener("change", ({ target }) => {
    loadImage(target.files[0]);
    target.value = "";
  });
  document.addEventListener("paste", ({ clipboardData }) => {
    if (clipboardData.files.length) loadImage(clipboardData.files[0]);
  });
  for (const eventType of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(eventType, (event) => {
      event.preventDefault();
      document.body.classList.toggle("drag-over", eventType === "dragover");
      if (eventType === "drop") loadImage(event.dataTransfer.files[0]);
    });
  }
}

async function renderExamples() {
  const indexResponse = await fetch("page/examples/index.json");
  for (const { file, title, region } of await indexResponse.json()) {
    const url = `page/examples/${file}`;
    const button = createElement("button", { type: "button", title });
    button.append(createElement("img", { src: url, alt: title }));
    button.addEventListener("click", () => loadImage(fetch(url).then((response) => response.blob()), region));
    getElement("examples").append(button);
  }
  if (latestLoadId === 0) getElement("examples").firstChild.click();
}

addEventListeners();
renderExamples();
