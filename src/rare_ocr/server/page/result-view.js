// Rendering a response of /explain. Text is only ever assigned to textContent, never parsed as HTML.
import { createElement, getElement } from "./dom.js";
import { createMarkers, createPolygon, createPolyline } from "./svg.js";

const LOW_CONFIDENCE = 0.8;
const MIN_ALTERNATIVE_CONFIDENCE = 0.005;

const formatPercent = (fraction) => `${Math.min(99, Math.round(100 * fraction))}%`;

function renderAttention(result, characterIndex) {
  const weights = result?.attention[characterIndex] ?? [];
  const maxWeight = Math.max(...weights);
  const cells = weights.map((weight) => {
    const cell = createElement("span");
    cell.style.opacity = weight / maxWeight;
    return cell;
  });
  getElement("attention").replaceChildren(...cells);
  const outlines = weights.length ? [createPolygon(result.characters[characterIndex].polygon)] : [];
  getElement("character-outline").replaceChildren(...outlines);
  for (const [index, button] of [...getElement("characters").children].entries()) {
    button.classList.toggle("active", index === characterIndex);
  }
}

function createCharacterButton(result, characterIndex) {
  const { text, confidence } = result.characters[characterIndex];
  const className = confidence < LOW_CONFIDENCE ? "low-confidence" : "";
  const button = createElement("button", { type: "button", textContent: text, className });
  button.append(createElement("small", { textContent: formatPercent(confidence) }));
  for (const eventType of ["pointerenter", "focus"]) {
    button.addEventListener(eventType, () => renderAttention(result, characterIndex));
  }
  return button;
}

function formatDetails({ text, confidence, angle, unconstrained }) {
  const details = [`confidence ${formatPercent(confidence)}`];
  if (angle) details.push(`rotated ${angle}°`);
  if (unconstrained && unconstrained !== text) details.push(`unconstrained: ${unconstrained}`);
  return details.join(" · ");
}

function formatAlternatives({ alternatives = [] }) {
  return alternatives
    .slice(1)
    .filter(({ confidence }) => confidence >= MIN_ALTERNATIVE_CONFIDENCE)
    .map(({ text, confidence }) => `or ${text} (${formatPercent(confidence)})`)
    .join(", ");
}

export function clearResult(errorMessage = "") {
  getElement("error").textContent = errorMessage;
  getElement("rectified").hidden = true;
  for (const id of ["text", "details", "alternatives", "characters", "grid", "fiducials"]) getElement(id).replaceChildren();
  renderAttention(null);
}

export function renderResult(result) {
  clearResult();
  getElement("text").textContent = (result.text ?? "no match") || "no text";
  getElement("text").classList.toggle("placeholder", !result.text);
  getElement("rectified").src = result.rectified;
  getElement("rectified").hidden = false;
  getElement("details").textContent = formatDetails(result);
  getElement("alternatives").textContent = formatAlternatives(result);
  getElement("characters").append(...result.characters.map((_, index) => createCharacterButton(result, index)));
  getElement("grid").append(...result.grid.map(createPolyline));
  getElement("fiducials").append(createMarkers(result.fiducials, "border"), createMarkers(result.fiducials));
}
